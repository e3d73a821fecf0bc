import { startMailServer, startReceiver } from "../test/receivers.ts";
import { audit } from "./audit.ts";
import { expect, test } from "./fixtures.ts";
import { button, field, rows } from "./screen.ts";

test("a tagged server's outage reaches its channels, through a receiver's failure, and its recovery through a silence", async ({
  page,
  leafwatch,
  database,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 400/);
  const [receiver, mailServer] = [await startReceiver(), await startMailServer()];
  const tab = (name: string) =>
    page.getByRole("navigation", { name: "Alerts" }).getByRole("link", { name }).click();
  const channel = (name: string) => page.getByRole("listitem", { name });
  const name = "<b>Shop</b>";
  const missing = { ...database.connection, database: "missing" };
  const { id } = await leafwatch.addServer(name, missing, { paused: true });
  try {
    await page.goto(`/servers/${id}/edit`);
    await field(page, "Tags").fill("Prod, eu");
    await button(page, "Save changes").click();
    await expect(page).toHaveURL(new RegExp(`/servers/${id}$`));

    await page.goto("/alerts");
    await page.getByRole("link", { name: "Add a channel" }).click();
    await field(page, "Name").fill("DBAs");
    await field(page, "To").fill("dba@example.test, oops");
    await field(page, "From").fill("leafwatch@example.test");
    await field(page, "SMTP host").fill("127.0.0.1");
    await field(page, "Encryption").selectOption("None");
    await field(page, "Port").fill(String(mailServer.smtp.port));
    await field(page, "Send a weekly digest").check();
    await button(page, "Add channel").click();
    await expect(field(page, "To")).toBeFocused();
    await audit(page, "channel form");
    await field(page, "To").fill("dba@example.test");
    await button(page, "Add channel").click();
    await button(channel("DBAs"), "Send a test").click();
    await expect(channel("DBAs")).toContainText(/Next digest.*Delivered/);
    expect(mailServer.mails).toMatchObject([{ subject: "[Leafwatch] Test of the channel DBAs" }]);

    await page.getByRole("link", { name: "Add a channel" }).click();
    await page.getByRole("radio", { name: "Webhook" }).click();
    await field(page, "Name").fill("Pager");
    await field(page, "URL").fill(`${receiver.url}/hunter2`);
    await button(page, "Generate").click();
    await field(page, "Server tags").fill("prod");
    await button(page, "Add channel").click();
    await expect(channel("Pager")).toContainText("servers tagged prod");
    await audit(page, "channels");

    receiver.answer = (response) => response.writeHead(503).end();
    await leafwatch.snapshot(id);
    await channel("Pager").getByRole("link", { name: "Log" }).click();
    await expect(rows(page, "Deliveries")).toHaveText([
      /Retrying.*<b>Shop<\/b>: The server refuses the connection.*503/,
    ]);
    await audit(page, "delivery log");
    const other = await leafwatch.addServer(
      "Billing",
      { ...missing, database: "gone" },
      { paused: true, tags: ["prod"] },
    );
    await leafwatch.snapshot(other.id);
    await expect(rows(page, "Deliveries").first()).toContainText(
      /Waiting for an earlier message to be delivered.*503/,
    );
    await button(page, "Retry now").click();
    receiver.answer = (response) => response.end();
    await expect(rows(page, "Deliveries")).toHaveText([/Delivered/, /Delivered/]);

    await tab("Silences");
    await field(page, "Note").press("Enter");
    await expect(page.getByRole("alertdialog")).toContainText("Silence the whole fleet?");
    await button(page, "Cancel").click();
    await expect(page.getByText("Nothing is silenced")).toBeVisible();
    await field(page, "Tag").selectOption("eu");
    await field(page, "Note").fill("Moving house");
    await button(page, "Silence").click();
    await expect(rows(page, "Silences")).toHaveText([/Every alert with the tag eu.*Moving house.*in 4 h/]);
    await audit(page, "silences");
    await page.goto("/");
    await expect(page.getByRole("main")).toContainText(
      /1 silence is in force.*with the tag eu.*Moving house/,
    );
    await page.getByRole("link", { name: "All silences" }).click();
    await leafwatch.call("PATCH", `/servers/${id}`, { connection: database.connection });
    await leafwatch.snapshot(id);
    await button(page, "End now").click();
    await expect(page.getByText("Nothing is silenced")).toBeVisible();

    await page.goto(`/alerts?server=${id}`);
    await expect(rows(page, "Alerts")).toHaveText([
      /Resolved.*accepts the connection again/,
      /Critical.*refuses the connection.*<b>Shop/,
    ]);
    await audit(page, "alerts");
    await expect
      .poll(() => receiver.titles().at(-1))
      .toBe(`${name}: The server accepts the connection again`);
    expect(receiver.requests.at(-1).json.alerts[0].url).toBe(`${leafwatch.url}/servers/${id}`);

    await tab("Channels");
    await channel("Pager").getByRole("link", { name: "Edit" }).click();
    await expect(field(page, "URL")).toBeEmpty();
    expect(await page.content()).not.toMatch(/hunter2|whsec_/);
    await button(page, "Remove").click();
    await button(page, "Remove channel").click();
    await expect(page.getByRole("main").getByRole("listitem")).toHaveText([/DBAs/]);
  } finally {
    for (const one of (await leafwatch.call("GET", "/alert-channels")).items)
      await leafwatch.call("DELETE", `/alert-channels/${one.id}`);
    receiver.stop();
    await mailServer.stop();
  }
});
