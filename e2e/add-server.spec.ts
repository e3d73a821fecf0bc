import { expect, ORDERS, test } from "./fixtures.ts";
import { button, field, openServerTab, region, rows } from "./screen.ts";

test.beforeEach(async ({ page, expectedErrors }) => {
  expectedErrors.push(/status of 4\d\d/);
  await page.goto("/servers/new");
});

test("errors appear beside their fields, and nothing typed is lost", async ({ page }) => {
  await field(page, "Name").fill("Shop");
  await field(page, "Port").fill("99999");
  await field(page, "Password").fill("hunter2");
  await page.getByRole("radio", { name: "Cron" }).click();
  await field(page, "Cron expression").fill("nightly");
  await field(page, "Time zone").fill("Mars/Olympus");
  await field(page, "Time indexes on a schedule").check();
  await field(region(page, "Timing"), "Every").fill("0");
  await field(page, "Largest index to time, in MB").fill("0");
  await button(page, "Add server").click();

  await expect(field(page, "Host")).toBeFocused();
  const errors = {
    Host: /Give the server's host/,
    Port: /from 1 to 65535/,
    "Cron expression": /five fields/,
    "Time zone": /Unknown time zone/,
    Every: /shortest interval is 2 seconds/,
    "Largest index to time, in MB": /at least 8 kB/,
  };
  for (const [label, error] of Object.entries(errors))
    await expect(field(page, label)).toHaveAccessibleDescription(error);
  await expect(field(page, "Port")).toHaveValue("99999");
  await expect(field(page, "Password")).toHaveValue("hunter2");

  await field(page, "Cron expression").fill("30 4 * * *");
  await field(page, "Time zone").fill("Europe/Berlin");
  await expect(region(page, "Snapshots")).toContainText(
    /Next runs \(Europe\/Berlin\)([\d-]{10} 04:30:00){3}/,
  );

  await field(page, "Connection string").fill("host='unclosed");
  await button(page, "Fill in").click();
  await expect(field(page, "Connection string")).toHaveAttribute("aria-invalid", "true");
});

test("a pasted string fills the form, and the connection test leads to each fix", async ({
  page,
  bareDatabase: database,
}) => {
  await database.query(ORDERS);
  const checks = page.getByRole("list", { name: "Checks" });

  await page.evaluate((url) => navigator.clipboard.writeText(url), database.url);
  await field(page, "Connection string").click();
  await page.keyboard.press("ControlOrMeta+V");
  await expect(field(page, "Port")).toHaveValue(`${database.connection.port}`);
  await expect(field(page, "Connection string")).toHaveValue("");

  await field(page, "Password").fill("wrong");
  await button(page, "Test connection").click();
  await expect(checks).toContainText(/Failed.*refused the password.*Check the role's name and its password/);

  await field(page, "Password").fill(`${database.connection.password}`);
  await expect(checks).toBeHidden();
  await button(page, "Test connection").click();
  await expect(checks).toContainText("not created in this database");

  await button(page, "Add server").click();
  await expect(rows(page, "Indexes")).toContainText("row sample");
  await openServerTab(page, "Databases");
  await button(region(page, "Unlock a better source"), "Copy").click();
  await database.query(await page.evaluate(() => navigator.clipboard.readText()));
  await button(page, "Test connection").click();
  await expect(region(page, "Connection test")).toContainText("The leafwatch extension is in schema public");
});
