import { corruptIndex } from "../test/corruption.ts";
import { audit } from "./audit.ts";
import { expect, monitorOf, test } from "./fixtures.ts";
import { button, field, openServerTab, region, rows } from "./screen.ts";

test("a corrupt index leads from its alert, through its duplicates and a rebuild, to a passed check", async ({
  page,
  leafwatch,
  database,
}) => {
  await corruptIndex(database, { table: "seats", fault: "unindexed-duplicate", rows: 1000, share: 0.003 });
  await corruptIndex(database, { table: "venues", fault: null, rows: 100 });
  const { user, password, database: name } = database.connection;
  const { id } = await leafwatch.addServer("Tickets", await monitorOf(database), {
    databases: { include: [name] },
  });
  await leafwatch.call("PUT", `/servers/${id}/maintenance`, { enabled: true, login: { user, password } });
  await leafwatch.snapshot(id);
  const verdict = region(page, "Verdict");
  const link = (text: string) => page.getByRole("link", { name: text, exact: true });
  const steps = page.getByRole("article", { name: "Corrupt: seats_k" }).locator("ol > li");

  await test.step("what was never checked is not called sound, and a check finds the fault", async () => {
    await page.goto(`/servers/${id}`);
    await expect(region(page, "Integrity")).toContainText("No index has been checked for corruption yet.");
    await link("Check on a schedule").click();
    await field(page, "Check this server on a schedule").check();
    await button(page, "Save schedule").click();
    await expect(page.getByText("Saved.", { exact: true })).toBeVisible();
    await button(page, "Check now").click();
    await expect(verdict).toContainText(
      /^1 index is corrupt\.Of \d+ indexes, 1 is corrupt and [1-9]\d* passed/,
    );
    await audit(page, "a server's integrity");
  });

  await test.step("the alert leads to the query for duplicates, which comes before the rebuild", async () => {
    await page.goto(`/alerts?server=${id}`);
    await rows(page, "Alerts")
      .filter({ hasText: "Critical" })
      .getByRole("link", { name: /seats_k/ })
      .click();
    await expect(steps).toContainText([
      /^1\. .*duplicate keys/s,
      /^2\. .*REINDEX INDEX CONCURRENTLY/s,
      /^3\. Check/,
    ]);
    const query = await steps.first().locator("code").first().textContent();
    const duplicates = await database.query(query ?? "");
    expect(duplicates.map(({ copies }) => Number(copies))).toEqual([2, 2, 2]);
    for (const { ctids } of duplicates)
      await database.query("DELETE FROM seats WHERE ctid = ($1::tid[])[2]", [ctids]);
    expect(await database.query(query ?? "")).toEqual([]);
  });

  await test.step("the rebuild is followed by a full check, which passes", async () => {
    await link("Preview the rebuild").click();
    await expect(verdict).toContainText("A rebuild would replace the index");
    await button(page, "Start the rebuild").click();
    await expect(verdict).toContainText("The index was rebuilt from its table");
    await link("See the new check").click();
    await expect(region(page, "Integrity")).toContainText(/Passed.*every row has an entry.*Read in full/);
    await expect(rows(page, "Recent checks")).toContainText([/^Passed/, /^Corrupt.*earlier file/]);
    await audit(page, "an index's integrity");

    await link("Tickets").first().click();
    await expect(region(page, "Integrity")).toContainText("every day");
    await openServerTab(page, "Integrity");
    await expect(verdict).toContainText("No corruption was found in any of its");
  });
});
