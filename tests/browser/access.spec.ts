import AxeBuilder from "@axe-core/playwright";
import type { Page } from "@playwright/test";
import { pathToFileURL } from "node:url";
import { expect, test } from "./app";

async function expectAccessible(page: Page) {
  await page.waitForFunction(() => document.getAnimations().length === 0);
  const { violations } = await new AxeBuilder({ page }).exclude(".plot svg").analyze();
  const serious = violations.filter(({ impact }) => impact === "serious" || impact === "critical");
  expect(serious.map(({ id, nodes }) => `${id}: ${nodes[0].html.slice(0, 200)}`)).toEqual([]);
  expect(await page.evaluate(() => document.documentElement.scrollWidth - innerWidth)).toBeLessThanOrEqual(0);
}

for (const [colorScheme, width, example] of [["light", 1366, "clinical"], ["dark", 360, "classes"]] as const) {
  test.describe(`${colorScheme}, ${width} pixels wide`, () => {
    test.use({ colorScheme, viewport: { width, height: 740 } });

    test("no serious axe finding and no sideways scroll, in any state", async ({ app, page }) => {
      await expectAccessible(page);
      for (const name of ["Help", "Apply a map"]) {
        await page.getByRole("button", { name }).click();
        await expectAccessible(page);
        await page.keyboard.press("Escape");
      }
      await app.paste("y,p\na,0.2\nb,0.4\nb,VOID\n", "error");
      await page.locator("#fields details").evaluateAll((all) => all.forEach((fold) => fold.setAttribute("open", "")));
      await expectAccessible(page);
      await page.locator("#fields details").evaluateAll((all) => all.forEach((fold) => fold.removeAttribute("open")));
      await app.example(example);
      await app.tab("Data");
      await expectAccessible(page);
      await app.visitEveryTab(() => expectAccessible(page));
      await app.set("recalibration", "none");
      await page.goto(pathToFileURL((await app.download("[data-export=html]")).path).href);
      await app.state("done");
      await expectAccessible(page);
    });
  });
}

test("the keyboard alone is enough", async ({ app, page }) => {
  async function tabTo(selector: string) {
    for (let presses = 0; presses < 90; presses++) {
      await page.keyboard.press("Tab");
      if (await page.locator(`${selector}:focus`).count()) return;
    }
    throw new Error(`${selector} cannot be reached`);
  }
  await tabTo("[data-example=approval]");
  await app.after(() => page.keyboard.press("Enter"));
  await tabTo("#tab-summary");
  await app.after(() => page.keyboard.press("End"));
  await app.after(() => page.keyboard.press("ArrowLeft"));
  await expect(page.locator("#tab-decisions")).toBeFocused();
  await tabTo("#slider-threshold");
  for (const cut of ["0.51", "0.52"]) {
    await app.after(() => page.keyboard.press("ArrowRight"));
    await expect(page.locator("[name=threshold]")).toHaveValue(cut);
  }
  await tabTo(".term > summary");
  await page.keyboard.press("Enter");
  await expect(page.locator(".term[open]")).toContainText("Formula");
});
