import { test as base, expect, type Page } from "@playwright/test";
import { readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { SITE } from "./build";

const SUB_PATH = "/some/sub/path/";
export const reference = (name: string) => `tests/reference/${name}.csv`;
export const asFile = (name: string, text: string) => ({ name, mimeType: "text/plain", buffer: Buffer.from(text) });

/** A plain static host, which sends no special headers. `changed` replaces files, delays them with a promise, or with null removes them. */
export async function host() {
  const changed = new Map<string, string | Promise<Buffer> | null>();
  const types: Record<string, string> = { html: "text/html", js: "text/javascript" };
  const requests: string[] = [];
  const server = createServer(async ({ url = "" }, response) => {
    requests.push(url);
    const name = url.replace(SUB_PATH, "") || "index.html";
    try {
      if (!url.startsWith(SUB_PATH) || changed.get(name) === null) throw new Error();
      const content = (await changed.get(name)) ?? readFileSync(join(SITE, name));
      response.writeHead(200, { "Content-Type": types[name.split(".").pop()!] ?? "text/plain" }).end(content);
    } catch {
      response.writeHead(404).end();
    }
  });
  await new Promise<void>((listening) => server.listen(0, "127.0.0.1", listening));
  const stop = () => void (server.close(), server.closeAllConnections());
  return { url: `http://127.0.0.1:${(server.address() as AddressInfo).port}${SUB_PATH}`, changed, types, requests, stop };
}

/** Runs in the page, and lists its states from now on in `window.states`. */
export function watchStates() {
  const states: string[] = ((window as any).states = []);
  (window as any).watcher?.disconnect();
  (window as any).watcher = new MutationObserver(() => states.push(document.body.dataset.state!));
  (window as any).watcher.observe(document.body, { attributeFilter: ["data-state"] });
}

export class App {
  constructor(readonly page: Page) {}

  state = (name: string | RegExp) => expect(this.page.locator("body")).toHaveAttribute("data-state", name);

  /** Each state since the latest `after` began. */
  states = (): Promise<string[]> => this.page.evaluate(() => (window as any).states);

  async open(url: string) {
    await this.page.goto(url);
    await this.state("ready");
  }

  /** Does something that starts work, and waits for it to end. */
  async after(act: () => Promise<unknown>, end = "done") {
    await this.page.evaluate(watchStates);
    await act();
    await this.page.waitForFunction(() => /working.*(done|error)$/.test((window as any).states.join()), null, { polling: 20 });
    expect(await this.page.getAttribute("body", "data-state"), await this.page.innerText("#problem")).toBe(end);
  }

  upload = (file: string | Buffer, end?: string, name = "data.csv") =>
    this.after(() => this.page.setInputFiles("#file", typeof file === "string" ? file : { name, mimeType: "text/csv", buffer: file }), end);

  paste = (text: string, end?: string) => this.after(() => this.page.fill("#paste", text), end);
  example = (name: string) => this.after(() => this.page.click(`[data-example=${name}]`));
  tab = (name: string) => this.after(() => this.page.getByRole("tab", { name }).click());
  press = (name: string | RegExp) => this.after(() => this.page.getByRole("button", { name }).first().click());

  async set(key: string, value: string, end?: string) {
    const control = this.page.locator(`[name=${key}]`);
    await control.evaluate((found) => found.closest("details")?.setAttribute("open", ""));
    const isList = await control.evaluate((found) => found.tagName === "SELECT");
    await this.after(async () => (isList ? control.selectOption(value) : (await control.fill(value), control.press("Enter"))), end);
  }

  /** In the Data view, which must be open. */
  role = (column: string) => this.page.getByRole("combobox", { name: `Role of ${column}`, exact: true });
  rename = (column: string, name: string, end?: string) =>
    this.after(() => this.page.getByLabel(`Display name of ${column}`, { exact: true }).fill(name), end);

  values = (metric: string) => this.page.locator(`[data-metric=${metric}] .value`);

  async download(selector: string) {
    const [file] = await Promise.all([this.page.waitForEvent("download"), this.page.locator(selector).first().click()]);
    const path = base.info().outputPath(file.suggestedFilename());
    await file.saveAs(path);
    return { path, text: readFileSync(path, "utf8") };
  }

  report = async () => JSON.parse((await this.download("[data-export=json]")).text);

  /** Those of the report, which leaves out Data. */
  async visitEveryTab(check: (name: string) => Promise<unknown> = async () => {}) {
    const names = await this.page.locator("[role=tab]:not(#tab-data)").allInnerTexts();
    for (const name of names) {
      await this.tab(name);
      await expect(this.page.locator(".plot:visible:not(.js-plotly-plot)")).toHaveCount(0);
      await check(name);
    }
    return names;
  }
}

/** Every test also fails on a script error, a Python warning, or a request to anywhere but the site. */
export const test = base.extend<{ site: Awaited<ReturnType<typeof host>>; blank: App; app: App }>({
  site: async ({}, use) => {
    const site = await host();
    await use(site);
    site.stop();
  },
  blank: async ({ page, context, site }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on("console", (line) => /Traceback|Warning:/.test(line.text()) && faults.push(line.text()));
    context.on("requestfinished", (request) => /^(blob|data|file):/.test(request.url()) || request.url().startsWith(site.url) || faults.push(request.url()));
    await use(new App(page));
    expect(faults).toEqual([]);
  },
  app: async ({ blank, site }, use) => {
    await blank.open(site.url);
    await use(blank);
  },
});

/** Seeded rows of outcome and a calibrated prediction, with whatever `more` adds. */
export function simulated(rows: number, header = "", more: (p: number, row: number) => unknown[] = () => []) {
  let state = 1;
  const random = () => (state = (state * 48271) % 2147483647) / 2147483647;
  const lines = Array.from({ length: rows }, (_, row) => {
    const p = random();
    return [+(random() < p), p.toFixed(6), ...more(p, row)].join();
  });
  return Buffer.from([`y,p${header}`, ...lines].join("\n"));
}

/** The values that other software gives, to six decimals. */
export function peer(data: string, wanted: object): string[] {
  const entries = JSON.parse(readFileSync(`tests/reference/${data}.expected.json`, "utf8"));
  const scope = { rows: undefined, group: undefined, recalibration: undefined, weighted: false, ...wanted };
  return entries.filter((entry: any) => Object.entries(scope).every(([k, v]) => entry[k] === v)).map((entry: any) => entry.value.toFixed(6));
}

export function expectSameEstimates(found: any[], expected: any[]) {
  const rounded = (rows: any[]) => rows.map((row) => Object.values(row).map((cell) => (typeof cell === "number" ? 0 : cell)));
  expect(rounded(found)).toEqual(rounded(expected));
  // Weighted counts reach hundreds of millions, where neighbouring doubles are more than 1e-8 apart.
  const gap = (a: number, b: number) => Math.abs(a - b) - 4 * Number.EPSILON * Math.abs(b);
  const gaps = found.flatMap((row, k) => Object.keys(row).map((key) => (typeof row[key] === "number" ? gap(row[key], expected[k][key]) : 0)));
  expect(Math.max(...gaps)).toBeLessThan(1e-8);
}

export { expect };
