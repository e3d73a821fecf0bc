import { readFile } from "node:fs/promises";
import { pathToFileURL } from "node:url";
import type { Download, Locator } from "@playwright/test";
import { parse } from "csv-parse/sync";
import { audit } from "./audit.ts";
import { expect, test } from "./fixtures.ts";
import { button, openIndex, region, rows } from "./screen.ts";

const NASTY = "=1+1 <img src=x>";
const SHOP = `CREATE TABLE orders AS SELECT g AS id, g AS total FROM generate_series(1, 30000) g;
  ALTER TABLE orders ADD PRIMARY KEY (id);
  CREATE INDEX "${NASTY}" ON orders (id);
  CREATE INDEX orders_total ON orders (total) WHERE total < 100`;

async function downloadBy(control: Locator): Promise<Download> {
  const [download] = await Promise.all([control.page().waitForEvent("download"), control.click()]);
  return download;
}

async function exported(scope: Locator, format: "CSV" | "JSON"): Promise<string> {
  await button(scope, "Export").first().click();
  const download = await downloadBy(scope.page().getByRole("menuitem", { name: format }).first());
  expect(download.suggestedFilename()).toMatch(RegExp(`^leafwatch-[\\w-]+\\.${format.toLowerCase()}$`));
  return readFile(await download.path(), "utf8");
}

test("a table downloads as it is filtered, a series whole, and a server as a report", async ({
  page,
  leafwatch,
  database,
  expectedErrors,
}, testInfo) => {
  await database.query(SHOP);
  const { id } = await leafwatch.addServer("Shop", database.connection);
  await leafwatch.snapshot(id);
  await page.goto(`/servers/${id}?sort=size&order=asc`);
  const indexes = region(page, "Indexes");
  const names = async (): Promise<string[]> =>
    parse<{ name: string }>(await exported(indexes, "CSV"), { columns: true, bom: true }).map(
      ({ name }) => name,
    );

  await test.step("the file follows the search and the order, and holds no formula", async () => {
    expect(await names()).toContain(`'${NASTY}`);
    await indexes.getByRole("searchbox").fill("orders_");
    await expect(rows(page, "Indexes")).toHaveCount(2);
    expect(await names()).toEqual(["orders_total", "orders_pkey"]);
  });

  await test.step("the report opens from disk, asks for nothing, and keeps a name as text", async () => {
    const path = testInfo.outputPath("report.html");
    await (await downloadBy(button(page, "Report"))).saveAs(path);
    const report = await page.context().newPage();
    const requested: string[] = [];
    report.on("request", (request) => requested.push(request.url()));
    await report.goto(pathToFileURL(path).href);
    await expect(report.getByRole("heading", { level: 1 })).toHaveText("Shop");
    await expect(report.locator("code").first()).toContainText(`"${NASTY}"`);
    await expect(report.locator("img, script")).toHaveCount(0);
    expect(requested).toEqual([pathToFileURL(path).href]);
    await audit(report, "report");
    await report.close();
  });

  await test.step("a chart's file has its measurements", async () => {
    await openIndex(page, "orders_pkey");
    const [{ bytes }] = await database.query("SELECT pg_relation_size('orders_pkey')::int AS bytes");
    const { items } = JSON.parse(await exported(region(page, "History"), "JSON"));
    expect(items.at(-1)).toMatchObject({ sizeBytes: bytes, source: "exact" });
  });

  await test.step("a file that cannot be had says why", async () => {
    expectedErrors.push(/ERR_|Failed to fetch/);
    await button(region(page, "History"), "Export").first().click();
    await page.context().setOffline(true);
    await page.getByRole("menuitem", { name: "CSV" }).first().click();
    await expect(region(page, "History").getByRole("alert")).toContainText("nothing was saved");
  });
});
