import { startServer } from "../test/postgres.ts";
import { startStandby } from "../test/standby.ts";
import { audit } from "./audit.ts";
import { expect, ORDERS, test } from "./fixtures.ts";
import { button, openServerTab, region, rows } from "./screen.ts";

test("a primary and its standby count once, and a promoted copy is split off", { tag: "@long" }, async ({
  page,
  leafwatch,
  own,
}) => {
  const primary = await own(startServer({ settings: { autovacuum: "off" } }));
  await primary.query(`CREATE EXTENSION leafwatch; ${ORDERS}`);
  const standby = await own(startStandby(primary));
  const main = await leafwatch.addServer("Main", primary.connection);
  await leafwatch.snapshot(main.id);
  const copy = await leafwatch.addServer("Copy", standby.connection);
  await leafwatch.snapshot(copy.id);

  await test.step("the fleet groups them", async () => {
    await page.goto("/");
    await expect(rows(page, "Servers")).toContainText([/Mainprimary.*\d MB/, /Copystandby.*usage only/]);
    await expect(rows(page, "Servers").last()).not.toContainText("MB");
    await expect(region(page, "Key figures")).toContainText("Index size2.2 MBIndexes1Servers2In 1 cluster");
    await audit(page, "fleet with a cluster");
  });

  await test.step("the standby can take the scans", async () => {
    await page.getByRole("link", { name: "Copy", exact: true }).click();
    await expect(page.getByText("Only index scans are counted on this node")).toBeVisible();
    await expect(region(page, "Snapshots")).toContainText("Usage collected");
    await page.getByRole("link", { name: "its cluster" }).click();
    await expect(rows(page, "Nodes")).toContainText([/Main.*primaryScanned/, /Copy.*standbyUsage only/]);
    // Where 0.1.0 had the cluster.
    await page.goto(page.url().replace("/settings", ""));
    await expect(page).toHaveURL(/settings#cluster$/);
    await button(page, "Prefer this node for scans").click();
    await expect(rows(page, "Nodes")).toContainText(["Usage only", "Scanned"]);
    await button(page, "Stop preferring this node").click();
    await expect(rows(page, "Nodes")).toContainText(["Scanned", "Usage only"]);
    await button(page, "Remove").click();
    await expect(page.getByRole("alertdialog")).toContainText("history stays with Main");
    await button(page, "Keep it").click();
  });

  await test.step("once promoted it is flagged, and split off after a confirmation", async () => {
    await standby.promote();
    await openServerTab(page, "Runs");
    await button(page, "Snapshot now").click();
    await expect(page.getByText("Check its cluster")).toBeVisible();
    await openServerTab(page, "Settings");
    await expect(rows(page, "Nodes").last()).toContainText("This cluster has two primaries");
    await audit(page, "server with a cluster");
    await button(page, "Split off this server").click();
    await expect(page.getByRole("alertdialog")).toContainText("The history so far stays with Main");
    await button(page, "Keep it").click();
    await expect(rows(page, "Nodes")).toHaveCount(2);
    await button(page, "Split off this server").click();
    await button(page, "Split off").click();
    await expect(region(page, "Cluster")).toBeHidden();
    await openServerTab(page, "Runs");
    await expect(region(page, "Snapshots")).toContainText("1 index measured");
    await page.getByRole("navigation", { name: "Main" }).getByRole("link", { name: "Fleet" }).click();
    await expect(region(page, "Key figures")).toContainText("Indexes2Servers2");
  });
});
