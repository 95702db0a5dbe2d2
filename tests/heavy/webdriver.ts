// Playwright drives only its own builds of WebKit and Firefox. The stock ones speak W3C WebDriver, of which this is the little we need.
import { expect } from "@playwright/test";
import { spawn, type ChildProcess } from "node:child_process";
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";

const ELEMENT = "element-6066-11e4-a52e-4f735466cecf";
export const CONTROL = "\uE009";
export const ENTER = "\uE007";

/** WebKitGTK has no headless mode, so it gets a virtual screen. */
const ON_SCREEN = ["xvfb-run", "--auto-servernum", "--auth-file=.cache/xauthority", "--server-args=-screen 0 1400x1000x24"];
export const ENGINES = {
  WebKit: { driver: [...ON_SCREEN, "WebKitWebDriver"], capabilities: {} },
  Firefox: { driver: ["geckodriver"], capabilities: { "moz:firefoxOptions": { args: ["-headless"] } } },
};

async function freePort() {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

export class Browser {
  private driver?: ChildProcess;
  private address = "";

  async start({ driver: [command, ...args], capabilities }: (typeof ENGINES)[keyof typeof ENGINES]) {
    const port = await freePort();
    // In a process group of its own, so that the screen and the browser end with it.
    this.driver = spawn(command, [...args, `--port=${port}`], { detached: true, stdio: "ignore" });
    await once(this.driver, "spawn");
    this.address = `http://127.0.0.1:${port}`;
    await expect.poll(() => this.send("GET", "/status").then(({ ready }) => ready, () => false), `${command} starts`).toBe(true);
    const { sessionId } = await this.send("POST", "/session", { capabilities: { alwaysMatch: capabilities } });
    this.address += `/session/${sessionId}`;
    await this.send("POST", "/timeouts", { script: 120_000 });
    await this.send("POST", "/window/rect", { width: 1366, height: 900 });
  }

  async stop() {
    try {
      if (this.address.includes("/session/")) await this.send("DELETE", "");
    } finally {
      if (this.driver?.pid) process.kill(-this.driver.pid);
    }
  }

  private async send(method: string, path: string, body?: object): Promise<any> {
    const response = await fetch(this.address + path, { method, headers: { "Content-Type": "application/json" }, body: body && JSON.stringify(body) });
    const { value } = await response.json();
    if (!response.ok) throw new Error(`${path}: ${value.error}: ${value.message}`);
    return value;
  }

  private async element(selector: string) {
    return `/element/${(await this.send("POST", "/element", { using: "css selector", value: selector }))[ELEMENT]}`;
  }

  goto = (url: string) => this.send("POST", "/url", { url });
  click = async (selector: string) => this.send("POST", `${await this.element(selector)}/click`, {});
  /** To a file chooser, the text is a path. */
  type = async (selector: string, text: string) => this.send("POST", `${await this.element(selector)}/value`, { text });
  screenshot = async () => Buffer.from(await this.send("GET", "/screenshot"), "base64");

  evaluate<Args extends unknown[], Result>(script: (...args: Args) => Result, ...args: Args): Promise<Awaited<Result>> {
    return this.send("POST", "/execute/sync", { script: `return (${script})(...arguments)`, args });
  }

  texts = (selector: string) => this.evaluate((selector) => [...document.querySelectorAll(selector)].map((found) => found.textContent), selector);
}
