import { audit } from "./audit.ts";
import { expect, ORDERS, test } from "./fixtures.ts";
import { openIndexTab, openServerTab, region, rows } from "./screen.ts";

test("a node that is added twice names the server that watches it, and a restored table breaks its history", {
  tag: "@long",
}, async ({ page, leafwatch, database }) => {
  await database.query(ORDERS);
  const shop = await leafwatch.addServer("Shop", database.connection);
  await leafwatch.snapshot(shop.id);
  const again = await leafwatch.addServer("Again", { ...database.connection, host: "localhost" });
  await leafwatch.snapshot(again.id);

  await page.goto("/");
  await expect(rows(page, "Servers").filter({ hasText: "Again" })).toContainText("added twice");
  await expect(region(page, "Key figures")).toContainText("Indexes1Servers2");
  await page.getByRole("link", { name: "Again", exact: true }).first().click();
  await expect(region(page, "Verdict")).toContainText("watched through another server");
  await openServerTab(page, "Databases");
  await expect(region(page, "Databases")).toContainText("Through Shop");
  await audit(page, "a node that was added twice");

  await database.query(`DROP TABLE orders; ${ORDERS}`);
  await leafwatch.snapshot(shop.id);
  await openServerTab(page, "Indexes");
  await page.getByRole("link", { name: "Shop", exact: true }).first().click();
  await page.getByRole("link", { name: "orders_pkey", exact: true }).first().click();
  await openIndexTab(page, "History");
  await expect(rows(page, "Events")).toContainText([
    /History break. Its table was dropped and created again/,
  ]);
});
