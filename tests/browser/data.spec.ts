// The Data view and the box. What each edit does to the settings is tested in tests/core/test_page_choices.py.
import type { Page } from "@playwright/test";
import { asFile, expect, simulated, test } from "./app";

/** Through the clipboard, over the first occurrence of `over`, or else at the end. */
async function pasteInBox(page: Page, text: string, over?: string) {
  await page.context().grantPermissions(["clipboard-read", "clipboard-write"]);
  await page.locator("#paste").evaluate(
    async (box: HTMLTextAreaElement, [text, over]) => {
      box.focus();
      await navigator.clipboard.writeText(text!);
      const start = over ? box.value.indexOf(over) : box.value.length;
      box.setSelectionRange(start, start + (over?.length ?? 0));
    },
    [text, over],
  );
  await page.keyboard.press("ControlOrMeta+v");
}

test("a paste over one cell is an edit, a table replaces an example, and Clear forgets everything", async ({ app, page }) => {
  const text = "outcome,risk\nsick,0.8\nwell,0.4\n";
  await app.example("judge");
  await app.after(() => pasteInBox(page, text), "error");
  await expect(page.locator("#paste")).toHaveValue(text);
  await app.rename("risk", "Ward", "error");
  await app.press("The event is 'sick'");
  await app.tab("Summary");
  await app.after(() => pasteInBox(page, "0.2000", "0.4"));
  await expect(app.values("brier")).toHaveText("0.040");
  await expect(page.locator("#strip")).toContainText("Ward");

  await app.set("threshold", "0,3");
  await page.click("#clear");
  await app.state("ready");
  await expect(page.locator("#paste")).toHaveValue("");
  await expect(page.locator("#results")).toBeHidden();
  await app.paste(text, "error");
  await expect(page.locator("[name=threshold]")).toHaveValue("0.5");
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 360, height: 740 } });

  test("a bad cell is reached, and mended, by keyboard", async ({ app, page }) => {
    const lines = simulated(300, ",site", (_, row) => ["NS"[row % 2]]).toString().split("\n");
    lines[211] = "1,VOID,N";
    await app.paste(lines.join("\n"), "error");
    // The two choosers and Clear are all that lie between.
    for (let presses = 0; presses < 4; presses++) await page.keyboard.press("Tab");
    await expect(page.locator("#problem button").first()).toBeFocused();
    await app.after(() => page.getByRole("button", { name: "Show line 212" }).press("Enter"), "error");
    await expect(page.locator("td.bad")).toBeFocused();
    await expect(page.locator("td.bad")).toBeInViewport();
    await page.getByRole("button", { name: "Edit line 212" }).press("Enter");
    expect(await page.locator("#paste").evaluate((box: HTMLTextAreaElement) => box.value.slice(box.selectionStart, box.selectionEnd))).toBe("1,VOID,N");
    await app.after(() => page.getByRole("button", { name: /'VOID'.* missing/ }).press("Enter"));
    await expect(app.values("n")).toHaveText("299");
    await expect(page.locator("#tab-summary")).toBeFocused();

    // On its way up to Not used, the picker passes Outcome, which it must not take from y.
    await app.after(() => page.keyboard.press("Home"));
    await app.role("p").focus();
    for (const key of ["ArrowUp", "ArrowUp"]) await app.after(() => page.keyboard.press(key), "error");
    await expect(app.role("p")).toBeFocused();
    await expect(app.role("p")).toHaveValue("");
    await expect(app.role("y")).toHaveValue("label");
  });
});

test("a report with a second file is re-run", async ({ app, page }) => {
  const [predictions, outcomes] = [asFile("p.csv", "id,p\na,0.8\nb,0.4\n"), asFile("y.csv", "id,y\nb,0\na,1\n")];
  await app.after(() => page.setInputFiles("#file", predictions), "error");
  await app.after(() => page.setInputFiles("#second", outcomes), "error");
  await app.press("Join on 'id'");
  await expect(app.values("brier")).toHaveText("0.100");
  const first = await app.download("[data-export=json]");
  await page.click("#clear");
  await page.setInputFiles("#file", first.path);
  await app.after(() => page.setInputFiles("#file", predictions), "error");
  await app.after(() => page.setInputFiles("[name=join]", outcomes));
  expect(await app.report()).toEqual(JSON.parse(first.text));
});
