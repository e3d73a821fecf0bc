import { startServer } from "../test/postgres.ts";
import { vectorTable } from "../test/recall.ts";
import { audit } from "./audit.ts";
import { expect, test } from "./fixtures.ts";
import { button, field, openIndex, openIndexTab, region } from "./screen.ts";

test("recall is measured on request, charted, and judged at the application's setting", async ({
  page,
  leafwatch,
  own,
}) => {
  const server = await own(startServer({ pgvector: true }));
  await server.query(`CREATE EXTENSION vector; ${vectorTable("items", 600)}
    CREATE INDEX items_v ON items USING ivfflat (v vector_l2_ops) WITH (lists = 8)`);
  const { id } = await leafwatch.addServer("Search", server.connection);
  await page.goto(`/servers/${id}`);
  await openIndex(page, "items_v");
  await openIndexTab(page, "Recall");
  const card = page.getByRole("region", { name: "Recall", exact: true });
  await expect(card).toContainText("Not measured yet");

  await button(card, "Measure recall").click();
  await expect(card).toContainText("at ivfflat.probes = 1, the database's own setting");
  await expect(region(page, "Recall by ivfflat.probes").locator(".recharts-line-dot")).toHaveCount(4);
  await expect(region(page, "Recall over time").locator(".recharts-wrapper circle").last()).toBeVisible();
  await audit(page, "recall");
  await openIndexTab(page, "Overview");
  await expect(region(page, "Verdict")).toContainText("SET ivfflat.probes =");

  await openIndexTab(page, "Recall");
  const form = region(page, "The application's setting");
  const path = new URL(page.url()).pathname.replace(/recall$/, "search-settings");
  await field(form, "ivfflat.probes").fill("8");
  // Somebody else's change is not overwritten until the user has chosen.
  await leafwatch.call("PUT", path, { applicationSetting: 3 });
  await button(form, "Save setting").click();
  const conflict = page.getByRole("group", { name: "Conflict: The application's setting" });
  await expect(conflict.getByRole("row").last().getByRole("cell")).toHaveText(["3", "8"]);
  await button(conflict, "Keep mine").click();
  await button(form, "Save setting").click();
  await expect(card).toContainText(/finds 100.0% .* at ivfflat.probes = 8, the application's setting/);
});
