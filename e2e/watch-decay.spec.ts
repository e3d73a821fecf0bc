import type { Page } from "@playwright/test";
import { formatBytes } from "../server/platform/format/quantities.ts";
import type { TestDatabase } from "../test/postgres.ts";
import { expect, ORDERS, test } from "./fixtures.ts";
import {
  button,
  drawnSegments,
  expectTooltip,
  field,
  openIndex,
  openIndexTab,
  region,
  rows,
} from "./screen.ts";

interface Truth {
  density: number;
  fragmentation: number;
  sizeBytes: number;
}

async function pgstatindex(database: TestDatabase): Promise<Truth> {
  const [row] = await database.query<Truth>(`
    SELECT avg_leaf_density AS density, leaf_fragmentation AS fragmentation, index_size::int AS "sizeBytes"
    FROM pgstatindex('orders_pkey')`);
  return row as Truth;
}

async function expectCharted(page: Page, position: 0 | -1, truth: Truth) {
  for (const [chart, percent] of [
    ["Leaf density", truth.density],
    ["Leaf fragmentation", truth.fragmentation],
  ] as const) {
    const point = await expectTooltip(region(page, chart), position, `${percent.toFixed(2)}%`);
    expect(point.fraction * 100).toBeCloseTo(percent, 1);
  }
}

async function expectSizes(page: Page, first: Truth, last: Truth) {
  await openIndexTab(page, "History");
  await expectTooltip(region(page, "Size"), 0, formatBytes(first.sizeBytes));
  await expectTooltip(region(page, "Size"), -1, formatBytes(last.sizeBytes));
}

test("a server added through the form is charted as it decays, and keeps its history over a restart", async ({
  page,
  leafwatch,
  database,
  expectedErrors,
}) => {
  await database.query(`CREATE EXTENSION pgstattuple; ${ORDERS}`);
  const fresh = await pgstatindex(database);

  await test.step("register the server", async () => {
    const { host, port, user, password, database: name } = database.connection;
    await page.goto("/");
    await page.getByRole("link", { name: "Add a server" }).click();
    const typed = {
      Name: "Shop",
      Host: host,
      Port: `${port}`,
      User: user,
      Password: `${password}`,
      Database: name,
      Every: "2",
    };
    for (const [label, value] of Object.entries(typed)) await field(page, label).fill(value);
    await field(page, "Unit").selectOption("seconds");
    await button(page, "Change the budget").click();
    await field(page, "Hours until an unchanged index is measured again").fill("0");
    await button(page, "Test connection").click();
    await expect(page.getByRole("list", { name: "Checks" })).toContainText("Scans use streaming reads");
    await button(page, "Add server").click();
    await openIndex(page, "orders_pkey");
    await expect(region(page, "Verdict")).toContainText("in line with its fillfactor of 90");
    await expect(page.getByText(/^([2-9]|\d\d+) measurements/)).toBeVisible();
  });

  await database.query(
    "INSERT INTO orders SELECT -g FROM generate_series(1, 100000) g ORDER BY md5(g::text)",
  );
  await database.query("DELETE FROM orders WHERE id % 3 <> 0");
  // A scan that began before the DELETE would keep VACUUM from removing the rows.
  const older = "SELECT FROM pg_stat_activity WHERE datname = current_database() AND age(backend_xmin) > 0";
  await expect.poll(() => database.query(older)).toEqual([]);
  await database.query("VACUUM orders");
  const decayed = await pgstatindex(database);
  expect(decayed.density).toBeLessThan(40);
  expect(decayed.fragmentation).toBeGreaterThan(10);

  await test.step("scheduled snapshots reach the open page", async () => {
    await expect(region(page, "Leaf density")).toContainText(`${decayed.density.toFixed(1)}%`);
    await expectCharted(page, 0, fresh);
    await expectCharted(page, -1, decayed);
    // The pointer is on the other chart: the cursor is shared.
    await expect(region(page, "Leaf density").getByRole("tooltip")).toContainText(
      `${decayed.density.toFixed(2)}%`,
    );
    await button(region(page, "Leaf density"), "Values as a table").click();
    await expect(rows(page, "Leaf density values").last()).toContainText(`${fresh.density.toFixed(2)}%`);
    await expectSizes(page, fresh, decayed);
    await openIndexTab(page, "Details");
    await expect(region(page, "Raw figures")).toContainText(decayed.sizeBytes.toLocaleString("en-US"));
    await openIndexTab(page, "Overview");
  });

  await test.step("the page outlives Leafwatch, and says so", async () => {
    expectedErrors.push(/net::ERR_|status of 503/);
    await leafwatch.stop();
    await expect(page.getByText("Leafwatch is not answering")).toBeVisible();
    await expect(region(page, "Leaf density")).toContainText(`${decayed.density.toFixed(1)}%`);
    // Long enough for the missed snapshots to count as a gap.
    await expect(region(page, "Key figures")).toContainText(/Measured \d\d s ago/);
    await leafwatch.start();
    await expect(page.getByText("Leafwatch is not answering")).toBeHidden();
  });

  await test.step("the history is still there, with a gap", async () => {
    await page.reload();
    await expectCharted(page, 0, fresh);
    await expectCharted(page, -1, decayed);
    await expect
      .poll(async () => (await drawnSegments(region(page, "Leaf density"))).length)
      .toBeGreaterThan(1);
    await expectSizes(page, fresh, decayed);
    await openIndexTab(page, "Overview");
  });

  await test.step("a rebuild is marked, and the range lives in the URL", async () => {
    await database.query("REINDEX INDEX orders_pkey");
    await expect(region(page, "Leaf density").getByText("Rebuilt")).toBeVisible();
    await page.getByRole("radio", { name: "5 min" }).click();
    await expect(page).toHaveURL(/range=5m/);
    await page.reload();
    await expect(page.getByRole("radio", { name: "5 min" })).toBeChecked();
    await openIndexTab(page, "History");
    await expect(page).toHaveURL(/history\?range=5m/);
  });
});
