import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import type { Page } from "@playwright/test";
import { expect, reference, simulated, test } from "./app";
import { PYTHON } from "./build";

const file = (name: string, buffer: Buffer) => ({ name, mimeType: "application/octet-stream", buffer });
const python = (code: string, input?: Buffer) => execFileSync(PYTHON, ["-c", `import io, sys\n${code}`], { input });

/** A map that changes nothing, so that every expected cell can be written by hand. */
function identity(scale: string) {
  const reading = { columns: ["risk"], scale, normalise: false, complement: false, predicted: null, event: null };
  const map = { kind: "calibration-map", schema: 1, method: "none", reading, classes: null, parameters: {} };
  return file("map.json", Buffer.from(JSON.stringify(map)));
}

function workbook(kind: "xls" | "xlsx", sheets: Record<string, unknown[][]>) {
  const start = {
    xls: "import xlwt; book = xlwt.Workbook(); add, end = book.add_sheet, lambda: book.save(out)",
    xlsx: "import xlsxwriter; book = xlsxwriter.Workbook(out, {'strings_to_formulas': False}); add, end = book.add_worksheet, book.close",
  }[kind];
  return python(
    `import json; out = io.BytesIO(); ${start}
for name, rows in json.load(sys.stdin).items():
    sheet = add(name)
    [sheet.write(i, j, value) for i, row in enumerate(rows) for j, value in enumerate(row)]
end(); sys.stdout.buffer.write(out.getvalue())`,
    Buffer.from(JSON.stringify(sheets)),
  );
}

/** A formula would show as null, as it has no saved value. */
function sheetsOf(path: string) {
  const code = `import json, openpyxl
book = openpyxl.load_workbook(io.BytesIO(sys.stdin.buffer.read()), data_only=True)
print(json.dumps({sheet.title: list(sheet.values) for sheet in book}))`;
  return JSON.parse(python(code, readFileSync(path)).toString());
}

async function choose(page: Page, scale: string, rows: ReturnType<typeof file>) {
  await page.getByRole("button", { name: "Apply a map" }).click();
  await page.setInputFiles("#apply-map", identity(scale));
  await page.setInputFiles("#apply-rows", rows);
}

test("a doubtful scale is asked about, and the file keeps its bytes", async ({ app, page }) => {
  const utf16 = (text: string) => Buffer.from(`\ufeff${text}`, "utf16le");
  await choose(page, "percent", file("new.tsv", utf16("tel\trisk\r\n+44 20 é\t0.99\r\nAll\t0.5\r\n")));
  await page.click("[data-do=apply]");
  await expect(page.locator("#applied")).toContainText("fitted on percentages");
  const { path } = await app.download("#applied button:text('They are probabilities')");
  expect(path).toMatch(/new-recalibrated\.tsv$/);
  expect(readFileSync(path)).toEqual(utf16("tel\trisk\trisk_recalibrated\r\n+44 20 é\t0.99\t0.99\r\nAll\t0.5\t0.5\r\n"));
  await page.selectOption("#apply-scale", "percent");
  expect(readFileSync((await app.download("[data-do=apply]")).path, "utf16le")).toContain("0.99\t0.0099\r\n");
});

for (const kind of ["xlsx", "xls"] as const) {
  test(`an ${kind} comes back as a workbook, from the chosen sheet`, async ({ app, page }) => {
    const rows = [["note", "risk"], ["=1+1", 0.25], ["007", 0.5]];
    await choose(page, "probability", file(`new.${kind}`, workbook(kind, { March: rows, April: rows })));
    await page.click("[data-do=apply]");
    await expect(page.locator("#applied")).toContainText("'March' and 'April' each have a column");
    const scored = [["note", "risk", "risk_recalibrated"], ["=1+1", 0.25, 0.25], ["007", 0.5, 0.5]];
    expect(sheetsOf((await app.download("#applied button:has-text('April')")).path)).toEqual({ March: rows, April: scored });
    await page.fill("#apply-sheet", "March");
    expect(sheetsOf((await app.download("[data-do=apply]")).path)).toEqual({ March: scored, April: rows });
  });
}

test("a workbook's other sheet is the calibration data, and its own rows come back as a workbook", async ({ app, page }) => {
  const [header, ...lines] = simulated(900).toString().split("\n").map((line) => line.split(","));
  const rows = lines.map((cells) => cells.map(Number));
  const book = workbook("xlsx", { Test: [header, ...rows.slice(0, 400)], Fit: [header, ...rows.slice(400)] });
  await app.upload(book, "done", "both.xlsx");
  await app.tab("Recalibration");
  await app.after(() => page.setInputFiles("[name=calibration_data]", file("both.xlsx", book)), "error");
  await app.set("calibration_sheet", "Fit");
  await expect(page.locator("#panel")).toContainText("500 rows in the calibration file");
  await app.after(() => page.selectOption("#picker-recalibration", "platt"));
  const sheets = sheetsOf((await app.download("[data-download=rows]")).path);
  expect([sheets.Test[0], sheets.Test.length, sheets.Fit[0]]).toEqual([["y", "p", "p_recalibrated"], 401, header]);
  await app.press("Remove both.xlsx");
  await expect(page.locator("[name=calibration_sheet]")).toHaveCount(0);
});

test("a re-run says so, and its report is the first one again", async ({ app, page }) => {
  await app.upload(reference("breast_cancer"));
  const first = await app.download("[data-export=json]");
  await app.after(() => page.setInputFiles("#saved", first.path));
  await expect(page.locator("#notices").getByText("Re-run on the same data")).toBeVisible();
  expect((await app.download("[data-export=json]")).text).toBe(first.text);
});
