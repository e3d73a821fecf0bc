import { expect, monitorOf, test } from "./fixtures.ts";
import { button, openIndex, region, rows } from "./screen.ts";

test("what was not checked is said, and a drop can still be undone from its page", async ({
  page,
  leafwatch,
  database,
  postgres,
}) => {
  await database.query(`CREATE TABLE offers (id int);
    CREATE INDEX offers_id ON offers (id); CREATE INDEX offers_id_again ON offers (id);
    CREATE EXTENSION bloom; CREATE TABLE bids AS SELECT generate_series(1, 120000) AS k; ANALYZE bids;
    CREATE INDEX bids_bloom ON bids USING bloom (k) WITH (length = 1600)`);
  const connection = await monitorOf(database);
  const { id } = await leafwatch.addServer("Shop", connection);
  await leafwatch.snapshot(id);

  await page.goto(`/servers/${id}`);
  await expect(page.getByText("Could not be checked")).toHaveCount(0);
  await openIndex(page, "bids_bloom");
  await expect(region(page, "Verdict")).toContainText("No open findings. Not checked: bloat, dead entries");
  await page.getByText("What was checked, and what was not").click();
  await expect(page.getByText(/^Leafwatch has no earlier state of this index/).first()).toBeVisible();

  await page.goBack();
  await page.getByRole("link", { name: "Show empty indexes" }).click();
  await openIndex(page, "offers_id_again");
  await database.query("DROP INDEX offers_id_again");
  await leafwatch.snapshot(id);
  await page.reload();
  const closed = page.getByRole("article", { name: "Duplicate: offers_id_again" });
  await expect(closed).not.toContainText("DROP INDEX");
  await button(closed, "Copy").click();
  await database.psql([], { input: await page.evaluate(() => navigator.clipboard.readText()) });
  expect(await database.query("SELECT FROM pg_class WHERE relname = 'offers_id_again'")).toHaveLength(1);

  await postgres.query(`ALTER ROLE ${connection.user} NOLOGIN`);
  await leafwatch.call("POST", `/servers/${id}/test`);
  await page.goto("/");
  await expect(region(page, "Verdict")).toContainText("not everything could be checked");
  await expect(rows(page, "Servers")).toContainText(/is not permitted to log in.*Failing/);
});
