import { fileURLToPath } from "node:url";
import { expect, test } from "./fixtures.ts";
import { button, field, openIndex, region, rows } from "./screen.ts";

const AWKWARD = fileURLToPath(new URL("../test/fixtures/awkward-database.sql", import.meta.url));

test("awkward names stay text, and every kind of index has a page", async ({ page, leafwatch, database }) => {
  await database.psql(AWKWARD, { stopOnError: false });
  const name = "<img src=x onerror=alert(1)> & co";
  const { id } = await leafwatch.addServer(name, database.connection);
  await page.goto(`/servers/${id}`);
  await expect(page).toHaveTitle(`${name} · Leafwatch`);
  await expect(region(page, "Snapshots")).toContainText("Succeeded");
  await expect(rows(page, "Indexes").filter({ hasText: "never_used_pkey" })).toBeHidden();
  await page.getByRole("link", { name: "Show empty indexes" }).click();
  await expect(rows(page, "Indexes").filter({ hasText: "never_used_pkey" })).toContainText("empty");
  await expect(rows(page, "Indexes").filter({ hasText: "people_email" })).toContainText(
    "so it is not scanned",
  );

  const verdicts = {
    "=SUM(A1) <b>x</b>/y": /(A rebuild|Bloat is) .*Leaf density is/,
    "by size; 100% é": /(A rebuild|Bloat is) .*Leaf density is/,
    never_used_pkey: /is empty/,
    people_email: /Invalid.*DROP INDEX/,
    shapes_hash: /(A rebuild|[Bb]loat is) .* usable space is free\. A fresh build/,
    shapes_gin: /(A rebuild|[Bb]loat is) .*pending list is empty/,
    shapes_brin: /BRIN index takes .* usable space is free/,
  };
  for (const [index, verdict] of Object.entries(verdicts)) {
    await page.getByRole("searchbox").fill(index);
    await expect(region(page, "Indexes")).toContainText("1 matching index");
    await openIndex(page, index);
    await expect(region(page, "Verdict")).toContainText(verdict);
    await expect(region(page, "Definition")).toContainText(index);
    await expect(page.locator("main b, main img")).toHaveCount(0);
    await expect(page.getByRole("main")).not.toContainText(/NaN|undefined|null/);
    await page.getByRole("link", { name }).click();
  }

  await page.getByRole("searchbox").pressSequentially("100% é");
  await expect(rows(page, "Indexes")).toHaveText([/by size; 100% é.*Sales\.EU\.Order "Lines" 2025/]);

  await database.query('DROP INDEX "Sales.EU"."by size; 100% é"');
  await button(page, "Snapshot now").click();
  await expect(region(page, "Indexes")).toContainText("Nothing matches");
  await page.getByRole("radio", { name: "Dropped" }).click();
  await openIndex(page, "by size; 100% é");
  await expect(region(page, "Verdict")).toContainText("has been dropped");
});

test("sorting and paging live in the URL, and bad parameters fall back", { tag: "@long" }, async ({
  page,
  leafwatch,
  database,
}) => {
  const indexes = Array.from({ length: 60 }, (_, number) => `CREATE INDEX i${100 + number} ON t (k)`);
  await database.query(`CREATE TABLE t (k int); ${indexes.join(";")}`);
  const { id } = await leafwatch.addServer("Many", database.connection);
  await page.goto(`/servers/${id}?sort=luck&order=up&page=-1&state=x&search=%00`);
  await expect(region(page, "Snapshots")).toContainText("60 indexes measured");
  // All but the oldest are duplicates, but so small that their findings are trivial.
  await expect(region(page, "Verdict")).toContainText("Only trivial findings are open.");
  await expect(region(page, "Indexes")).toContainText(/0 of 60 indexes.*60 empty indexes are hidden/);
  await field(page, "Finding").selectOption("duplicate");
  await expect(region(page, "Indexes")).toContainText(/59 matching indexes.*1–15 of 59/);
  await field(page, "Finding").selectOption({ index: 0 });
  await page.getByRole("link", { name: "Show empty indexes" }).click();
  await expect(rows(page, "Indexes")).toHaveCount(15);
  await expect(rows(page, "Indexes").first()).toContainText(/0not seen/);
  await expect(region(page, "Indexes")).toContainText(/60 empty indexes are included.*1–15 of 60/);

  await page.getByRole("link", { name: "Index", exact: true }).click();
  await expect(page).toHaveURL(/\?empty=show&sort=name&order=asc$/);
  await page.getByRole("link", { name: "Next" }).click();
  await expect(page).toHaveURL(/offset=15/);
  await page.reload();
  await expect(rows(page, "Indexes").first()).toContainText("i115");

  // 0.1.0 had pages of 50 rows.
  await page.goto(`/servers/${id}?sort=name&order=asc&page=2`);
  await expect(rows(page, "Indexes").first()).toContainText("i150");

  await page.goto(`/servers/${id}?page=999`);
  await expect(page.getByRole("navigation", { name: "Pages" })).toContainText("46–60 of 60");
  await page.goto(`/servers/${id}?order=asc&empty=show`);
  await expect(page.getByRole("columnheader", { name: "Bloat" })).toHaveAttribute("aria-sort", "ascending");
  await page.goto(`/servers/${id}#thresholds`);
  await expect(region(page, "Thresholds")).toBeInViewport();

  await page.goto(`/servers/${id}?empty=show`);
  await rows(page, "Indexes").getByRole("link", { name: "public.t" }).first().click();
  await expect(region(page, "Verdict")).toContainText(/is about i1\d\d\. It is a duplicate of i100\./);
  await expect(region(page, "Key figures")).toContainText(/472\skB by dropping/);
  expect(await page.evaluate(() => document.documentElement.scrollHeight)).toBeLessThan(2000);
});
