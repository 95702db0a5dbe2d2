import { asFile, expect, test } from "./app";

test("fixes in the apply dialog add up, until a file or a field changes", async ({ app, page }) => {
  await page.getByRole("button", { name: "Apply a map" }).click();
  await page.evaluate(() => {
    document.getElementById("applied")!.insertAdjacentHTML("beforebegin", '<input id="extra" data-apply="extra" value="typed">');
    host.post = (request: string) => ((window as any).sent = JSON.parse(request));
  });
  const sent = () => page.evaluate(() => (window as any).sent);
  async function fix(changes: object) {
    await page.locator("#applied").evaluate((holder, json) => (holder.innerHTML = `<button data-fix='${json}'>Fix</button>`), JSON.stringify(changes));
    await page.click("#applied button");
  }
  await fix({ first: "1" });
  await fix({ extra: "fixed" });
  expect(await sent()).toMatchObject({ kind: "apply", fields: { first: "1", extra: "fixed" } });
  expect((await sent()).settings).toEqual({});
  for (const change of [() => page.fill("#extra", "edited"), () => page.setInputFiles("#apply-rows", asFile("new.csv", "p\n0.5\n"))]) {
    await fix({ first: "1" });
    await change();
    await page.click("[data-do=apply]");
    expect((await sent()).fields.extra).toBe("edited");
    expect((await sent()).fields.first).toBeUndefined();
  }
});
