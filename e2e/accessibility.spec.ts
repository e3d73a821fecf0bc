import { audit } from "./audit.ts";
import { expect, ORDERS, test } from "./fixtures.ts";
import { button, field, openIndex, openIndexTab, region } from "./screen.ts";

test("every page passes axe in light and dark, and fits a phone", async ({
  page,
  leafwatch,
  database,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 4\d\d/);
  await page.goto("/");
  await audit(page, "empty fleet");

  await page.getByRole("link", { name: "Add a server" }).click();
  await field(page, "TLS mode").selectOption("verify-full");
  await field(page, "Time indexes on a schedule").check();
  await button(page, "Add server").click();
  await expect(field(page, "Name")).toBeFocused();
  await audit(page, "form with errors");

  await database.query(ORDERS);
  await leafwatch.addServer("Shop", database.connection);
  const broken = await leafwatch.addServer("Broken", { ...database.connection, database: "missing" });
  await page.goto(`/servers/${broken.id}`);
  await expect(page.getByText("The last snapshot failed")).toBeVisible();
  await audit(page, "failing server");

  await page.goto("/");
  await audit(page, "fleet");

  await page.getByRole("link", { name: "Shop", exact: true }).click();
  await button(page, "Test connection").click();
  await expect(region(page, "Connection test")).toBeVisible();
  await audit(page, "server");

  await openIndex(page, "orders_pkey");
  await button(region(page, "Leaf density"), "Values as a table").click();
  await audit(page, "index");
  await openIndexTab(page, "Streaming");
  await button(page, "Time it now").click();
  await button(page, "Pairs as a table").click();
  await audit(page, "index streaming");

  await page.goto(`/servers/${broken.id}/edit`);
  await audit(page, "edit form");
  await page.goto("/nowhere");
  await audit(page, "not found");
});

test("the theme follows the system until the keyboard chooses one, which lasts", async ({ page }) => {
  const [dark, light] = ["rgb(12, 13, 16)", "rgb(249, 249, 250)"];
  await page.emulateMedia({ colorScheme: "dark" });
  await page.goto("/");
  await expect(page.locator("body")).toHaveCSS("background-color", dark);

  await page.getByRole("radio", { name: "System theme" }).click();
  await page.keyboard.press("ArrowRight", { delay: 100 });
  await expect(page.locator("body")).toHaveCSS("background-color", light);
  await page.reload();
  await expect(page.locator("body")).toHaveCSS("background-color", light);
});
