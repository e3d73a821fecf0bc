import { startServer } from "../test/postgres.ts";
import { loadSample } from "../test/releases/samples.ts";
import { audit } from "./audit.ts";
import { expect, signIn, test } from "./fixtures.ts";
import { button, field, openIndexTab, region, rows } from "./screen.ts";

test("a viewer reads rolled-up history and is offered no change, and an admin shortens it", {
  tag: "@long",
}, async ({ page, own, ownProduct, expectedErrors }) => {
  expectedErrors.push(/status of 400/);
  const store = await loadSample(await own(startServer()));
  const product = await ownProduct(() => store.env);

  await signIn(page, product, "viewer");
  const [{ id }] = await store.query("SELECT id FROM leafwatch.indexes WHERE name = 't_k'");
  await page.goto(`${product.url}/indexes/${id}?range=all`);
  await expect(region(page, "History")).toContainText("Older days are rolled up");
  await expect(button(page, "Exact scan")).toBeHidden();
  await openIndexTab(page, "History");
  await expect(region(page, "Size")).toContainText("Lowest and highest between points");
  await page.goto(`${product.url}/findings?state=all`);
  const bar = region(page, "Selection");
  await field(bar, "Select all").check();
  await expect(button(bar, "Snooze selected")).toBeHidden();
  await button(bar, "Copy SQL").click();
  await expect(page.getByRole("dialog")).toContainText("REINDEX INDEX CONCURRENTLY");
  await page.goto(`${product.url}/settings/storage`);
  await expect(region(page, "Retention")).toContainText("366 days");
  await expect(button(page, "Save")).toBeHidden();

  await signIn(page, product, "admin");
  await page.reload();
  await field(page, "Days to keep every snapshot").fill("1");
  await button(page, "Save and delete").click();
  await expect(page.getByText("Keep snapshots for at least 2 days.")).toBeVisible();
  await audit(page, "storage");
  await field(page, "Days to keep every snapshot").fill("7");
  await button(page, "Save and delete").click();
  await expect(page.getByText("Saved.")).toBeVisible();
  await page.goto(`${product.url}/audit`);
  await expect(rows(page, "Audit log").first()).toContainText(
    /admin@example.com.*retention of snapshots from 366 days to 7 days/,
  );
});
