import type { Page } from "@playwright/test";
import type { MeasuredLayout } from "../server/catalog/model/figures.ts";
import type { WatchedIndex } from "../server/indexes/model.ts";
import { formatBytes, formatCount } from "../server/platform/format/quantities.ts";
import type { Run } from "../server/runs/model.ts";
import { audit } from "./audit.ts";
import { expect, test } from "./fixtures.ts";
import {
  button,
  drawnSegments,
  field,
  openIndex,
  openIndexTab,
  openServerTab,
  region,
  rows,
} from "./screen.ts";

// Wide keys make an index that is large enough to be sampled. Its first third is vacuumed away.
const QUEUE = `
  CREATE TABLE queue AS SELECT g AS id, lpad(g::text, 450, '0') COLLATE "C" AS token FROM generate_series(1, 90000) g;
  CREATE INDEX queue_token ON queue (token);
  DELETE FROM queue WHERE id <= 30000`;

async function saveForm(page: Page, serverId: number, fill: () => Promise<void>) {
  await page.goto(`/servers/${serverId}/edit`);
  await button(page, "Change the budget").click();
  await fill();
  await button(page, "Save changes").click();
  await expect(region(page, "Snapshots")).toContainText("Snapshot now");
}

test("a large index is sampled, scanned exactly on request, and shrinks as predicted", {
  tag: "@long",
}, async ({ page, leafwatch, database, expectedErrors }) => {
  await database.query(QUEUE);
  await database.query("VACUUM queue");
  // 18% dead tuples: far enough under the threshold of 25% that no sample raises `dead-entries` instead of `bloat`.
  await database.query("DELETE FROM queue WHERE id <= 31000 OR id % 6 = 0");
  const { id } = await leafwatch.addServer("Shop", database.connection);
  await page.goto(`/servers/${id}`);
  await expect(region(page, "Verdict")).toContainText(
    /Start with queue_token\. .*index is bloat.*2 warnings/,
  );
  await expect(rows(page, "Indexes").filter({ hasText: "queue_token" })).toContainText(
    /MB \(\d+%\) ± .*% sample/,
  );
  await openIndex(page, "queue_token");
  const path = new URL(page.url()).pathname;
  const latest = async () => (await leafwatch.call<WatchedIndex>("GET", path)).latest;
  const figures = region(page, "Key figures");

  await test.step("a sample shows its size, its margins and the parts of the bloat", async () => {
    const sampled = await latest();
    await expect(figures).toContainText(`sampled, ${formatCount(sampled.scannedPages)} of`);
    await expect(figures).toContainText(
      new RegExp(
        `${formatBytes(sampled.sizeBytes - sampled.rebuiltBytes)} ?± ${formatBytes(sampled.rebuiltMarginBytes)}`,
      ),
    );
    await openIndexTab(page, "Details");
    await expect(region(page, "Cost of measuring")).toContainText("streaming reads");
    await audit(page, "index details");
    await openIndexTab(page, "Pages");
    await expect(region(page, "Where the space goes")).toContainText(
      /Dead tuples[\d.]+ MB 1\d%.*Free pages[\d.]+ MB 3\d%/,
    );
    await expect(region(page, "Leaf chain")).toContainText(
      /Start of the key order\d+ leaf pagesEnd of the key ordernone/,
    );
    await expect(region(page, "Leaf pages by density")).toContainText("fillfactor 90");
    await audit(page, "index pages");
  });

  await test.step("the page map answers the keyboard and the pointer", async () => {
    const map = region(page, "Page map");
    await map.getByRole("slider").focus();
    await page.keyboard.press("ArrowDown");
    await expect(map.getByRole("slider")).toHaveAttribute(
      "aria-valuetext",
      /: \d+ free pages \(\d+ of 32 pages read/,
    );
    await map.locator("[data-cell]").nth(150).hover();
    await expect(map).toContainText(/Blocks 4,800 to 4,831: \d+ leaf pages, \d\d\.\d% full/);
  });

  await test.step("a speed limit makes an exact scan slow enough to cancel", async () => {
    expectedErrors.push(/status of 400/);
    await saveForm(page, id, async () => {
      await field(page, "Speed limit, in MB/s").fill("fast");
      await button(page, "Save changes").click();
      await expect(field(page, "Speed limit, in MB/s")).toHaveAccessibleDescription(/Give a number/);
      await field(page, "Speed limit, in MB/s").fill("0.5");
    });
    await page.goto(path);
    await button(page, "Exact scan").click();
    await expect(figures).toContainText(/Reading public\.queue_token \([1-9]\d?%\)/);
    await button(figures, "Cancel").click();
    await expect(figures).toContainText(/sampled.*The scan was cancelled/);
  });

  await test.step("an exact scan joins the sample's line, inside a band", async () => {
    await saveForm(page, id, () => field(page, "Limit the speed of scans").uncheck());
    await openServerTab(page, "Runs");
    await expect(rows(page, "Runs").first()).toContainText(/Cancelled.*Exact scan of one index/);
    await page.goto(path);
    await button(page, "Exact scan").click();
    await expect(figures).toContainText("Source: exact scan");
    expect(await drawnSegments(region(page, "Leaf density"))).toMatchObject([{ length: 2 }]);
    await openIndexTab(page, "History");
    await expect(region(page, "Size").locator(".margin-second path")).toBeVisible();
    const { layouts } = await leafwatch.call<{ layouts: MeasuredLayout[] }>("GET", `${path}/layouts`);
    const layout = layouts.at(-1);
    expect(layout.source).toBe("exact");
  });

  await test.step("after REINDEX the size is the predicted one", async () => {
    const predicted = await latest();
    await database.query("REINDEX INDEX queue_token");
    await saveForm(page, id, () => field(page, "Check for dead tuples").uncheck());
    await openServerTab(page, "Runs");
    await button(page, "Exact snapshot").click();
    await expect(rows(page, "Runs").first()).toContainText(/Succeeded.*Exact snapshot/);
    await openServerTab(page, "Indexes");
    await openIndex(page, "queue_token");
    await openIndexTab(page, "Pages");
    await expect(region(page, "Where the space goes")).toContainText("Dead tuplesnot checked");
    const errorBytes = Math.abs((await latest()).sizeBytes - predicted.rebuiltBytes);
    expect(errorBytes).toBeLessThan(0.02 * predicted.sizeBytes);
  });

  await test.step("a snapshot needs no body, and refuses a wrong one", async () => {
    const bare = await page.request.post(`/api/v1/servers/${id}/snapshots`);
    expect([bare.status(), ((await bare.json()) as Run).exact]).toEqual([202, false]);
    const wrong = await page.request.post(`/api/v1${path}/snapshots`, { data: { exact: "yes" } });
    expect(wrong.status()).toBe(400);
  });
});
