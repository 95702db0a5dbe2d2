import { readFileSync } from "node:fs";
import { pathToFileURL } from "node:url";
import { expect, expectSameEstimates, host, peer, reference, simulated, test } from "./app";
import { calib } from "./build";

test("a long file shows its estimates first", async ({ app }) => {
  await app.upload(simulated(60_000));
  expect([...new Set(await app.states())]).toEqual(["working", "estimates", "done"]);
});

test("pasted data shows the peers' values", async ({ app, page }) => {
  await app.paste(readFileSync(reference("breast_cancer"), "utf8"));
  expect([...new Set(await app.states())]).toEqual(["working", "done"]);
  await expect(page.locator("#strip")).toContainText("114 of 228 rows");
  await expect(page.locator("[data-verdict]")).toHaveAttribute("data-verdict", "miscalibrated");
  await app.set("decimals", "6");
  for (const metric of ["brier", "log_loss", "auc"]) {
    await expect(app.values(metric)).toHaveText(peer("breast_cancer", { metric, rows: "test" }));
  }
  await app.set("split", "none");
  await expect(app.values("slope")).toHaveText(peer("breast_cancer", { metric: "calibration_slope" }));
  await app.tab("Data");
  await app.rename("gaussian_nb", "Naive Bayes");
  await app.tab("Summary");
  await expect(page.locator("[data-verdict]")).toContainText("Naive Bayes");
});

test("an upload, changed settings, and every export", async ({ app, page }) => {
  const [name, file] = ["nhanes_cholesterol", reference("nhanes_cholesterol")];
  await app.upload(file);
  await app.set("decimals", "6");
  await app.set("split", "none");
  await expect(app.values("auc")).toHaveText(peer(name, { metric: "auc", weighted: true }));
  await app.set("weight", "none");
  await app.set("binning", "equal_mass");
  await expect(app.values("ece")).toHaveText(peer(name, { metric: "ece_mass", bins: 10 }));
  expect(await app.visitEveryTab()).toHaveLength(10);

  const json = await app.download("[data-export=json]");
  const native = JSON.parse(calib("report", file, "--settings", json.path, "--format", "json"));
  expectSameEstimates(JSON.parse(json.text).estimates, native.estimates);
  expect((await app.download("[data-export=csv]")).text).toMatch(/^model,class,.*\nlogistic,,,,,,brier,0.0880337/);

  await page.goto(pathToFileURL((await app.download("[data-export=html]")).path).href);
  await app.state("done");
  expect(await page.locator(".plot .scatterlayer").count()).toBeGreaterThan(25);
  await expect(page.locator(".plot:not(.js-plotly-plot), .modebar-btn")).toHaveCount(0);
  await expect(page.locator("#summary [data-metric=auc] .value")).toHaveText(peer(name, { metric: "auc" }));
  expect((await app.download("[data-image=svg]")).text).toMatch(/^<svg.*Observed rate/s);
  expect((await app.download("[data-image=png]")).text.slice(1, 4)).toBe("PNG");
  expect((await app.download("#summary .table:visible [data-csv]")).text).toContain("Brier score,0.0880337");
  expect((await page.pdf()).length).toBeGreaterThan(100_000);
});

test("the exported report reads without JavaScript", async ({ browser }, info) => {
  calib("report", reference("breast_cancer"), "-o", info.outputPath("report.html"));
  const page = await (await browser.newContext({ javaScriptEnabled: false })).newPage();
  await page.goto(pathToFileURL(info.outputPath("report.html")).href);
  await expect(page.locator("#summary [data-metric=auc] .value")).toHaveText("0.974");
  await page.locator(".chart-data > summary").first().click();
  await expect(page.locator(".chart-data td").first()).toBeVisible();
});

test("the policy blocks other origins for the page and the worker, and nothing is stored", async ({ app, page, site }) => {
  await app.example("clinical");
  const other = await host();
  const attempt = (url: string) => fetch(url, { mode: "no-cors" }).then(() => "sent", () => "blocked");
  expect(await page.evaluate(attempt, other.url)).toBe("blocked");
  expect(await page.workers()[0].evaluate(attempt, other.url)).toBe("blocked");
  await page.evaluate((src) => new Promise((onerror) => Object.assign(new Image(), { onerror, src })), other.url);
  expect(other.requests).toEqual([]);
  // The same attempt gets through from a page that has no policy.
  site.changed.set("open.html", "<p>No policy");
  const control = await (await page.context().browser()!.newContext()).newPage();
  await control.goto(`${site.url}open.html`);
  expect(await control.evaluate(attempt, other.url)).toBe("sent");
  other.stop();

  expect(page.url()).toBe(site.url);
  expect(site.requests.filter((url) => !/\/(|(index|open)\.html|sw\.js|favicon\.ico|\w+\.[0-9a-f]{12}\.bin)$/.test(url))).toEqual([]);
  const stored = await page.evaluate(async () => [localStorage.length, sessionStorage.length, document.cookie, await indexedDB.databases()]);
  expect(stored).toEqual([0, 0, "", []]);
  await expect(page.locator(".modebar-btn")).toHaveCount(0);
});

test("Cancel stops the work, and it can be resumed", async ({ app, page }) => {
  await app.upload(simulated(40_000, ",group", (_, row) => [`g${row % 1000}`]));
  // Cancel is pressed at the worker's first word of progress, so the work cannot finish first.
  await page.getByRole("tab", { name: "Subgroups" }).evaluate(async (tab: HTMLElement) => {
    tab.click();
    await new Promise((heard) => new MutationObserver(heard).observe(document.getElementById("stage")!, { childList: true }));
    const cancel = document.querySelector<HTMLElement>("[data-do=cancel]")!;
    if (cancel.checkVisibility()) cancel.click();
  });
  await app.state("ready");
  await expect(page.locator("#problem")).toContainText("Cancelled");
  await app.press("Resume");
  await page.getByText("Groups by group, in detail").click();
  await expect(app.values("brier")).toHaveCount(1000);
});

test("only the latest of several quick changes is shown", async ({ app, page }) => {
  await app.example("clinical");
  await app.tab("Reliability");
  await app.after(async () => {
    for (const bins of ["50", "30", "2"]) {
      await page.fill("[name=bins]", bins);
      await page.press("[name=bins]", "Enter");
    }
  });
  await app.state("done");
  await page.locator(".folded > summary", { hasText: "Bins" }).click();
  await expect(page.locator("[data-title=Bins] tbody tr")).toHaveCount(2);
  const binned = page.locator("figure[data-title='Reliability (binned)'] .chart-data");
  await binned.locator("> summary").click();
  await expect(binned.locator("tbody tr")).toHaveCount(4);
});

test("a bad setting is named beside its control", async ({ app, page }) => {
  await app.example("judge");
  await app.set("confidence", "95", "error");
  await expect(page.locator("#field-confidence .problem")).toContainText("from 0.5 to 0.999");
  await app.after(() => page.fill("[name=confidence]", "0.9"));
  await expect(page.locator("#panel")).toContainText("90% intervals");
});

test("a dead worker is replaced without a reload", async ({ app, page }) => {
  await app.example("grades");
  await app.set("decimals", "5");
  const [worker] = page.workers();
  await Promise.all([worker.waitForEvent("close"), worker.evaluate(() => void setTimeout(() => self.close()))]);
  await app.set("bins", "5", "error");
  await expect(page.locator("#problem")).toContainText("stopped answering");
  await app.press("Try again");
  await expect(app.values("auc")).toHaveText(/^0\.\d{5}$/);
});
