import { formatBytes } from "../server/platform/format/quantities.ts";
import { startServer } from "../test/postgres.ts";
import { audit } from "./audit.ts";
import { expect, monitorOf, ORDERS, test } from "./fixtures.ts";
import { button, field, openIndex, openIndexTab, openServerTab, region, rows } from "./screen.ts";

test("each database shows its source or its refusal, and filters the indexes", async ({
  page,
  leafwatch,
  own,
}) => {
  const server = await own(startServer({ settings: { autovacuum: "off" } }));
  const setUps = {
    shop: "CREATE EXTENSION leafwatch",
    "a&b <i>": "CREATE EXTENSION pgstattuple",
    vault: "",
    scratch: "",
  };
  for (const [name, setUp] of Object.entries(setUps))
    await (await server.createDatabase(name)).query(`${ORDERS}; ${setUp}`);
  await server.query("REVOKE CONNECT ON DATABASE vault FROM PUBLIC");
  const { id } = await leafwatch.addServer("Shop", await monitorOf(server), {
    databases: { exclude: ["scr*"] },
  });
  await page.goto(`/servers/${id}`);
  await expect(region(page, "Snapshots")).toContainText("2 indexes measured, 1 database refused");
  await expect(region(page, "Verdict")).toContainText("not everything could be checked");
  await expect(page.getByText("Database vault: This role may not connect")).toBeVisible();
  await openServerTab(page, "Databases");
  await expect(rows(page, "Databases")).toContainText([
    /vault.*CONNECT.*Refused/,
    /shopleafwatch extension/,
    /a&b <i>pgstattuple/,
    /postgres/,
    /scratchExcluded/,
  ]);
  await expect(region(page, "Unlock a better source").getByRole("listitem").first()).toContainText(
    "In the database a&b <i>",
  );
  await audit(page, "server with databases");

  await rows(page, "Databases").getByRole("link", { name: "a&b <i>" }).click();
  await expect(rows(page, "Indexes")).toHaveText([/orders_pkey.*pgstattuple/]);
  await field(page, "Database").selectOption("shop");
  await expect(page).toHaveURL(/database=shop/);
  await page.reload();
  await expect(rows(page, "Indexes")).toHaveText([/orders_pkey.*exact/]);

  await openIndex(page, "orders_pkey");
  await leafwatch.call("PATCH", `/servers/${id}`, { databases: { exclude: ["s*"] } });
  await leafwatch.snapshot(id);
  await page.reload();
  await expect(page.getByText("Its database is no longer watched", { exact: true })).toBeVisible();
});

test("partitions roll up and count once, TOAST goes under its table, and a dropped index keeps its past", {
  tag: "@long",
}, async ({ page, leafwatch, database }) => {
  await database.query(`
    CREATE TABLE events (id int PRIMARY KEY) PARTITION BY RANGE (id);
    CREATE TABLE events_a PARTITION OF events FOR VALUES FROM (0) TO (20000);
    CREATE TABLE events_b PARTITION OF events FOR VALUES FROM (20000) TO (99999);
    INSERT INTO events SELECT generate_series(1, 50000);
    CREATE TABLE documents AS SELECT string_agg(md5(g::text), '') AS body FROM generate_series(1, 5000) g`);
  const [{ bytes }] = await database.query(`SELECT sum(pg_relation_size(oid))::int AS bytes FROM pg_class
    WHERE relkind = 'i' AND oid >= 16384`);
  const { id } = await leafwatch.addServer("Shop", database.connection);
  await page.goto(`/servers/${id}?sort=size`);
  await expect(rows(page, "Indexes")).toContainText([
    /events_pkey2 partitions/,
    /pg_toast_\d+_indexTOAST of public.documents/,
  ]);
  await expect(rows(page, "Indexes")).toHaveCount(2);
  await expect(region(page, "Key figures")).toContainText(`Index size${formatBytes(bytes)}`);
  await expect(region(page, "Key figures")).toContainText("Indexes31 on TOAST tables");
  await expect(region(page, "Indexes")).toContainText("3 indexes, in 2 rows");

  await openIndex(page, "events_pkey");
  await expect(region(page, "Key figures")).toContainText("Rolled up from 2 partitions");
  const path = new URL(page.url()).pathname;
  await page.getByRole("link", { name: "public.events" }).click();
  await expect(rows(page, "Partitions")).toContainText([/public.events_/, /public.events_/]);
  await rows(page, "Partitions").getByRole("link", { name: "public.events_a" }).click();
  await expect(page.getByText("A partition of public.events")).toBeVisible();

  // 0.1.0 listed the partitions on the index's own page.
  await page.goto(`${path}#partitions`);
  await expect(region(page, "Partitions")).toBeInViewport();
  await page.goto(`${path}?sort=name&order=desc`);
  await expect(rows(page, "Partitions")).toHaveText([/events_b_pkey/, /events_a_pkey/]);
  await audit(page, "partitioned index");
  await page.getByRole("link", { name: "events_a_pkey" }).click();
  await expect(page.getByRole("heading", { level: 1 })).toHaveText("events_a_pkey");
  await page
    .getByRole("navigation", { name: "Breadcrumb" })
    .getByRole("link", { name: "events_pkey" })
    .click();

  await database.query("DROP TABLE events_a");
  await button(page, "Exact scan").click();
  await expect(region(page, "Key figures")).toContainText("Rolled up from 1 partition");
  await openIndexTab(page, "Partitions");
  await expect(rows(page, "Partitions")).toHaveText([/events_b_pkey/]);
  await page.getByRole("radio", { name: "Dropped" }).click();
  await page.getByRole("link", { name: "events_a_pkey" }).click();
  await expect(page.getByText("These are its last figures")).toBeVisible();
  await expect(region(page, "Leaf density").locator(".recharts-wrapper circle")).toBeVisible();
  await openIndexTab(page, "History");
  await expect(rows(page, "Events")).toContainText(["Dropped"]);
});
