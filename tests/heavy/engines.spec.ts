import { test as base, expect } from "@playwright/test";
import { readFileSync, writeFileSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { expectSameEstimates, host, peer, reference, watchStates } from "../browser/app";
import { SITE, calib } from "../browser/build";
import { Browser, CONTROL, ENGINES, ENTER } from "./webdriver";

const test = base.extend<{ stock: Browser; hosted: string }>({
  stock: async ({}, use) => {
    const browser = new Browser();
    await use(browser);
    await browser.stop();
  },
  hosted: async ({}, use) => {
    const site = await host();
    await use(site.url);
    site.stop();
  },
});

class Journey {
  constructor(readonly browser: Browser) {}

  async open(url: string, state = "ready") {
    await this.browser.goto(url);
    await expect.poll(() => this.browser.evaluate(() => document.body.dataset.state), { timeout: 90_000 }).toBe(state);
    await this.browser.evaluate(() => {
      const faults: string[] = ((window as any).faults = []);
      addEventListener("error", ({ message }) => faults.push(message));
      addEventListener("unhandledrejection", ({ reason }) => faults.push(`${reason}`));
    });
  }

  /** Does something that starts work, and waits for it to end well. */
  async after(act: () => Promise<unknown>) {
    await this.browser.evaluate(watchStates);
    await act();
    const states = () => this.browser.evaluate(() => (window as any).states.join());
    await expect.poll(states, { timeout: 90_000, intervals: [50] }).toMatch(/working.*(done|error)$/);
    expect((await this.browser.texts("#problem, #trouble .notice")).join("")).toBe("");
    expect(await this.browser.evaluate(() => (window as any).faults)).toEqual([]);
  }

  unfold = (selector: string) =>
    this.browser.evaluate((selector) => document.querySelector(selector)!.closest("details")?.setAttribute("open", ""), selector);

  async set(key: string, value: string) {
    await this.unfold(`[name=${key}]`);
    await this.browser.type(`[name=${key}]`, `${CONTROL}a`);
    await this.after(() => this.browser.type(`[name=${key}]`, value + ENTER));
  }

  /** WebDriver cannot answer a save dialog, so the file is read from the link that would open it. */
  async download(selector: string) {
    await this.browser.evaluate(() => {
      (window as any).saved = new Promise((resolve) => {
        HTMLAnchorElement.prototype.click = function (this: HTMLAnchorElement) {
          resolve(fetch(this.href).then(async (response) => [this.download, await response.text()]));
        };
      });
    });
    await this.unfold(selector);
    await this.browser.click(selector);
    const [name, text] = await this.browser.evaluate(() => (window as any).saved as string[]);
    const path = test.info().outputPath(name);
    writeFileSync(path, text);
    return { path, text };
  }

  values = (metric: string) => this.browser.texts(`[data-metric=${metric}] .value`);
  picture = async (name: string) => writeFileSync(test.info().outputPath(`${name}.png`), await this.browser.screenshot());

  async expectChartsDrawn() {
    const undrawn = () => [...document.querySelectorAll(".plot:not(.js-plotly-plot)")].filter((chart) => !chart.closest("details:not([open])")).length;
    expect(await this.browser.evaluate(undrawn)).toBe(0);
    expect(await this.browser.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBeLessThanOrEqual(0);
  }
}

for (const [name, engine] of Object.entries(ENGINES)) {
  for (const edition of ["hosted", "one-file"]) {
    test(`${name}, ${edition}: an example, a paste, a file, every tab, the exports and a map`, async ({ stock, hosted }) => {
      await stock.start(engine);
      const journey = new Journey(stock);
      await journey.open(edition === "hosted" ? hosted : pathToFileURL(join(SITE, "calibration-calculator.html")).href);
      await journey.picture("start");

      await journey.after(() => stock.click("[data-example=classes]"));
      expect(await journey.values("n")).toEqual(["2,500"]);
      await journey.picture("example");

      // Text reaches the real clipboard by being cut from the box.
      await stock.evaluate((text) => void (document.querySelector("textarea")!.value = text), readFileSync(reference("breast_cancer"), "utf8"));
      for (const key of "ax") await stock.type("#paste", CONTROL + key);
      await journey.after(() => stock.type("#paste", `${CONTROL}v`));
      await journey.set("decimals", "6");
      expect(await journey.values("brier")).toEqual(peer("breast_cancer", { metric: "brier", rows: "test" }));

      const file = resolve(reference("nhanes_cholesterol"));
      await journey.after(() => stock.type("#file", file));
      await journey.unfold("[name=split]");
      await journey.after(() => stock.click("[name=split] [value=none]"));
      expect(await journey.values("auc")).toEqual(peer("nhanes_cholesterol", { metric: "auc", weighted: true }));

      const tabs = await stock.texts("[role=tab]");
      expect(tabs.join(" ")).toBe("Data Summary Reliability Discrimination Centres Subgroups Search Comparison Recalibration Decisions Methods");
      for (const tab of tabs) {
        await journey.after(() => stock.click(`#tab-${tab.toLowerCase()}`));
        await journey.expectChartsDrawn();
        await journey.picture(tab);
      }

      const json = await journey.download("[data-export=json]");
      const native = JSON.parse(calib("report", file, "--settings", json.path, "--format", "json"));
      expectSameEstimates(JSON.parse(json.text).estimates, native.estimates);
      const html = await journey.download("[data-export=html]");

      await journey.after(() => stock.click("#tab-recalibration"));
      await journey.after(() => stock.click("#picker-recalibration [value=platt]"));
      const map = await journey.download("[data-download=json]");
      await stock.click("[data-open=apply]");
      await stock.type("#apply-map", map.path);
      const rows = test.info().outputPath("new.csv");
      for (const predicted of ["0.25", "0.75"]) {
        writeFileSync(rows, `logistic,naive_bayes,neighbours\n${predicted},${predicted},${predicted}\n`);
        await stock.type("#apply-rows", rows);
        expect((await journey.download("[data-do=apply]")).text).toContain(`\n${predicted},`);
      }
      await journey.picture("apply");
      await journey.open(pathToFileURL(html.path).href, "done");
      await journey.expectChartsDrawn();
      await journey.picture("report");
    });
  }
}
