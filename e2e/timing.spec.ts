import { formatDuration, formatRatio } from "../server/platform/format/quantities.ts";
import type { Timings } from "../server/timings/model.ts";
import { audit } from "./audit.ts";
import { expect, ORDERS, test } from "./fixtures.ts";
import { button, openIndex, openIndexTab, region, rows } from "./screen.ts";

test("an index is timed on request, in both orders, with its cache state", async ({
  page,
  leafwatch,
  database,
}) => {
  await database.query(ORDERS);
  const { id } = await leafwatch.addServer("Shop", database.connection);
  await page.goto(`/servers/${id}`);
  await openIndex(page, "orders_pkey");
  // One measurement makes no line, so it must be a dot.
  await expect(region(page, "Leaf density").locator(".recharts-wrapper circle")).toBeVisible();
  await openIndexTab(page, "Streaming");
  const card = region(page, "Streaming on and off");
  await expect(card).toContainText("No timings in this range");

  // The run takes a moment, so the page hears no more of it until its progress has been seen.
  await page.route("**/api/v1/runs/*", (route) => progressSeen.then(() => route.continue()), { times: 1 });
  const progressSeen = expect(card.getByRole("progressbar")).toBeVisible();
  await button(card, "Time it now").click();
  await progressSeen;
  await expect(card.getByRole("progressbar")).toBeHidden();

  const { pairs, summary } = await leafwatch.call<Timings>(
    "GET",
    new URL(page.url()).pathname.replace("streaming", "timings"),
  );
  if (!summary?.ratio) throw new Error("The run gave no ratio.");
  await expect(card).toContainText(`Speed-up${formatRatio(summary.ratio)}`);
  await expect(card).toContainText(
    `${formatRatio(summary.spread.low)} to ${formatRatio(summary.spread.high)}`,
  );
  await expect(card).toContainText(/shared buffers · OS cache unknown/);

  const bars = card.locator(".recharts-bar-rectangle");
  await expect(bars).toHaveCount(2 * pairs.length);
  await bars.first().hover();
  await expect(card.getByRole("tooltip").getByRole("definition")).toHaveText(
    [pairs[0]?.on, pairs[0]?.off].map((scan) => formatDuration(scan?.durationMs ?? null)),
  );

  await button(card, "Pairs as a table").click();
  for (const order of ["on, then off", "off, then on"]) {
    await expect(rows(page, "Timing pairs").filter({ hasText: order })).toHaveCount(pairs.length / 2);
  }

  await card.getByRole("link", { name: "Streaming for the whole server" }).click();
  await expect(region(page, "Verdict")).toContainText("the indexes are all in shared buffers");
  const row = rows(page, "Timed indexes").filter({ hasText: "orders_pkey" });
  await expect(row).toContainText(`On ${formatDuration(summary.onMs)} Off ${formatDuration(summary.offMs)}`);
  await button(page, "Time the largest indexes").click();
  await expect(region(page, "Timing")).toContainText(/Succeeded.*timed/);
  await expect(region(page, "Speed-up over time").locator(".recharts-wrapper")).toBeVisible();
  await audit(page, "a server's streaming");
  await row.getByRole("link").click();
  await expect(card).toContainText("Reading this index takes");
});

test("a probe shows what decay costs a query, and that a rebuild ends it", { tag: "@long" }, async ({
  page,
  leafwatch,
  database,
}) => {
  await database.query(`${ORDERS}; DELETE FROM orders WHERE id % 4 > 0`);
  const { id } = await leafwatch.addServer("Shop", database.connection);
  await page.goto(`/servers/${id}`);
  await openIndex(page, "orders_pkey");
  await openIndexTab(page, "Streaming");
  const card = region(page, "What decay costs a query");
  await expect(card).toContainText("Not probed yet");

  await button(card, "Probe it now").click();
  await expect(card).toContainText("reads 4.0× as many leaf pages as it would after a rebuild");
  // 274 leaves hold the 25,000 live entries.
  await expect(card).toContainText("Leaf pages per 1,000 live entries11.0 now, 2.7 after a rebuild");
  await expect(card).toContainText("in 16 key ranges; 75% dead");

  await database.query("REINDEX INDEX orders_pkey");
  await button(card, "Probe it now").click();
  await expect(card).toContainText("few leaf pages or none");
  await expect(rows(page, "Earlier probes")).toContainText("11.0");
  await audit(page, "a probed index");
});
