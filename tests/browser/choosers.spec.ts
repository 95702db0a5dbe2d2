// Files are chosen by path here, because a browser sends no event when the same path is chosen twice.
import { writeFileSync } from "node:fs";
import { expect, simulated, test } from "./app";

function written(name: string, content: string | Buffer) {
  const path = test.info().outputPath(name);
  writeFileSync(path, content);
  return path;
}

test("changed data, settings and calibration files are read again under the same name", async ({ app, page }) => {
  for (const rows of [400, 500]) {
    await app.upload(written("data.csv", simulated(rows)));
    await expect(app.values("n")).toHaveText(`${rows}`);
  }
  for (const decimals of [4, 5]) {
    await app.after(() => page.setInputFiles("#saved", written("saved.json", JSON.stringify({ settings: { decimals } }))));
    await expect(page.locator("[name=decimals]")).toHaveValue(`${decimals}`);
  }
  await app.tab("Recalibration");
  for (const rows of [600, 700, 800]) {
    await app.after(() => page.setInputFiles("[name=calibration_data]", written("fit.csv", simulated(500 + rows).toString().split("\n").filter((_, line) => line === 0 || line > 500).join("\n"))));
    await expect(page.locator("#panel")).toContainText(`${rows} rows in the calibration file`);
  }
});

test("a changed map and changed predictions are read again under the same name", async ({ app, page }) => {
  await app.upload(simulated(500));
  await app.tab("Recalibration");
  const maps = [];
  for (const method of ["platt", "temperature"]) {
    await app.after(() => page.selectOption("#picker-recalibration", method));
    maps.push((await app.download("[data-download=json]")).text);
  }
  // A map that is opened as if it were a report lands in the dialog too.
  await page.setInputFiles("#saved", written("map.json", maps[0]));
  await expect(page.locator("#apply")).toBeVisible();
  for (const [map, method, predicted] of [[maps[1], "Temperature", "0.25"], [maps[0], "Platt", "0.75"]]) {
    await page.setInputFiles("#apply-map", written("map.json", map));
    await page.setInputFiles("#apply-rows", written("new.csv", `p\n${predicted}\n`));
    await expect(page.locator("#applied")).toBeEmpty();
    await expect(page.locator("#apply-rows")).toHaveValue(/new\.csv$/);
    expect((await app.download("[data-do=apply]")).text).toContain(`\n${predicted},`);
    await expect(page.locator("#applied")).toContainText(method);
  }
});

test("a file above the size limit is refused unread", async ({ app, page }) => {
  await page.evaluate(() => {
    Object.defineProperty(File.prototype, "size", { value: 500_000_001 });
    File.prototype.arrayBuffer = () => {
      throw new Error("The file was read.");
    };
  });
  await app.upload(simulated(50), "error");
  await expect(page.locator("#problem")).toContainText("larger than the limit of 500 MB");
});
