// The page must end on what the user did last, and must not say `done` while anything they did is still to come.
import type { Page } from "@playwright/test";
import { expect, simulated, test } from "./app";

const ROWS = "y,p\n1,0.9\n0,0.1\n1,0.5";

/** Timers fire only when the test says so, which makes the pause after typing as long as the test needs. */
async function holdLongTimers(page: Page) {
  await page.evaluate(() => {
    const [held, start, stop] = [new Map<number, () => void>(), setTimeout, clearTimeout];
    let last = 0;
    Object.assign(window, {
      setTimeout: (act: () => void, delay = 0) => (delay < 400 ? start(act, delay) : (held.set(--last, act), last)),
      clearTimeout: (timer: number) => held.delete(timer) || stop(timer),
      fireTimers: () => (held.forEach((act) => act()), held.clear(), document.body.dataset.state),
    });
  });
  return () => page.evaluate(() => (window as any).fireTimers());
}

/** The worker's messages wait for its `release()`. Its `answered` resolves when a request has been finished. */
async function holdAnswers(page: Page) {
  const worker = page.workers()[0];
  await worker.evaluate(() => {
    const [post, held] = [postMessage, [] as unknown[]];
    let finish = () => {};
    Object.assign(self, {
      answered: new Promise<void>((resolve) => (finish = resolve)),
      postMessage: (message: any) => (held.push(message), message.kind === "finished" && finish()),
      release: () => (Object.assign(self, { postMessage: post }), held.forEach((message) => post(message))),
    });
  });
  return worker;
}

async function typeInBox(page: Page, text: string) {
  await page.press("#paste", "ControlOrMeta+End");
  await page.keyboard.type(text);
}

test("typing that has not yet paused is part of whatever is asked next", async ({ app, page }) => {
  await app.paste(ROWS);
  const fireTimers = await holdLongTimers(page);
  await typeInBox(page, "\n0,0.5");
  expect.soft(await page.getAttribute("body", "data-state")).toBe("working");
  await app.set("decimals", "4");
  expect.soft(await app.values("brier").innerText()).toBe("0.1300");
  expect(await fireTimers()).toBe("done");

  await typeInBox(page, "\n0,0.3");
  expect((await app.report()).input.rows_used).toBe(5);
});

test("Cancel also stops what was just typed", async ({ app, page }) => {
  await app.paste(ROWS);
  const fireTimers = await holdLongTimers(page);
  for (const type of [() => page.fill("[name=bins]", "5"), () => typeInBox(page, "5")]) {
    await type();
    await page.dispatchEvent("[data-do=cancel]", "click");
    expect(await fireTimers()).toBe("ready");
  }
});

test("of several examples and files chosen at once, the last is shown", async ({ app, page }) => {
  const choose = (names: string[]) =>
    page.evaluate((names) => {
      for (const name of names) document.querySelector<HTMLElement>(`[data-example=${name}]`)!.click();
      return document.body.dataset.state;
    }, names);
  await app.after(async () => expect(await choose(["clinical", "classes", "judge"])).toBe("working"));
  await expect(page.locator("#strip")).toContainText("judge example");

  // The example's text is on its way to the page at the moment when a file is chosen.
  const worker = await holdAnswers(page);
  await choose(["grades"]);
  await worker.evaluate("answered");
  await app.after(async () => {
    await page.setInputFiles("#file", { name: "last.csv", mimeType: "text/csv", buffer: simulated(50) });
    await worker.evaluate("release()");
  });
  await expect(page.locator("#strip")).toContainText("last.csv");
});

test("an answer that is out of date does not tick a column again", async ({ app, page }) => {
  await app.upload(simulated(200, ",p_b,p_c", (p) => [(p * 7) % 1, (p * 13) % 1]));
  const worker = await holdAnswers(page);
  await page.uncheck("[name=models][value=p]");
  await worker.evaluate("answered");
  await page.uncheck("[name=models][value=p_b]");
  // Boxes are counted whenever the panel is redrawn.
  await page.locator("#field-models").evaluate((field) => {
    const counts: number[] = ((window as any).counts = []);
    new MutationObserver(() => counts.push(field.querySelectorAll(":checked").length)).observe(field, { subtree: true, attributes: true, childList: true });
  });
  await worker.evaluate("release()");
  await app.state("done");
  expect(new Set(await page.evaluate<number[]>("counts"))).toEqual(new Set([1]));
  await expect(page.locator("#strip")).toContainText("p_c");
});

test("time for which the page was frozen or asleep is not held against the worker", async ({ blank, page, site }) => {
  await page.clock.install();
  await blank.open(site.url);
  await blank.example("judge");
  const worker = await holdAnswers(page);
  await blank.after(async () => {
    await page.click("#tab-reliability");
    await page.clock.fastForward("01:00:00");
    expect(await page.innerText("#problem")).toBe("");
    await worker.evaluate("release()");
  });
});
