import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { freePort } from "../server/platform/local-postgres/scratch-cluster.ts";
import { makeCertificate, serveTls } from "../test/certificates.ts";
import { startServer } from "../test/postgres.ts";
import { audit } from "./audit.ts";
import { expect, ORDERS, test } from "./fixtures.ts";
import { button, field, region, rows } from "./screen.ts";

test("the form takes several hosts, a client certificate, database patterns and a budget", {
  tag: "@long",
}, async ({ page, leafwatch, own, expectedErrors }) => {
  expectedErrors.push(/status of 400/);
  const server = await own(startServer());
  const folder = server.dataDir;
  const ca = await makeCertificate(folder, "ca", { commonName: "ca", isAuthority: true });
  const site = await makeCertificate(folder, "site", {
    commonName: "db",
    altNames: "DNS:db.invalid",
    issuer: ca,
  });
  const holder = await makeCertificate(folder, "holder", { commonName: "holder", issuer: ca });
  await server.query("CREATE ROLE holder LOGIN IN ROLE pg_monitor");
  for (const name of ["app_live", "app_test"]) await (await server.createDatabase(name)).query(ORDERS);
  const rules = join(folder, "pg_hba.conf");
  await writeFile(rules, `hostssl all holder all cert\n${await readFile(rules, "utf8")}`);
  await serveTls(server, site, ca);

  await page.goto("/servers/new");
  const { port } = server.connection;
  await field(page, "Connection string").fill(
    `host=127.0.0.1,127.0.0.1 port=${await freePort()},${port} user=holder dbname=postgres sslmode=verify-full connect_timeout=20`,
  );
  await button(page, "Fill in").click();
  await expect(field(page, "Other hosts")).toHaveValue(`127.0.0.1:${port}`);
  for (const fold of [
    "TLS host name and channel binding",
    "Client certificate",
    "Choose databases",
    "Change the budget",
  ])
    await button(page, fold).click();
  await field(page, "Run schedules only in certain hours").and(page.getByRole("checkbox")).check();
  const typed = {
    "CA certificate": ca.certificate,
    "TLS host name": "db.invalid",
    "Client certificate": holder.certificate,
    "Client key": holder.keyPath,
    Include: "app_*",
    Exclude: "*_test",
    "Pages per run": "12",
    From: "22:00",
    To: "6 am",
  };
  for (const [label, value] of Object.entries(typed)) await field(page, label).fill(value);
  await button(page, "Add server").click();
  const errors = {
    "Client key": /in place of its path/,
    "Pages per run": /at least 1000 pages/,
    To: /HH:MM/,
  };
  for (const [label, error] of Object.entries(errors))
    await expect(field(page, label)).toHaveAccessibleDescription(error);
  await audit(page, "whole form");

  for (const [label, value] of Object.entries({
    "Client key": holder.key,
    "Pages per run": "5000",
    To: "06:00",
  }))
    await field(page, label).fill(value);
  await button(page, "Add server").click();
  await expect(region(page, "Snapshots")).toContainText("1 index measured");
  const path = new URL(page.url()).pathname;
  await page.goto(`${path}#databases`);
  await expect(rows(page, "Databases")).toContainText([
    /app_liveestimate/,
    /app_testExcluded/,
    /postgresExcluded/,
  ]);
  expect(await leafwatch.call("GET", path)).toMatchObject({
    connection: { connectTimeoutSeconds: 20 },
    budget: { maxPagesPerRun: 5000, allowedHours: { from: "22:00", to: "06:00" } },
  });

  const response = await page.goto(`${path}/edit`);
  expect(await response?.text()).not.toContain(holder.key.split("\n")[1]);
  await expect(field(page, "TLS host name")).toHaveValue("db.invalid");
  await button(page, "Test connection").click();
  await expect(page.getByRole("list", { name: "Checks" })).toContainText('as "holder"');
});
