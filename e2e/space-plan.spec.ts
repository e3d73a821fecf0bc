import { readFile } from "node:fs/promises";
import { audit } from "./audit.ts";
import { expect, test } from "./fixtures.ts";
import { button, field, openServerTab, region, rows } from "./screen.ts";

test("a goal gives a plan, its script, and its rebuilds as operations", async ({
  page,
  leafwatch,
  database,
  expectedErrors,
}) => {
  await database.query(`
    CREATE TABLE orders AS SELECT g AS id, lpad(g::text, 200, '0') COLLATE "C" AS token FROM generate_series(1, 15000) g;
    CREATE INDEX orders_token ON orders (token); CREATE INDEX orders_twice ON orders (token);
    DELETE FROM orders WHERE id % 5 <> 0`);
  await database.query("VACUUM ANALYZE orders");
  const { id } = await leafwatch.addServer("Shop", database.connection);
  await leafwatch.snapshot(id);
  await page.goto(`/servers/${id}`);
  await openServerTab(page, "Plan");
  const [goal, verdict] = [field(page, "Space to free"), region(page, "Verdict")];
  await expect(rows(page, "Steps")).toContainText(["Drop orders_twice"]);

  await goal.fill("30");
  await goal.press("Enter");
  await expect(goal).toHaveAccessibleDescription("Add a unit, as in 30GB or 30%.");
  await goal.fill("90 %");
  await goal.press("Enter");
  await expect(verdict).toContainText(/\(90%\) cannot be met.*Steps that block writes would add/);
  await expect(rows(page, "Steps left out")).toContainText(["Rewrite orders"]);
  await audit(page, "plan");

  await field(page, "Allow steps that block writes").check();
  await expect(rows(page, "Steps")).toContainText(["Drop orders_twice", "Rewrite orders"]);
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    button(page, "Download the script").click(),
  ]);
  expect(download.suggestedFilename()).toMatch(/\.sql$/);
  expect(await readFile(await download.path(), "utf8")).toContain("\nVACUUM FULL public.orders;\n");
  await page.goBack();
  await expect(rows(page, "Steps")).toContainText(["Drop orders_twice", "Rebuild orders_token"]);
  await expect(goal).toHaveValue("90 %");

  expectedErrors.push(/status of 409/);
  await button(page, "Queue 1 rebuild…").click();
  await button(page, "Queue").click();
  await expect(page.getByRole("alertdialog")).toContainText("Maintenance is not allowed on this server.");
  await leafwatch.call("PUT", `/servers/${id}/maintenance`, { enabled: true, limits: { minFreeBytes: 0 } });
  await button(page, "Queue").click();
  await page.getByRole("link", { name: "Follow this server's rebuilds" }).click();
  await expect(rows(page, "Operations")).toContainText([/orders_token.*Succeeded|Succeeded.*orders_token/]);
});
