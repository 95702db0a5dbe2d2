// Times the page in Chromium. Arguments: the URL, and a JSON list of steps. Prints JSON.
// `done` is by the page's own clock. `felt` is from outside, so it includes any wait for the page to be free.
import { chromium } from "@playwright/test";
import { chromiumOptions } from "../scripts/programs.mjs";

function watch() {
  const own = /** @type {any} */ (window);
  own.times = { start: 0 };
  const begin = () => (own.times = { start: performance.now() });
  for (const type of ["change", "click"]) addEventListener(type, begin, true);
  function note() {
    const state = document.body.dataset.state ?? "";
    own.times[state] ??= (performance.now() - own.times.start) / 1000;
    own.onState?.();
  }
  /** @param {string} state */
  own.reached = (state) =>
    new Promise((resolve) => (own.onState = () => (own.times[state] || own.times.error) && resolve(own.times))());
  new MutationObserver(note).observe(document, { subtree: true, attributeFilter: ["data-state"] });
}

const browser = await chromium.launch(chromiumOptions());
const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
page.setDefaultTimeout(600_000);
await page.addInitScript(watch);

/** @param {string} state */
async function reached(state) {
  const times = /** @type {any} */ (await page.evaluate(`reached("${state}")`));
  if (times.error) throw new Error(await page.innerText("#work"));
  return times;
}

/** @type {Record<string, (value: any) => Promise<object>>} */
const actions = {
  file: (path) => page.setInputFiles("#file", path).then(() => reached("done")),
  wait: (milliseconds) => page.waitForTimeout(milliseconds).then(() => ({})),
  /** For a file that gets a question. */
  ask: (path) => page.setInputFiles("#file", path).then(() => page.evaluate('reached("error")')),
  tab: (key) => page.dispatchEvent(`#tab-${key}`, "click").then(() => reached("done")),
  press: (name) =>
    page
      .getByRole("button", { name })
      .first()
      .dispatchEvent("click")
      .then(() => reached("done")),
  async set([key, value]) {
    await page.locator(`[name=${key}]`).evaluate((control, value) => {
      Object.assign(control, { value });
      for (const type of ["input", "change"]) control.dispatchEvent(new Event(type, { bubbles: true }));
    }, value);
    return reached("done");
  },
  /** The slowest of 20 moves, each to the end of the next frame. */
  slide: () =>
    page.locator("[type=range]").evaluate(async (/** @type {HTMLInputElement} */ slider) => {
      let slowest = 0;
      for (let move = 0; move < 20; move++) {
        const start = performance.now();
        slider.stepUp();
        slider.dispatchEvent(new Event("input", { bubbles: true }));
        await new Promise((painted) => requestAnimationFrame(() => setTimeout(painted)));
        slowest = Math.max(slowest, performance.now() - start);
      }
      return { done: slowest / 1000 };
    }),
  /** Until the page has answered, and until the worker has stopped too. */
  async cancel([path, delay]) {
    await page.setInputFiles("#file", path);
    await page.waitForTimeout(delay);
    await page.dispatchEvent("[data-do=cancel]", "click");
    const start = performance.now();
    await page.workers()[0].evaluate(() => new Promise((idle) => setTimeout(idle)));
    return { worker: (performance.now() - start) / 1000, done: (await reached("ready")).ready };
  },
  async export(format) {
    const start = performance.now();
    await Promise.all([page.waitForEvent("download"), page.click(`[data-export=${format}]`)]);
    return { done: (performance.now() - start) / 1000 };
  },
};

/** @param {() => Promise<object>} step */
async function timed(step) {
  const start = performance.now();
  return { ...(await step()), felt: (performance.now() - start) / 1000 };
}

/** @type {object[]} */
const results = [await timed(() => page.goto(process.argv[2], { waitUntil: "domcontentloaded" }).then(() => reached("ready")))];
for (const [action, value] of JSON.parse(process.argv[3])) {
  results.push({ ...(await timed(() => actions[action](value))), memory: await page.workers()[0].evaluate("heapBytes()") });
}
console.log(JSON.stringify(results));
await browser.close();
