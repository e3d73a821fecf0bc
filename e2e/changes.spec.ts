import { formatWallClock } from "../server/platform/format/times.ts";
import { audit } from "./audit.ts";
import { expect, ORDERS, test } from "./fixtures.ts";
import { button, field, region, rows } from "./screen.ts";

test("two dates show what changed between them, and a new source is not decay", { tag: "@long" }, async ({
  page,
  leafwatch,
  bareDatabase: database,
}) => {
  await database.query(`${ORDERS}; CREATE INDEX orders_old ON orders ((-id)); ANALYZE orders`);
  const { id } = await leafwatch.addServer("Shop", database.connection);
  /** Takes a snapshot, and gives a whole second between it and whatever comes next. */
  async function snapshot() {
    await leafwatch.snapshot(id);
    const secondMs = Math.ceil(Date.now() / 1000) * 1000;
    await expect.poll(() => Date.now()).toBeGreaterThan(secondMs);
    return secondMs;
  }
  async function compare(fromMs: number, toMs: number) {
    // A browser drops seconds that are zero.
    const typed = (ms: number) => formatWallClock(ms, "Asia/Kathmandu").replace(" ", "T").replace(/:00$/, "");
    await field(page, "From").fill(typed(fromMs));
    await field(page, "To").fill(typed(toMs));
    await button(page, "Compare").click();
    await expect
      .poll(() => new URL(page.url()).searchParams.get("from"))
      .toBe(new Date(fromMs).toISOString());
  }
  const row = (name: string) => rows(page, "Changes").filter({ hasText: name });

  const sampledMs = await snapshot();
  await database.query(
    "CREATE EXTENSION leafwatch; INSERT INTO orders SELECT generate_series(100001, 110000)",
  );
  const scannedMs = await snapshot();
  await database.query("DROP INDEX orders_old; DELETE FROM orders WHERE id % 2 = 0");
  await database.query("VACUUM orders");
  const thinnedMs = await snapshot();

  await page.goto("/");
  await expect(region(page, "Reclaimable space over time")).toContainText("A step there is not decay");
  await page.getByRole("link", { name: "Changes" }).click();
  await expect(row("orders_pkey")).toContainText("first seen");
  await expect(row("orders_pkey")).not.toContainText("+");

  await compare(scannedMs, thinnedMs);
  await expect(row("orders_pkey")).toContainText(/no change.*\+1\.\d MB.*% → 4\d\.\d%/);
  await expect(row("orders_old")).toContainText(/dropped.*−\d\.\d MB/);
  await audit(page, "changes");

  await compare(sampledMs, thinnedMs);
  await expect(row("orders_pkey")).toContainText(
    /source changed from row sample to exact scan.*not comparednot compared/,
  );

  await compare(thinnedMs, scannedMs);
  await expect(page.getByText("The start must come before the end.")).toBeVisible();
  await page.getByRole("radio", { name: "7 d" }).click();
  await field(page, "Server").selectOption("Shop");
  await expect(page).toHaveURL(`/changes?range=7d&server=${id}`);
  await expect(row("orders_pkey")).toContainText("first seen");

  await page.goto("/changes?from=yesterday");
  await expect(page.getByText("A date is not valid")).toBeVisible();
});
