import { Client } from "pg";
import type { Forecast } from "../server/forecast/model.ts";
import type { WatchedIndex, WatchedTable } from "../server/indexes/model.ts";
import type { Page as Listed } from "../server/platform/model/paging.ts";
import { audit } from "./audit.ts";
import { expect, test } from "./fixtures.ts";
import { drawnSegments, field, openIndex, openIndexTab, openServerTab, region, rows } from "./screen.ts";

const SHOP = `
  CREATE TABLE jobs AS SELECT g AS id, '{}'::int[] AS tags FROM generate_series(1, 150000) g;
  CREATE INDEX jobs_id ON jobs (id); CREATE INDEX jobs_tags ON jobs USING gin (tags);
  CREATE TABLE events (id int PRIMARY KEY) PARTITION BY RANGE (id);
  CREATE TABLE events_a PARTITION OF events FOR VALUES FROM (0) TO (20000);
  CREATE TABLE events_b PARTITION OF events FOR VALUES FROM (20000) TO (99999);
  INSERT INTO events SELECT generate_series(1, 50000);
  CREATE TABLE tiny (k int PRIMARY KEY)`;

test("a decaying index is foretold, found from its server, explained and compared", async ({
  page,
  leafwatch,
  database,
}) => {
  await database.query(SHOP);
  const { id } = await leafwatch.addServer("Shop", database.connection, {
    paused: true,
    budget: { maxAgeHours: 0 },
  });
  await leafwatch.call("PUT", `/servers/${id}/thresholds`, { bloatBytes: 500_000 });
  await leafwatch.snapshot(id);
  const [jobs] = (await leafwatch.call<Listed<WatchedIndex>>("GET", "/indexes?search=jobs_id")).items;
  const path = `/indexes/${jobs.id}`;
  const bloat = region(page, "Bloat and forecast");
  const verdict = region(page, "Verdict");

  async function decay(fromPercent: number, toPercent: number) {
    await database.query(`DELETE FROM jobs WHERE id % 100 >= ${fromPercent} AND id % 100 < ${toPercent}`);
    await database.query("VACUUM (INDEX_CLEANUP ON) jobs");
    await leafwatch.snapshot(id);
  }

  await test.step("a fresh index is fine, and has no forecast", async () => {
    await page.goto(path);
    await expect(verdict).toContainText(/No bloat found\. Not checked: .*corruption/);
    await openIndexTab(page, "History");
    await expect(bloat).toContainText(/Not enough history/i);
  });

  await test.step("decay is foretold before it is a finding", async () => {
    await database.query("REINDEX INDEX jobs_id");
    for (let step = 0; step < 11; step += 1) await decay(3 * step, 3 * step + 3);
    await page.goto(path);
    await expect(verdict).toContainText("A finding opens when it reaches both 40%");
    await openIndexTab(page, "History");
    // The shape depends on how evenly a busy machine took the snapshots, so the page is held to the API's.
    const { summary, crossing } = await leafwatch.call<Forecast>("GET", `${path}/forecast`);
    await expect(bloat).toContainText(summary.split(". ")[0]);
    await expect(bloat).toContainText(/Is it growth or bloat.*Would a rebuild last/);
    await expect(bloat.locator("dd time").first()).toHaveCount(crossing ? 1 : 0);
    await expect(bloat.locator(".projection-band path")).toBeVisible();
    await expect(bloat).toContainText("To pass the threshold, bloat must reach both 40% and 488 kB");
    await expect(bloat.locator("path.threshold")).toBeAttached();
    await expect(bloat.getByText("Rebuilt")).toBeVisible();
    await expect(bloat.locator("path.vacuums")).toHaveAttribute("d", /(M.*){5}/);
    expect((await drawnSegments(bloat)).flat().at(-1)?.fraction).toBeCloseTo(0.33, 1);
    await audit(page, "index history");
  });

  await test.step("the keyboard slides the page map back through time", async () => {
    await openIndexTab(page, "Pages");
    const firstCells = region(page, "Page map").getByRole("slider", { name: "Position in the file" });
    await expect(firstCells).toHaveAttribute("aria-valuetext", /[56]\d\.\d% full/);
    await expect(field(page, "Scan shown")).toBeEnabled();
    await field(page, "Scan shown").press("Home");
    await expect(page).toHaveURL(/layoutAt=/);
    // The same query string, at the address where 0.1.0 had the map.
    await page.goto(`${path}${new URL(page.url()).search}`);
    await expect(firstCells).toHaveAttribute("aria-valuetext", /90\.\d% full/);
  });

  await test.step("the server's verdict, map and table lead to the finding", async () => {
    // The table would otherwise be more bloated than its index, and come first.
    await database.query("ALTER TABLE jobs SET (fillfactor = 20)");
    await decay(33, 70);
    await page.goto(`/servers/${id}`);
    await expect(verdict).toContainText("Start with jobs_id");
    await expect(verdict.getByRole("link", { name: "What changed" })).toHaveAttribute(
      "href",
      `/changes?server=${id}`,
    );

    await page.getByRole("radio", { name: "By table" }).click();
    await expect(rows(page, "Indexes")).toContainText([
      /public.jobs2 indexes/,
      /jobs_idBloat/,
      /jobs_tags/,
      /public.eventspartitioned/,
    ]);
    await audit(page, "server by table");
    await field(page, "Finding").selectOption("bloat");
    await expect(rows(page, "Indexes")).toHaveText([/public.jobs1 index/, /jobs_id/]);
    const tables = await leafwatch.call<Listed<WatchedTable>>("GET", "/tables?sort=name&order=asc&limit=1");
    expect(tables).toMatchObject({ total: 3, items: [{ table: "events", isPartitioned: true }] });

    await openServerTab(page, "Space");
    const tiles = page.getByRole("list", { name: "Indexes by size" }).getByRole("link");
    await expect(tiles.filter({ hasText: "jobs_tags" })).not.toHaveAttribute("data-bloat", "unknown");
    await expect(tiles.last()).toHaveAccessibleName(/2 other indexes/);
    await audit(page, "server space");
    await tiles.last().press("Home");
    await expect(tiles.first()).toBeFocused();
    await expect(tiles.first()).toHaveAttribute("data-bloat", "most");
    await page.keyboard.press("Enter");
    await expect(verdict.getByText(/^REINDEX INDEX/)).toBeVisible();
    await audit(page, "index with a finding");
    await page.evaluate(() => scrollTo(0, 0));
    for (const name of ["Definition", "Key figures", "Leaf density"])
      await expect(region(page, name)).toBeInViewport({ ratio: 1 });
    await expect(verdict.getByText(/^REINDEX INDEX/)).toBeInViewport();
    await expect(region(page, "Leaf fragmentation").locator(".recharts-wrapper")).toBeInViewport({
      ratio: 0.9,
    });
  });

  await test.step("the index leads to its table, which lists its neighbours", async () => {
    await page.getByRole("link", { name: "public.jobs" }).click();
    await expect(verdict).toContainText("1 open finding. Start with jobs_id");
    await expect(rows(page, "Indexes")).toContainText([
      /jobs_idBloat.*MB \(\d\d%\)/,
      /jobs_tagsGIN/,
      /for TOAST/,
    ]);
    await audit(page, "table");
  });

  await test.step("the anchor of the thresholds leads to their tab", async () => {
    await page.goto(`${path}?range=7d#thresholds`);
    await expect(page).toHaveURL(/thresholds\?range=7d#thresholds$/);
    await expect(field(page, "Bloat, in %")).toHaveAttribute("placeholder", "40");
    await audit(page, "index thresholds");
  });

  await test.step("ticked rows are overlaid, and others added and removed there", async () => {
    await page.goto(`/servers/${id}`);
    await field(page, "Compare jobs_id").check();
    await field(page, "Compare events_pkey").check();
    await expect(page.getByText("2 indexes ticked")).toBeVisible();
    await page.getByRole("main").getByRole("link", { name: "Compare", exact: true }).click();
    await expect(rows(page, "On the chart")).toHaveText([/jobs_id/, /events_pkey/]);
    await field(page, "Find an index to add").fill("tags");
    await expect(rows(page, "Indexes to add")).toHaveCount(1);
    await page.getByRole("link", { name: "Add jobs_tags" }).click();
    await expect(rows(page, "On the chart")).toHaveCount(3);
    await page.getByRole("radio", { name: "Size" }).click();
    const dashes = () =>
      region(page, "Size")
        .locator("path.recharts-line-curve")
        .evaluateAll((paths) => new Set(paths.map((line) => line.getAttribute("stroke-dasharray"))).size);
    await expect.poll(dashes).toBe(3);
    await audit(page, "comparison");
    await page.getByRole("link", { name: "Remove events_pkey" }).click();
    await expect.poll(dashes).toBe(2);

    await page.goto(`/compare?ids=x,${jobs.id},${jobs.id},-1,999999,99999999999&figure=luck`);
    await expect(rows(page, "On the chart")).toHaveCount(1);
    await expect(page.getByText("1 index in this link cannot be shown")).toBeVisible();
  });

  await test.step("the horizon names its holder, and a closed finding is folded", async () => {
    await database.query("REINDEX INDEX jobs_id");
    const holder = new Client(database.url);
    await holder.connect();
    await holder.query("BEGIN; SELECT pg_current_xact_id()");
    for (let count = 0; count < 3; count += 1) await database.query("SELECT pg_current_xact_id()");
    await leafwatch.snapshot(id).finally(() => holder.end());
    await page.goto(`/servers/${id}`);
    await expect(verdict).toContainText("No open findings");
    await openIndex(page, "jobs_id");
    await openIndexTab(page, "History");
    await expect(region(page, "Xmin horizon")).toContainText(
      /4 transactions old, held by a transaction in process \d+/,
    );
    await openIndexTab(page, "Overview");
    await expect(page.getByRole("article")).toBeHidden();
    await page.getByText("Other findings: 1 closed").click();
    await expect(page.getByRole("article")).toContainText("as it was when it closed");
    await page.getByRole("main").getByRole("link", { name: "Compare", exact: true }).click();
    await expect(rows(page, "On the chart")).toHaveText([/jobs_id/]);
  });
});
