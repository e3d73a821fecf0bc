import type { Page } from "@playwright/test";
import type { Maintenance } from "../server/maintenance/model/settings.ts";
import { formatBytes } from "../server/platform/format/quantities.ts";
import { DAY_MS, HOUR_MS } from "../server/platform/model/time.ts";
import type { TestDatabase } from "../test/postgres.ts";
import { audit } from "./audit.ts";
import { expect, monitorOf, ORDERS, test } from "./fixtures.ts";
import { button, field, openIndex, openIndexTab, region, rows } from "./screen.ts";

const link = (page: Page, name: string) => page.getByRole("link", { name, exact: true });
const section = (page: Page, name: string) =>
  page.getByRole("navigation", { name: "Main" }).getByRole("link", { name });

async function thinOut(database: TestDatabase, table: string) {
  await database.query(`DELETE FROM ${table} WHERE id % 5 <> 0`);
  await database.query(`VACUUM ANALYZE ${table}`);
}

async function sizeOf(database: TestDatabase, index: string) {
  const [{ bytes }] = await database.query("SELECT pg_relation_size($1)::int AS bytes", [index]);
  return bytes;
}

async function save(page: Page) {
  await button(page, "Save settings").click();
  await expect(page.getByText("Saved.", { exact: true })).toBeVisible();
}

test("a finding leads through a preview and enabling to a rebuild that proves its gain", async ({
  page,
  leafwatch,
  database,
}) => {
  await database.query(`
    CREATE TABLE orders AS SELECT g AS id, lpad(g::text, 200, '0') COLLATE "C" AS token FROM generate_series(1, 80000) g;
    CREATE INDEX orders_token ON orders (token)`);
  await thinOut(database, "orders");
  const sizeBefore = await sizeOf(database, "orders_token");
  const { id } = await leafwatch.addServer("Shop", await monitorOf(database));
  await leafwatch.snapshot(id);
  const verdict = region(page, "Verdict");

  await test.step("the preview follows a click, and refuses while maintenance is off", async () => {
    await page.goto("/");
    await verdict.getByRole("link", { name: "orders_token" }).click();
    await link(page, "Preview the rebuild").click();
    await expect(verdict).toContainText(/A rebuild would reclaim [\d.]+\sMB.*It cannot start/);
    await expect(region(page, "Statement")).toContainText("REINDEX INDEX CONCURRENTLY public.orders_token;");
    await expect(region(page, "Key figures")).toContainText("Expected durationunknown");
    await expect(region(page, "Checks").getByRole("listitem").first()).toContainText("EnabledFailed");
    await expect(button(page, "Start the rebuild")).toBeDisabled();
    await audit(page, "refused preview");

    await page.reload();
    await expect(button(page, "Run the preview")).toBeEnabled();
    await expect(page.getByText("It changes nothing.")).toBeVisible();
    await button(page, "Run the preview").click();
    await link(page, "Open the maintenance settings").click();
  });

  await test.step("a separate login keeps its password unseen through later saves", async () => {
    await field(page, "Allow maintenance on this server").check();
    await field(page, "Use a separate login").check();
    await field(page, "User").fill(database.connection.user);
    await field(page, "Password").fill("wrong");
    await save(page);
    await link(page, "Back to the preview").click();
    await link(page, "See the maintenance login").click();
    await field(page, "Password").fill(database.connection.password);
    await save(page);
    await page.reload();
    expect(await page.content()).not.toContain(database.connection.password);
    await field(page, "Disk that must stay free, amount").fill("1.5");
    await save(page);
    expect(await leafwatch.call<Maintenance>("GET", `/servers/${id}/maintenance`)).toMatchObject({
      login: { hasPassword: true },
      limits: { minFreeBytes: 1.5 * 2 ** 20 },
    });
    await link(page, "Back to the preview").click();
  });

  await test.step("a stop time must be previewed before it starts", async () => {
    await expect(button(page, "Start the rebuild")).toBeEnabled();
    await field(page, "Stop at").fill(new Date(Date.now() + 2 * DAY_MS).toISOString().slice(0, 16));
    await expect(button(page, "Start the rebuild")).toBeDisabled();
    await button(page, "Preview again").click();
    await expect(region(page, "Checks")).toContainText(/Stop timeWarning.*how long this takes is unknown/);
    await button(page, "Start the rebuild").click();
  });

  await test.step("the proof and the fleet's total are what the server says", async () => {
    await expect(verdict).toContainText("The rebuild reclaimed");
    const sizeAfter = await sizeOf(database, "orders_token");
    const gain = formatBytes(sizeBefore - sizeAfter);
    await expect(region(page, "Key figures")).toContainText(`Reclaimed${gain}`);
    await expect(rows(page, "Before and after")).toContainText([
      new RegExp(`Size${formatBytes(sizeBefore)}.*${formatBytes(sizeAfter)}`),
      /Leaf density[12]\d\.\d%[89]\d\.\d%/,
      "Fragmentation",
      /leaf pages per 1,000 entries1\d\d/,
      "jumps per 1,000 entries",
    ]);
    await expect(region(page, "Audit log")).toContainText(/REINDEX INDEX CONCURRENTLY.*Succeeded/);
    await expect(section(page, "Rebuilds")).toHaveAttribute("aria-current", "true");
    await audit(page, "finished rebuild");

    await link(page, "public.orders_token").click();
    await openIndexTab(page, "History");
    await expect(rows(page, "Operations")).toContainText([gain]);
    await section(page, "Fleet").click();
    await expect(region(page, "Key figures")).toContainText(`Reclaimed so far${gain}By 1 rebuild`);
  });
});

test("a rebuild names the transaction that it waits for, and once cancelled cleans up after it", {
  tag: "@long",
}, async ({ page, leafwatch, database }) => {
  await database.query(ORDERS);
  await thinOut(database, "orders");
  const { id } = await leafwatch.addServer("Shop", database.connection);
  await leafwatch.call("PUT", `/servers/${id}/maintenance`, { enabled: true });
  await page.goto(`/servers/${id}`);
  await openIndex(page, "orders_pkey");
  const indexUrl = page.url();
  await link(page, "Rebuild…").click();
  await expect(button(page, "Start the rebuild")).toBeEnabled();

  const writer = await database.connect();
  await writer.query("SET application_name = 'checkout'; BEGIN; INSERT INTO orders VALUES (1)");
  const [{ pid }] = (await writer.query("SELECT pg_backend_pid() AS pid")).rows;
  await button(page, "Start the rebuild").click();
  await expect(region(page, "Progress")).toContainText(
    new RegExp(`Step 1 of 1.*Waiting for writers.*session ${pid} \\(.*checkout, idle in transaction`),
  );
  await audit(page, "waiting rebuild");

  for (const url of ["/", `/servers/${id}`, indexUrl]) {
    await page.goto(url);
    await expect(region(page, "Unfinished")).toContainText("is running on Shop");
  }
  await link(page, "Rebuild of orders_pkey").click();
  await button(page, "Cancel").click();
  await expect(region(page, "Clean-up")).toContainText(
    new RegExp(`Clean-up pending.*session ${pid}.*DROP INDEX CONCURRENTLY public.orders_pkey_ccnew;`),
  );

  await section(page, "Rebuilds").click();
  await field(page, "Status").selectOption("Unfinished");
  await expect(page).toHaveURL(/status=unfinished/);
  await expect(rows(page, "Operations")).toContainText([/Cancelled.*clean-up pending/]);
  await expect(region(page, "Unfinished")).toContainText("Clean-up pending on Shop");
  await audit(page, "list with a pending clean-up");

  await writer.query("COMMIT");
  await writer.end();
  await expect(page.getByText("Nothing matches these filters")).toBeVisible({ timeout: 60_000 });
  await expect(region(page, "Unfinished")).toBeHidden();
  expect(
    await database.query(
      "SELECT indexrelid::regclass::text, indisvalid FROM pg_index WHERE indrelid = 'orders'::regclass",
    ),
  ).toEqual([{ indexrelid: "orders_pkey", indisvalid: true }]);
});

test("a policy's dry run only reports, and the pause lets nothing start", { tag: "@long" }, async ({
  page,
  leafwatch,
  database,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 400/);
  await database.query(`${ORDERS}; CREATE INDEX orders_kept ON orders ((-id))`);
  await thinOut(database, "orders");
  const sizeBefore = await sizeOf(database, "orders_pkey");
  const { id } = await leafwatch.addServer("Shop", database.connection);
  await leafwatch.snapshot(id);
  const clock = (hours: number) => new Date(Date.now() + hours * HOUR_MS).toISOString().slice(11, 16);

  await page.goto("/operations");
  await button(page, "Pause all maintenance").click();
  await expect(page.getByText("All maintenance is paused")).toBeVisible();

  for (const url of ["/", `/servers/${id}`]) {
    await page.goto(url);
    await expect(page.getByText("All maintenance is paused")).toBeVisible();
  }
  await link(page, "Maintenance").click();
  await field(page, "Allow maintenance on this server").check();
  await field(page, "Rebuild automatically").check();
  await expect(field(page, "Dry run")).toBeChecked();
  await expect(page.getByText("This policy may need a size limit")).toBeVisible();
  await expect(page.getByLabel("Include unique indexes")).not.toBeChecked();
  await page.getByLabel("Include unique indexes").check();
  await field(page, "Window opens").fill(clock(-1));
  await field(page, "Window closes").fill(clock(1));
  await field(page, "Never rebuild").fill("*_kept");
  await field(page, "Minimum bloat").fill("some");
  await button(page, "Save settings").click();
  await expect(field(page, "Minimum bloat")).toBeFocused();
  await expect(field(page, "Minimum bloat")).toHaveAccessibleDescription(/Give a number/);
  await field(page, "Minimum bloat").fill("1");
  await save(page);
  await audit(page, "maintenance settings");
  await expect(link(page, "See the policy's plan")).toHaveAttribute("href", /\/maintenance\/plan$/);
  // Where 0.1.0 had the plan.
  await page.goto(`${new URL(page.url()).pathname}#plan`);
  await expect(region(page, "The policy's plan")).toContainText("paused");
  await expect(rows(page, "Would rebuild next")).toContainText(["orders_pkey"]);
  await expect(rows(page, "Skipped")).toContainText([/orders_kept.*\*_kept/]);
  await audit(page, "policy's plan");

  await link(page, "orders_pkey").click();
  await link(page, "Rebuild…").click();
  await expect(region(page, "Verdict")).toContainText(/cannot start.*paused/);
  await expect(region(page, "Checks").getByRole("listitem").first()).toContainText("Pause switchFailed");
  await expect(button(page, "Start the rebuild")).toBeDisabled();

  await link(page, "Resume it under Rebuilds").click();
  await expect(region(page, "Newest first")).toContainText("0 operations");
  await button(page, "Resume maintenance").click();
  await expect(rows(page, "Operations")).toContainText([/Dry run.*orders_pkey/], { timeout: 60_000 });
  await page.getByRole("link", { name: /^Rebuild #/ }).click();
  await expect(region(page, "Verdict")).toContainText(
    "This was a dry run, so nothing was changed. A rebuild would reclaim",
  );
  expect(await sizeOf(database, "orders_pkey")).toBe(sizeBefore);

  await section(page, "Rebuilds").click();
  await link(page, "Audit log").click();
  await expect(rows(page, "Audit log").filter({ hasText: /Pause|Resume/ })).toHaveCount(2);
  await field(page, "Server").selectOption("Shop");
  await expect(rows(page, "Audit log").filter({ hasText: /Pause|Resume/ })).toHaveCount(0);
  await expect(rows(page, "Audit log").first()).toContainText(/policy.*orders_pkey.*Dry run/);
  await audit(page, "audit log");
});
