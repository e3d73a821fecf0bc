import { audit } from "./audit.ts";
import { expect, ORDERS, test } from "./fixtures.ts";
import { button, field, openServerTab, region, rows } from "./screen.ts";

test("a server is edited, paused, resumed and removed", async ({
  page,
  leafwatch,
  database,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 4\d\d/);
  await database.query(ORDERS);
  const { id } = await leafwatch.addServer("Shop", database.connection);
  const response = await page.goto(`/servers/${id}/edit`);
  expect(await response?.text()).not.toContain(database.connection.password);

  await field(page, "Host").fill("localhost");
  await button(page, "Save changes").click();
  await expect(field(page, "Password")).toHaveAttribute("aria-invalid", "true");

  await field(page, "Host").fill(database.connection.host);
  await button(page, "Test connection").click();
  await expect(page.getByRole("list", { name: "Checks" })).toContainText("Connected to database");
  await field(page, "Name").fill("Shop EU");
  await field(page, "Every").fill("6");
  await button(page, "Save changes").click();
  await expect(page).toHaveTitle("Shop EU · Leafwatch");
  await expect(region(page, "Snapshots")).toContainText("every 6 hours, next in");

  await openServerTab(page, "Settings");
  await button(page, "Pause").click();
  await expect(page.getByText("This server is paused")).toBeVisible();
  await button(page, "Resume").click();
  await expect(page.getByText("Up to date")).toBeVisible();

  await button(page, "Remove").click();
  await expect(page.getByRole("alertdialog")).toContainText("Its history goes too");
  await button(page, "Keep it").click();
  await button(page, "Remove").click();
  await button(page, "Remove server and history").click();
  await expect(button(page, "Start the demo")).toBeVisible();

  for (const path of [
    `/servers/${id}`,
    `/servers/${id}/edit`,
    "/servers/2147483648",
    "/indexes/0",
    "/indexes/1e0",
    "/tables/999999",
  ]) {
    expect((await page.goto(path))?.status(), path).toBe(404);
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("Not found");
  }
});

test("a failing server comes first in the fleet, with its cause and fix", { tag: "@long" }, async ({
  page,
  leafwatch,
  database,
}) => {
  await leafwatch.addServer("Archive", database.connection);
  await leafwatch.addServer("Warehouse", { ...database.connection, database: "missing" });
  await page.goto("/");
  await expect(region(page, "Verdict")).toContainText("not everything could be checked");
  await expect(rows(page, "Servers")).toContainText([
    /Warehouse.*no database "missing".*Failing/,
    /Archive.*Up to date/,
  ]);

  await rows(page, "Servers").getByRole("link", { name: "Warehouse" }).click();
  await expect(region(page, "Verdict")).toContainText("has not been able to measure");
  await openServerTab(page, "Runs");
  await expect(rows(page, "Runs")).toContainText(/Failed.*letter case matters/);
  await audit(page, "server runs");
});
