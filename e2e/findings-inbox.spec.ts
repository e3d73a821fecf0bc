import { audit } from "./audit.ts";
import { expect, monitorOf, ORDERS, test } from "./fixtures.ts";
import { button, field, region, rows } from "./screen.ts";

test("findings are filtered, paged, set aside and restored, and their advice closes them", async ({
  page,
  leafwatch,
  database,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 40[09]/);
  const tiny = Array.from(
    { length: 50 },
    (_, n) => `CREATE TABLE tiny_${n} (id int PRIMARY KEY); CREATE INDEX tiny_${n}_again ON tiny_${n} (id);`,
  );
  await database.query(`${ORDERS}; CREATE INDEX "orders <b>again" ON orders (id); ${tiny.join("")}`);
  const shop = await leafwatch.addServer("Shop", database.connection);
  await leafwatch.snapshot(shop.id);
  const inbox = page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Findings" });
  const listed = rows(page, "Findings");
  const dialog = page.getByRole("dialog");

  await test.step("the worst comes first, and the address holds the view", async () => {
    await page.goto("/");
    await expect(region(page, "Verdict")).toContainText("Open findings: 1 warning and 50 info.");
    await expect(rows(page, "Servers")).toContainText("1 warning50 info");
    await expect(inbox).toHaveText("Findings51 open");
    await inbox.click();
    await expect(region(page, "Verdict")).toContainText(
      /is reclaimable by dropping 51 indexes\.51 open findings: 1 warning and 50 info\./,
    );
    await expect(page.getByText("50 trivial findings are hidden")).toBeVisible();
    await expect(listed).toHaveCount(1);
    await page.getByRole("link", { name: "Show trivial findings" }).click();
    await expect(listed).toHaveCount(20);
    await expect(listed.first()).toContainText("Duplicate: orders <b>again");
    await page.getByRole("link", { name: "Next" }).click();
    await expect(page.getByText("21–40 of 51")).toBeVisible();
    await page.getByRole("link", { name: "Next" }).click();
    await expect(listed).toHaveCount(11);
    await field(page, "Kind").selectOption("bloat");
    await expect(page.getByText("No finding matches these filters")).toBeVisible();
    await field(page, "Kind").selectOption("duplicate");
    await field(page, "Severity").selectOption("warning");
    await field(page, "Server").selectOption("Shop");
    await field(page, "Database").selectOption(database.connection.database);
    await expect(page).toHaveURL(
      /(?=.*database=test_)(?=.*kind=duplicate)(?=.*severity=warning)(?=.*server=\d)/,
    );
    await page.reload();
    await expect(listed).toContainText(["orders <b>again"]);
    await expect(listed).toHaveCount(1);
    await audit(page, "inbox");
  });

  await test.step("a snooze leaves the inbox and the count, and can be taken back", async () => {
    await button(listed, "Snooze").click();
    await field(dialog, "For").selectOption("1 day");
    await button(dialog, "Snooze").click();
    await expect(inbox).toHaveText("Findings50 open");
    await page.getByRole("link", { name: "1 finding is snoozed" }).click();
    await expect(listed).toContainText("Snoozed until");
    await button(listed, "Restore").click();
    await expect(inbox).toHaveText("Findings51 open");
  });

  await test.step("a selection outlasts pages and refreshes, and never overrides someone else", async () => {
    const bar = region(page, "Selection");
    const tick = (row) => listed.nth(row).getByRole("checkbox");
    await page.goto("/findings?severity=info&trivial=true");
    await expect(tick(0)).toBeEnabled();
    await tick(0).press("Space");
    await tick(2).click({ modifiers: ["Shift"] });
    await page.getByRole("link", { name: "Next" }).click();
    await expect(bar).toContainText("3 selected, 3 not on this page");
    await button(bar, "Select all 50").click();
    await expect(bar).toContainText("50 selected");
    await button(bar, "Copy SQL").click();
    await button(dialog, "Copy").click();
    const script = await page.evaluate(() => navigator.clipboard.readText());
    expect(script.match(/^DROP INDEX CONCURRENTLY public\.tiny_\d+_again;$/gm)).toHaveLength(50);
    await audit(page, "script");
    await button(dialog, "Close").click();

    const [{ id }] = (await leafwatch.call("GET", "/findings?trivial=only")).items;
    await leafwatch.call("PATCH", `/findings/${id}`, { state: "dismissed", note: "Mine" });
    await button(bar, "Snooze selected").click();
    await button(dialog, "Snooze").click();
    await expect(dialog).toContainText(/Nothing was saved.*is now dismissed, with the note "Mine"/);
    await expect(page.getByText("49 matching open findings")).toBeAttached();
    await expect(dialog).toContainText("Snooze 49 findings");
    await button(dialog, "Snooze").click();
    await expect(inbox).toHaveText("Findings1 open");

    await page.goto("/findings?state=all&severity=info");
    await field(bar, "Select this page").check();
    await button(bar, "Select all 50").click();
    await expect(bar).toContainText("50 selected");
    await button(bar, "Restore selected").click();
    await expect(bar).toContainText("Restored 50 findings.");
    await expect(field(bar, "Select this page")).toBeFocused();
    await expect(inbox).toHaveText("Findings51 open");
  });

  await test.step("a dismissal needs a note", async () => {
    await inbox.click();
    await page.getByRole("link", { name: "Duplicate: orders" }).click();
    await expect(page.getByRole("heading", { level: 1 })).toHaveText("orders <b>again");
    await expect(page.getByRole("article")).toContainText(
      /This indexCREATE INDEX "orders <b>again" .*Index to keepCREATE UNIQUE INDEX orders_pkey /,
    );
    await button(page, "Dismiss").click();
    await button(dialog, "Dismiss").click();
    await expect(field(dialog, "Note")).toHaveAccessibleDescription(/Say why/);
    await audit(page, "dismissal");
    await field(dialog, "Note").fill("A <i>plan</i> names it");
    await page.keyboard.press("Enter");
    await expect(page.getByRole("article")).toContainText("Dismissed: A <i>plan</i> names it");
    await button(page, "Restore").click();
    await expect(button(page, "Snooze")).toBeVisible();
    await audit(page, "finding");
  });

  await test.step("the copied statement closes it, and the history tells it all", async () => {
    await button(page, "Copy").first().click();
    await database.query(await page.evaluate(() => navigator.clipboard.readText()));
    await leafwatch.snapshot(shop.id);
    await page.reload();
    await expect(region(page, "History").getByRole("listitem")).toContainText([
      "Closed",
      "Restored by local",
      "Dismissed by localA <i>plan</i> names it",
      "Restored",
      "Snoozed",
      "Opened",
    ]);
    await expect(page.getByRole("article")).toContainText("CREATE INDEX CONCURRENTLY");
    await expect(page.getByRole("article")).not.toContainText("DROP INDEX");
  });
});

test("no findings reads as healthy only where everything was measured", async ({
  page,
  leafwatch,
  database,
}) => {
  await database.query(ORDERS);
  const shop = await leafwatch.addServer("Shop", database.connection);
  await leafwatch.snapshot(shop.id);
  await page.goto("/");
  await expect(region(page, "Verdict")).toContainText(/^No open findings\./);

  await leafwatch.addServer("Idle", { ...database.connection, database: "absent" }, { paused: true });
  await page.reload();
  await expect(region(page, "Verdict")).toContainText("not everything could be checked");
  await expect(page.getByText("Idle: It has not been measured yet.")).toBeVisible();

  const broken = await leafwatch.addServer("Broken", { ...database.connection, database: "missing" });
  await leafwatch.snapshot(broken.id);
  await page.goto("/findings?page=9&database=再び");
  await expect(field(page, "Database")).toHaveValue("再び");
  await expect(page.getByText("No finding matches these filters")).toBeVisible();
  await page.goto("/findings?page=9&server=99999&kind=nonsense");
  await expect(page.getByText(/^Broken: The server has no database/)).toBeVisible();
  await expect(page.getByText("No open findings, but not everything could be checked.")).toBeVisible();
  await audit(page, "empty inbox");
  await field(page, "Server").selectOption("Shop");
  await expect(page.getByText("No open findings. Not checked: corruption")).toBeVisible();
});

test("a lower threshold raises a finding at once, which says that it rests on an estimate", {
  tag: "@long",
}, async ({ page, leafwatch, bareDatabase, expectedErrors }) => {
  expectedErrors.push(/status of 400/);
  await bareDatabase.query(`${ORDERS}; DELETE FROM orders WHERE id % 10 > 0`);
  await bareDatabase.query("VACUUM ANALYZE orders");
  const { id } = await leafwatch.addServer("Managed", await monitorOf(bareDatabase));
  await leafwatch.snapshot(id);
  await page.goto(`/servers/${id}/settings`);
  const thresholds = region(page, "Thresholds");
  await expect(page.getByRole("combobox", { name: "Find an index" })).toBeEnabled();
  await button(thresholds, "Change thresholds").click();
  await field(thresholds, "Bloat, in MB").fill("0.5");
  await field(thresholds, "Bloat, in %").fill("140");
  await button(thresholds, "Save thresholds").click();
  await expect(field(thresholds, "Bloat, in %")).toHaveAccessibleDescription("Give 100% or less.");
  await audit(page, "thresholds");
  await field(thresholds, "Bloat, in %").clear();
  await button(thresholds, "Save thresholds").click();
  await expect(thresholds).toContainText("Set here: bloat 0.5 MB.");
  expect(await leafwatch.call("GET", `/servers/${id}/thresholds`)).toHaveProperty("own", {
    bloatBytes: 524_288,
  });

  await page.goto("/");
  await expect(region(page, "Verdict")).toContainText("orders_pkey on Managed. Suspected:");
  await page.goto("/findings?kind=bloat");
  await button(rows(page, "Findings"), "Explain suspected").click();
  await expect(page.getByRole("dialog")).toContainText("based on an estimate");
});
