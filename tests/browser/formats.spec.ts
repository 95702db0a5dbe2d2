import { execFileSync } from "node:child_process";
import { readFileSync, readdirSync } from "node:fs";
import { join, resolve } from "node:path";
import { pathToFileURL } from "node:url";
import { type App, asFile, expect, test } from "./app";
import { PYTHON, SITE, calib } from "./build";

const SAMPLES = resolve(".cache/format-samples");
const sample = (name: string, place = "page") => join(SAMPLES, place, name);
const KEYS = ["n", "events", "brier", "auc"];
const numbersOf = (report: any) => report.estimates.filter((row: any) => KEYS.includes(row.metric)).map((row: any) => [row.metric, row.group, row.value?.toFixed(12)]);

test.beforeAll(() => void execFileSync(PYTHON, ["tests/core/format_samples.py", SAMPLES]));

async function brierOf(app: App, name: string) {
  await app.upload(sample(name));
  return app.values("brier").innerText();
}

test("each format gives the numbers of the same table as CSV", async ({ app }) => {
  test.slow();
  const settings = ["--sections", "summary,subgroups", "--resamples", "0"];
  const expected = numbersOf(JSON.parse(calib("report", sample("plain.csv"), ...settings, "--format", "json")));
  expect(expected.length).toBeGreaterThan(KEYS.length);
  for (const name of readdirSync(join(SAMPLES, "page"))) {
    await test.step(name, async () => {
      // With no extension, the content alone must tell the format.
      const plainName = name.replaceAll(".", "-");
      await app.upload(readFileSync(sample(name)), "done", plainName);
      await app.set("resamples", "0");
      const report = await app.report();
      expect(report.input.name).toBe(plainName);
      expect(numbersOf(report)).toEqual(expect.arrayContaining(expected));
    });
  }
});

test("Stata, SAS and SPSS files are named, with how to export them", async ({ app, page }) => {
  for (const [name, words] of [["new.dta", /Stata.*export delimited/], ["sas.xpt", /SAS.*proc export/], ["spss.sav", /SPSS.*SAVE TRANSLATE/]] as const) {
    await app.upload(sample(name, "native"), "error");
    await expect(page.locator("#problem")).toContainText(words);
  }
});

test("readers that were never used are there offline", async ({ app, page, site }) => {
  await page.waitForFunction(() => navigator.serviceWorker.controller !== null);
  site.stop();
  await app.open(site.url);
  const expected = await brierOf(app, "plain.csv");
  expect([await brierOf(app, "zstd.parquet"), await brierOf(app, "book.xlsx")]).toEqual([expected, expected]);
});

test("the one-file edition holds the readers", async ({ blank, context }) => {
  await context.setOffline(true);
  await blank.open(pathToFileURL(join(SITE, "calibration-calculator.html")).href);
  const expected = await brierOf(blank, "plain.csv");
  expect([await brierOf(blank, "zstd.parquet"), await brierOf(blank, "book.xlsx")]).toEqual([expected, expected]);
});

test.describe("with nothing kept for use offline", () => {
  test.use({ serviceWorkers: "block" });

  test("a reader that cannot be fetched is named, and is tried again with the next file", async ({ app, page, site }) => {
    const reader = `assets/${readdirSync(join(SITE, "assets")).find((file) => file.startsWith("arrow."))}`;
    site.changed.set(reader, null);
    await app.upload(sample("zstd.parquet"), "error");
    await expect(page.locator("#problem")).toContainText("could not be fetched");
    site.changed.delete(reader);
    await app.upload(sample("gzip.parquet"));
  });
});

test("a damaged Parquet file is refused, and the page goes on", async ({ app, page }) => {
  const whole = readFileSync(sample("snappy.parquet"));
  await app.upload(whole.subarray(0, whole.length / 2), "error", "half.parquet");
  await expect(page.locator("#problem")).toContainText("Parquet");
  await app.upload(sample("snappy.parquet"));
});

test("a map gives Parquet back as Parquet, and JSON Lines as CSV", async ({ app, page }) => {
  const map = test.info().outputPath("map.json");
  calib("fit", sample("plain.csv"), "--recalibration", "none", "-o", map);
  await page.getByRole("button", { name: "Apply a map" }).click();
  await page.setInputFiles("#apply-map", map);
  await page.setInputFiles("#apply-rows", sample("zstd.parquet"));
  const scored = await app.download("[data-do=apply]");
  const script = "import sys, pandas; print(pandas.read_parquet(sys.argv[1]).risk_recalibrated.to_csv(index=False, header=False, na_rep='NA'))";
  const risks = readFileSync(sample("plain.csv"), "utf8").trim().split("\n").slice(1).map((line) => line.split(",")[1]);
  const found = execFileSync(PYTHON, ["-c", script, scored.path], { encoding: "utf8" });
  expect(found.trim().split("\n")).toEqual(risks.map((risk) => risk || "NA"));

  await page.setInputFiles("#apply-rows", asFile("rows.jsonl", '{"id":"a","risk":0.25}\n{"id":"b"}\n'));
  expect((await app.download("[data-do=apply]")).text).toBe("id,risk,risk_recalibrated\na,0.25,0.25\nb,,\n");
});
