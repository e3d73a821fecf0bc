import type { Locator, Page as Screen } from "@playwright/test";
import type { DemoStatus } from "../server/demo/model.ts";
import type { Server } from "../server/fleet/model/server.ts";
import type { WatchedIndex } from "../server/indexes/model.ts";
import type { Page } from "../server/platform/model/paging.ts";
import type { StoredStatement } from "../server/workload/model.ts";
import type { StoredProof } from "../server/workload/proof/model.ts";
import type { Product } from "../test/product.ts";
import { audit } from "./audit.ts";
import { expect, test } from "./fixtures.ts";
import { button, comeBackToTab, openServerTab, region, rows } from "./screen.ts";

/** Only the test's own time-out applies: a busy machine may take minutes to load the demo. */
const PATIENTLY = { timeout: 0, intervals: [500] };

/** Waits for the runs that the demo starts with. Its schedules would add one every few seconds, so they are stopped. */
async function settle(leafwatch: Product): Promise<number> {
  const demo = () => leafwatch.call<DemoStatus>("GET", "/demo");
  await expect.poll(async () => (await demo()).state, PATIENTLY).toMatch(/running|failed/);
  const { state, message, serverId } = await demo();
  expect(state, message ?? "").toBe("running");
  const path = `/servers/${serverId}`;
  const schedule = { kind: "interval", seconds: 3600 };
  await leafwatch.call("PATCH", path, { schedule, timingSchedule: null, advisorSchedule: null });
  await expect
    .poll(async () => (await leafwatch.call<Server>("GET", path)).activeRuns, PATIENTLY)
    .toEqual([]);
  return serverId ?? 0;
}

async function followTheAdvice(page: Screen, leafwatch: Product, serverId: number) {
  const path = `/servers/${serverId}`;
  async function afterSnapshot<Item>(list: string): Promise<Item[]> {
    await leafwatch.snapshot(serverId);
    return (await leafwatch.call<Page<Item>>("GET", `${path}/${list}`)).items;
  }
  const slowCalls = async () =>
    (await afterSnapshot<StoredStatement>("statements")).find(({ text }) => text?.includes("FROM shipments"))
      ?.calls ?? 0;
  await expect.poll(slowCalls, PATIENTLY).toBeGreaterThan(20);

  await openServerTab(page, "Advisor");
  await rows(page, "Statements").getByRole("link", { name: "FROM shipments" }).click();
  await expect(page.getByText("ORDER BY shipped_at DESC LIMIT $2")).toBeVisible();
  await expect(region(page, "Blocks per call").locator(".recharts-wrapper")).toBeVisible();
  await audit(page, "a statement");
  await page.goBack();

  await button(page, "Advise now").click();
  const suggestion = page.getByRole("article", { name: "Suggestion: shipments (customer_id" });
  await expect(suggestion).toContainText(/Estimate.*FROM shipments.*CREATE INDEX CONCURRENTLY/s);
  await expect(region(page, "Verdict")).toContainText(/new index.* would save about \d+%/);
  await audit(page, "advisor");
  await suggestion.getByRole("link", { name: "Preview the build" }).click();
  await button(page, "Start the build").click();
  await expect(region(page, "Verdict")).toContainText("The index was built.");

  const verdict = async () => (await afterSnapshot<StoredProof>("proofs"))[0]?.verdict;
  await expect.poll(verdict, { timeout: 120_000, intervals: [2000] }).toBe("improved");
  await comeBackToTab(page);
  await page.getByRole("link", { name: "See its effect" }).click();
  await expect(region(page, "Effect of its last change")).toContainText(
    /Blocks per call[\d,.]+× fewerPredicted: /,
  );
  await audit(page, "an index's statements");

  await page.goto(`${path}/advisor`);
  await expect(rows(page, "Index changes")).toContainText([/shipments_customer_id.*Improved/]);
  await expect(suggestion).toBeHidden();
  await page.goto(`${path}/advisor/statements?sort=calls&page=9`);
  await expect(rows(page, "Statements").first()).toContainText("FROM shipments");
  await audit(page, "statements");
  const all = await afterSnapshot<StoredStatement>("statements?limit=100");
  expect(
    all.filter(({ roles }) => roles.some((role) => role !== "postgres")),
    "Leafwatch's own",
  ).toEqual([]);
}

test("the demo leads to a fix in three clicks, decays, proves a suggested index, and can be removed", async ({
  page,
  leafwatch,
}) => {
  test.slow();
  let clickCount = 0;
  async function click(target: Locator) {
    clickCount += 1;
    await target.click();
  }
  const worst = rows(page, "Worst findings");

  await page.goto("/");
  await click(button(page, "Start the demo"));
  await expect(button(page, "Start the demo")).toHaveAttribute("aria-disabled", "true");
  const serverId = await settle(leafwatch);
  await comeBackToTab(page);
  await expect(region(page, "Verdict")).toContainText("Start with gift_cards_code_key on Demo");
  await expect(worst).toContainText([
    /gift_cards_code_keyCorrupt/,
    /search_cache_key_idxBloat.*\(9\d%\) of this/,
    /search_cacheTable bloat/,
    /page_views_url_idxBloat/,
  ]);
  await click(worst.filter({ hasText: "search_cache_key_idx" }).getByRole("link", { name: "See the fix" }));
  const finding = page.getByRole("article", { name: "Bloat: search_cache_key_idx" });
  await expect(finding).toContainText("Deletes have left the pages partly empty");
  await click(button(finding, "Copy"));
  expect(await page.evaluate(() => navigator.clipboard.readText())).toBe(
    "REINDEX INDEX CONCURRENTLY public.search_cache_key_idx;",
  );
  expect(clickCount).toBeLessThanOrEqual(3);

  await leafwatch.snapshot(serverId);
  await page.getByRole("link", { name: "Fleet" }).click();
  await expect(region(page, "Reclaimable space over time").locator(".recharts-wrapper")).toBeVisible();
  await audit(page, "demo fleet");

  const inArchive = await leafwatch.call<Page<WatchedIndex>>(
    "GET",
    "/indexes?database=archive&search=page_views_url_idx",
  );
  expect(inArchive.items, "measured without the extension").toMatchObject([
    { bestSource: "rows", latest: { source: "rows" } },
  ]);

  const density = async () =>
    (await leafwatch.call<Page<WatchedIndex>>("GET", "/indexes?search=audit_log_resource_idx")).items[0]
      ?.latest?.leafDensityPercent ?? Number.NaN;
  const earlyDensity = await density();

  await page.getByRole("link", { name: "Streaming on Demo" }).click();
  await expect(region(page, "Verdict")).toContainText(
    /^Reading these \d+ indexes .* with streaming and .* without: .*, with [89]\d% fewer read calls/,
  );
  await expect(page.getByText(/^A local PostgreSQL 18/)).toBeVisible();

  await test.step("a slow query leads to a suggestion, to the build and to the measured gain", () =>
    followTheAdvice(page, leafwatch, serverId));
  await expect
    .poll(() => leafwatch.snapshot(serverId).then(density), PATIENTLY)
    .toBeLessThan(earlyDensity - 0.3);

  await openServerTab(page, "Settings");
  await button(page, "Remove").click();
  await button(page, "Remove server and history").click();
  await expect(button(page, "Start the demo")).toBeEnabled();
});
