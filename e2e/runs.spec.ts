import { formatCount } from "../server/platform/format/quantities.ts";
import type { Run } from "../server/runs/model.ts";
import { audit } from "./audit.ts";
import { expect, monitorOf, ORDERS, test } from "./fixtures.ts";
import { field, openIndex, region, rows } from "./screen.ts";

// Three indexes of about 550 pages, of which a run can afford one, and an invalid one.
const TABLES = `
  CREATE EXTENSION pgstattuple;
  CREATE TABLE t AS SELECT generate_series(1, 200000) AS k;
  CREATE INDEX a ON t (k); CREATE INDEX b ON t (k); CREATE INDEX c ON t (k);
  CREATE TABLE twins AS SELECT 1 AS k FROM generate_series(1, 2)`;

test("a run shows what it read, skipped, deferred and cost, and a deferral is no point on a chart", async ({
  page,
  leafwatch,
  bareDatabase: database,
}) => {
  await database.query(TABLES);
  await expect(database.query("CREATE UNIQUE INDEX CONCURRENTLY broken ON twins (k)")).rejects.toThrow();
  const { id } = await leafwatch.addServer("Shop", await monitorOf(database), {
    paused: true,
    budget: { maxPagesPerRun: 1000 },
  });
  const first = await leafwatch.snapshot(id);
  await page.goto(`/servers/${id}`);
  const postponed = rows(page, "Indexes").filter({ hasText: "postponed" });
  await expect(postponed).toHaveText([/estimate/, /estimate/]);
  await postponed.getByRole("link").first().click();
  await expect(page.getByText("Postponed to a later run")).toBeVisible();

  await page.getByRole("link", { name: "The last snapshot" }).click();
  await expect(region(page, "Verdict")).toHaveText(
    /^1 index measured, 2 postponed, 1 skipped; \d tables? measured/,
  );
  expect(first.pagesVisited).toBeGreaterThan(500);
  await expect(region(page, "Key figures")).toContainText(`Pages visited${formatCount(first.pagesVisited)}`);
  await expect(region(page, "Skipped")).toContainText(/1 indexInvalid.*public\.broken/);
  await expect(region(page, "Deferred")).toContainText(/Postponed2 indexesThe run's page budget was spent/);
  await audit(page, "run");

  const second = await leafwatch.snapshot(id);
  await page.goto(`/runs/${second.id}`);
  await expect(region(page, "Deferred")).toContainText(/Postponed1 index.*Unchanged\d index/);
  await expect(rows(page, "Indexes")).toHaveText([/pgstattuple/]);
  const name = await rows(page, "Indexes").getByRole("link").first().innerText();

  await leafwatch.snapshot(id);
  await page.goto(`/servers/${id}?search=public.${name}+t`);
  await expect(rows(page, "Indexes")).toHaveText([/pgstattuple.*unchanged/]);
  await openIndex(page, name);
  await expect(page.getByText(/^Not read again .*no writes/)).toBeVisible();
  // The stand-in estimate and the one scan, after three runs.
  await expect(page.getByText("2 measurements")).toBeVisible();
});

test("the runs page filters by server and outcome in the URL, and pages", { tag: "@long" }, async ({
  page,
  leafwatch,
  database,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 404/);
  await page.goto("/");
  await page.getByRole("link", { name: "Runs" }).click();
  await expect(page.getByText("Nothing has run yet")).toBeVisible();

  await database.query(ORDERS);
  const shop = await leafwatch.addServer("Shop", database.connection, { paused: true });
  const broken = await leafwatch.addServer(
    "Broken",
    { ...database.connection, database: "missing" },
    { paused: true },
  );
  const oldest = await leafwatch.snapshot(shop.id);
  await leafwatch.snapshot(broken.id);
  for (let count = 1; count < 50; count += 1) {
    const run = await leafwatch.call<Run>("POST", `/servers/${broken.id}/snapshots`);
    await leafwatch.call("POST", `/runs/${run.id}/cancel`);
  }
  await page.goto("/runs?server=2147483648&show=x&page=9");
  await expect(page).toHaveURL(/\/runs\?page=2$/);
  await expect(rows(page, "Runs")).toHaveText([/Succeeded.*Shop.*1 index measured/]);
  await audit(page, "runs");
  await page.getByRole("link", { name: "Previous" }).click();
  await expect(rows(page, "Runs")).toHaveCount(50);

  await field(page, "Server").selectOption("Shop");
  await expect(page).toHaveURL(new RegExp(`server=${shop.id}$`));
  await expect(rows(page, "Runs")).toContainText([`#${oldest.id}`]);
  await page.getByRole("radio", { name: "Failed or partial" }).click();
  await expect(page.getByText("No run has failed")).toBeVisible();
  await field(page, "Server").selectOption("All servers");
  await rows(page, "Runs").first().getByRole("link", { name: /^Run/ }).click();
  await expect(page.getByRole("main")).toContainText(/Why it failed.*no database "missing"/);
  await audit(page, "failed run");
  expect((await page.goto("/runs/999999"))?.status()).toBe(404);
});
