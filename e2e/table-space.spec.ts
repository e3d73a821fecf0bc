import { formatBytes } from "../server/platform/format/quantities.ts";
import { audit } from "./audit.ts";
import { expect, test } from "./fixtures.ts";
import { drawnSegments, field, region, rows } from "./screen.ts";

test("a bloated table without an index is found, explained, and seen to shrink", async ({
  page,
  leafwatch,
  database,
}) => {
  await database.query(`CREATE TABLE log AS SELECT g AS k, repeat('x', 200)::char(200) AS line FROM generate_series(1, 20000) g;
    DELETE FROM log WHERE k % 5 <> 0;
    CREATE TABLE p (k int) PARTITION BY LIST (k); CREATE TABLE p1 PARTITION OF p DEFAULT;
    CREATE INDEX p_k ON p (k); CREATE INDEX p_twin ON p (k)`);
  await database.query("VACUUM ANALYZE log");
  const sizeOfLog = async (): Promise<string> =>
    formatBytes((await database.query("SELECT pg_relation_size('log')::int AS bytes"))[0].bytes);
  const { id } = await leafwatch.addServer("Shop", database.connection);
  await leafwatch.call("PUT", `/servers/${id}/thresholds`, {
    bloatBytes: 500_000,

    tinyBytes: 0,
  });
  await leafwatch.snapshot(id);
  const [verdict, figures] = [region(page, "Verdict"), region(page, "Key figures")];

  await page.goto(`/servers/${id}/space`);
  await expect(verdict).toContainText(/3\.\d\sMB of \d+\.\d\sMB is reclaimable/);
  await expect(rows(page, "Tables")).toContainText([
    /public.logTable bloat.*\(80%\)no index/,
    /public.p1 partition/,
  ]);
  await field(page, "Search tables").fill("p1");
  await rows(page, "Tables").getByRole("link", { name: "public.p1" }).click();
  await expect(verdict).toContainText(/1 open finding\..*p_twin/);

  await page.getByRole("combobox", { name: "Find an index" }).fill("log");
  await page.getByRole("option", { name: /public.log/ }).click();
  await expect(verdict.getByRole("article", { name: "Table bloat: log" })).toContainText("VACUUM");
  await expect(page.getByRole("article")).toHaveCount(1);
  await expect(figures).toContainText(`Size${await sizeOfLog()}`);
  await expect(region(page, "Where the space goes")).toContainText(/Free space3\.\d MB 80%/);
  await audit(page, "table with a finding");

  await database.query("UPDATE log SET k = k WHERE k = 5; SELECT pg_stat_force_next_flush()");
  await database.query("VACUUM FULL log");
  await leafwatch.snapshot(id);
  await page.reload();
  await expect(verdict).toContainText("No open findings.");
  await expect(figures).toContainText(`Size${await sizeOfLog()}`);
  await expect(region(page, "Scans and writes")).toContainText(
    /100% of 1 update was HOT.*Sequential scans per minute/,
  );
  const chart = region(page, "Size over time");
  await expect(chart).toContainText("Rewritten");
  const [before, after] = (await drawnSegments(chart)).flat();
  expect(Number(after?.fraction) / Number(before?.fraction)).toBeCloseTo(0.2, 1);
});
