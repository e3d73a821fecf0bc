import { expect, ORDERS, test } from "./fixtures.ts";
import { button, openServerTab, region, rows } from "./screen.ts";

test("a snapshot on request finds new indexes, shows progress, and can be cancelled", {
  tag: "@long",
}, async ({ page, leafwatch, database }) => {
  await database.query(ORDERS);
  const { id } = await leafwatch.addServer("Shop", database.connection, { budget: { maxAgeHours: 0 } });
  await page.goto(`/servers/${id}`);
  const snapshots = region(page, "Snapshots");
  await expect(snapshots).toContainText("1 index measured");

  for (let count = 0; count < 9; count += 1) await database.query("CREATE INDEX ON orders (id)");
  await button(page, "Snapshot now").click();
  await expect(snapshots).toContainText("10 indexes measured");
  await expect(rows(page, "Indexes")).toHaveCount(10);

  await openServerTab(page, "Runs");
  // Each index now waits out the lock time-out, which makes the run long enough to watch.
  const locker = await database.connect();
  await locker.query("BEGIN; LOCK orders");
  await button(page, "Snapshot now").click();
  await expect(snapshots.getByRole("progressbar")).toBeVisible();
  await expect(snapshots).toContainText(/\d of 10 done/);
  await button(snapshots, "Cancel").click();
  await expect(rows(page, "Runs").first()).toContainText("Cancelled");
  await expect(snapshots.getByRole("progressbar")).toBeHidden();
  await locker.end();
});
