import type { Locator } from "@playwright/test";
import type { WatchedIndex } from "../server/indexes/model.ts";
import type { Page } from "../server/platform/model/paging.ts";
import { audit } from "./audit.ts";
import { expect, test } from "./fixtures.ts";
import { button, openServerTab, region, rows } from "./screen.ts";

test("the demo leads to its corrupt and bloated indexes and a fix in three clicks, decays, and can be removed", async ({
  page,
  leafwatch,
}) => {
  let clickCount = 0;
  async function click(target: Locator) {
    clickCount += 1;
    await target.click();
  }
  const worst = rows(page, "Worst findings");

  await page.goto("/");
  await click(button(page, "Start the demo"));
  await expect(button(page, "Start the demo")).toHaveAttribute("aria-disabled", "true");
  await expect(region(page, "Verdict")).toContainText("Start with gift_cards_code_key on Demo", {
    timeout: 120_000,
  });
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
  await expect.poll(density, { timeout: 60_000 }).toBeLessThan((await density()) - 0.3);

  await page.getByRole("link", { name: "Streaming on Demo" }).click();
  await expect(region(page, "Verdict")).toContainText(
    /^Reading these \d+ indexes .* with streaming and .* without: .*, with [89]\d% fewer read calls/,
  );
  await expect(page.getByText(/^A local PostgreSQL 18/)).toBeVisible();
  await openServerTab(page, "Settings");
  await button(page, "Remove").click();
  await button(page, "Remove server and history").click();
  await expect(button(page, "Start the demo")).toBeEnabled();
});
