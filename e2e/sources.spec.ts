import type { WatchedIndex } from "../server/indexes/model.ts";
import type { Page as Listed } from "../server/platform/model/paging.ts";
import { startServer } from "../test/postgres.ts";
import { audit } from "./audit.ts";
import { expect, monitorOf, test } from "./fixtures.ts";
import { button, drawnSegments, openIndex, openIndexTab, openServerTab, region, rows } from "./screen.ts";

const sparse = (table: string, rowCount: number, repeats = 1) => `
  CREATE TABLE ${table} AS SELECT g, repeat(md5(g::text), ${repeats}) AS k FROM generate_series(1, ${rowCount}) g;
  CREATE INDEX ${table}_k ON ${table} (k);
  DELETE FROM ${table} WHERE g % 4 <> 0;`;

test("with only pg_monitor, the page's own commands lead from estimates to pgstattuple and row samples", {
  tag: "@long",
}, async ({ page, leafwatch, own }) => {
  const managed = await own(startServer({ extension: false, settings: { autovacuum: "off" } }));
  const database = await managed.createDatabase("shop");
  await database.query(`${sparse("small", 30_000)} ${sparse("large", 45_000, 6)}`);
  await database.query("VACUUM ANALYZE");
  const { id } = await leafwatch.addServer("Managed", await monitorOf(database), {
    budget: { maxPagesPerRun: 1000 },
  });
  const sources = region(page, "Unlock a better source");
  const small = rows(page, "Indexes").filter({ hasText: "small_k" });

  async function follow(summary: string) {
    const item = sources.getByRole("listitem").filter({ hasText: summary });
    await expect(item).toContainText("In the database shop");
    await button(item, "Copy").click();
    await database.query(await page.evaluate(() => navigator.clipboard.readText()));
    await button(sources, "Check again").click();
    await expect(item).toBeHidden();
    await expect(button(sources, "Check again")).not.toHaveAttribute("aria-disabled");
  }

  await test.step("the server is useful as it is", async () => {
    await page.goto("/");
    await expect(rows(page, "Servers")).toContainText(/Managed.*Partly checked.*estimate/);
    await expect(region(page, "Key figures")).toContainText(
      /Reclaimableunknown.*Unknown for 2 tables and 2 indexes.*4 estimated/,
    );
    await rows(page, "Servers").getByRole("link", { name: "Managed", exact: true }).click();
    await expect(small).toContainText(/MB.*estimate/);
    await expect(page.getByRole("columnheader", { name: "Density" })).toBeHidden();
    await expect(region(page, "Needs your attention")).toBeHidden();
    await audit(page, "server with estimates");
  });

  await test.step("the set-up script settles the estimate", async () => {
    await page.goto(`${page.url()}#sources`);
    await follow("cannot read column statistics");
    await openServerTab(page, "Indexes");
    await expect(region(page, "Verdict")).toContainText("has the most bloat, by estimate");
    await openIndex(page, "small_k");
    await expect(region(page, "Verdict")).toContainText(/Bloat is estimated at .*\(7\d%\)/);
    await expect(region(page, "Key figures")).toContainText(
      "Source: estimate. Leaf density and fragmentation are unknown.",
    );
    await audit(page, "estimated index");
    await page.getByRole("link", { name: "Unlock a better source" }).click();
  });

  await test.step("pgstattuple starts a new line on the chart", async () => {
    await follow("Stock pgstattuple is on the server");
    await openServerTab(page, "Indexes");
    await expect(small).toContainText(/2\d\.\d%.*pgstattuple/);
    await openIndex(page, "small_k");
    await button(page, "Full scan").click();
    await expect(page.getByText("4 measurements")).toBeVisible();
    await openIndexTab(page, "History");
    const segments = await drawnSegments(region(page, "Size"));
    // Estimates without and with statistics, then two scans.
    expect(segments.map(({ length }) => length)).toEqual([1, 1, 2]);
    await expect(region(page, "Size").getByText("New source")).toBeVisible();
    await expect(rows(page, "Events")).toContainText(["Source changed from estimate to pgstattuple"]);
  });

  await test.step("an index above the budget says why it is still estimated", async () => {
    await page.goto(`/servers/${id}`);
    const why = "Estimated, because pgstattuple would read the whole index, and a run may read only 7.8 MB";
    await expect(rows(page, "Indexes").filter({ hasText: "large_k" })).toContainText(why);
    await openIndex(page, "large_k");
    await expect(region(page, "Key figures")).toContainText(why);
    await button(page, "Full scan").click();
    await expect(region(page, "Key figures")).toContainText("Source: pgstattuple");
  });

  await test.step("pg_read_all_data gives it a row sample, and a density that says it is implied", async () => {
    await page.getByRole("link", { name: "Unlock a better source" }).click();
    await follow("It lets the role read every table in every database");
    // The two samples do not fit one run's budget.
    await leafwatch.snapshot(id);
    await openServerTab(page, "Indexes");
    await expect(rows(page, "Indexes").filter({ hasText: "large_k" })).toContainText(
      /≈ 2\d\.\d%.*row sample/,
    );
    await openIndex(page, "large_k");
    await expect(region(page, "Implied leaf density")).toBeVisible();
    await expect(page.getByText("A step there is not decay")).toBeVisible();
  });
});

test("totals leave out a gain that lies inside its margin", { tag: "@long" }, async ({
  page,
  leafwatch,
  database,
}) => {
  // A few dead rows in a table too large to visit whole: the sample finds less than its own margin.
  await database.query(`CREATE TABLE t WITH (fillfactor = 10) AS SELECT g AS k FROM generate_series(1, 200000) g;
    CREATE INDEX t_k ON t (k); DELETE FROM t WHERE k % 20000 < 120`);
  const { id } = await leafwatch.addServer("Shop", database.connection, {
    paused: true,
    budget: { maxAgeHours: 0 },
  });
  await expect(async () => {
    await leafwatch.snapshot(id);
    const [index] = (await leafwatch.call<Listed<WatchedIndex>>("GET", "/indexes")).items;
    expect(index.reclaimableBytes).toBeGreaterThan(0);
    expect(index.reclaimableBytes).toBeLessThanOrEqual(index.latest.rebuiltMarginBytes);
  }).toPass({ intervals: [0], timeout: 60_000 });

  for (const path of ["/", `/servers/${id}`]) {
    await page.goto(path);
    // The table has a sample of its own, which may find those few tuples.
    await expect(region(page, "Key figures")).toContainText(/Reclaimable(0 B|.*by rewriting)/);
    await expect(region(page, "Key figures")).not.toContainText("by rebuilding");
  }
  await expect(rows(page, "Indexes")).toContainText("within margin");
  expect(await leafwatch.call("GET", `/servers/${id}/databases`)).toMatchObject({
    items: [{ reclaimableBytes: 0 }, {}],
  });
});
