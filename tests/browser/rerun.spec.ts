import { readFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { asFile, expect, test } from "./app";
import { SITE } from "./build";

// The saved settings read the second model, whose Brier score is (0.2² + 0.4²) / 2.
const DATA = asFile("data.csv", "y,p_first,p_second\n1,0.9,0.8\n0,0.1,0.4\n");
const REPORT = asFile("report.json", JSON.stringify({ settings: { models: ["p_second"], decimals: 5 } }));

for (const [waitingFor, asset] of [["the worker's Python", "packages"], ["the page's Python", "page"]]) {
  for (const order of [["#saved", "#file"], ["#file", "#saved"]]) {
    test(`a re-run keeps its settings when ${order.join(" and ")} are chosen before ${waitingFor} starts`, async ({ blank, page, site }) => {
      const name = `assets/${readdirSync(join(SITE, "assets")).find((file) => file.startsWith(`${asset}.`))}`;
      let release = () => {};
      site.changed.set(name, new Promise((resolve) => (release = () => resolve(readFileSync(join(SITE, name))))));
      await page.goto(site.url);
      await blank.after(async () => {
        for (const chooser of order) await page.setInputFiles(chooser, chooser === "#saved" ? REPORT : DATA);
        if (asset === "packages") await blank.state("working");
        release();
      });
      expect(await blank.values("brier").allInnerTexts()).toEqual(["0.10000"]);
      expect((await blank.states()).join()).not.toMatch(/done.*working/);
    });
  }
}

test("a report on an example is re-run on that example", async ({ app, page, site }) => {
  await app.example("clinical");
  await app.after(() => page.uncheck("[name=models][value=old_model]"));
  const first = await app.download("[data-export=json]");
  await app.open(site.url);
  await page.setInputFiles("#saved", first.path);
  await app.example("clinical");
  expect(await app.report()).toEqual(JSON.parse(first.text));
});

test("a report that cannot be read is named, even if the data follows at once", async ({ app, page }) => {
  const chooseBoth = (files: string[][]) => {
    for (const [id, name, text] of files) {
      const chosen = new DataTransfer();
      chosen.items.add(new File([text], name));
      Object.assign(document.getElementById(id)!, { files: chosen.files }).dispatchEvent(new Event("change"));
    }
  };
  await app.after(() => page.evaluate(chooseBoth, [["saved", "wrong.json", "[]"], ["file", DATA.name, `${DATA.buffer}`]]), "error");
  await expect(page.locator("#problem")).toContainText("'wrong.json' is not a JSON report");
  await app.upload(DATA.buffer);
});
