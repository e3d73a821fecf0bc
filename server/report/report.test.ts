import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { runCommand } from "../../test/command.ts";
import { openLeafwatch } from "../../test/leafwatch.ts";
import { bloatedDatabase } from "../../test/operations.ts";
import { startServer } from "../../test/postgres.ts";
import { findingQuery } from "../findings/model.ts";
import { html } from "../platform/format/markup.ts";
import { startWorker } from "../runs/worker.ts";

const SECRET_KEY = "a key that the command is given too";
const fixture = {};

beforeAll(async () => {
  fixture.server = await startServer();
  fixture.leafwatch = await openLeafwatch(fixture.server, { secretKey: SECRET_KEY });
  fixture.worker = startWorker(fixture.leafwatch.context);
});
afterAll(async () => {
  await fixture.worker?.stop();
  await fixture.leafwatch?.close();
  await fixture.server?.stop();
});

const decoded = (page) => page.replace(/&#(\d+);/g, (_, code) => String.fromCharCode(code));
const verdictOf = (page) => decoded(page.match(/<section aria-label="Verdict">.*?<\/section>/s)[0]);

test("what is put in a page stays text, however deeply it is nested", () => {
  const name = `<a href='x'>"&\r`;
  expect(html`<p title="${name}">${[null, false, [html`<b>${name}</b>`]]}</p>`.text).toBe(
    '<p title="&#60;a href=&#39;x&#39;&#62;&#34;&#38;&#13;"><b>&#60;a href=&#39;x&#39;&#62;&#34;&#38;&#13;</b></p>',
  );
});

test("a report has the findings with their statements, and no markup or secret of the user's", async () => {
  const { api, add, snapshot } = fixture.leafwatch;
  const { connection } = await bloatedDatabase(
    fixture.server,
    'CREATE INDEX "z<script>go()</script>" ON t (k)',
  );
  const { id } = await add(connection, { name: "</title><img src=x>" });
  expect(verdictOf((await api.getServerReport(id)).text)).toContain("indexes have not been measured");

  await snapshot(id);
  const { items } = await api.listFindings(findingQuery.parse({ serverId: id }));
  const { text, fileName } = await api.getServerReport(id);
  expect(fileName).toMatch(/^leafwatch-server-\d+-report-\d{8}T\d{6}Z\.html$/);
  expect(verdictOf(text)).toContain(`${items[0].name}.`);
  const statements = items.flatMap(({ actions }) => actions.map(({ statement }) => statement));
  expect(statements.join()).toContain("<script>");
  for (const statement of statements) expect(decoded(text)).toContain(`<code>${statement}</code>`);
  expect(text).not.toMatch(/<script|<img|<link|url\(/);
  expect(text).not.toContain(connection.password);

  for (const finding of items) await api.changeFinding(finding.id, { state: "dismissed", note: "Known." });
  expect((await api.getServerReport(id)).text).toContain(`Not shown: ${items.length} dismissed.`);
});

test("a server that can no longer be reached does not look healthy", async () => {
  const { api, add, snapshot } = fixture.leafwatch;
  const database = await fixture.server.createDatabase();
  await database.query("CREATE EXTENSION leafwatch; CREATE TABLE t (k int PRIMARY KEY)");
  const { id } = await add(database.connection, { name: "Gone", paused: false });
  await snapshot(id);
  expect(verdictOf((await api.getServerReport(id)).text)).toContain(">No open findings.<");

  await fixture.leafwatch.sql(`DROP DATABASE ${database.connection.database} WITH (FORCE)`);
  const { error } = await snapshot(id);
  const verdict = verdictOf((await api.getServerReport(id)).text);
  expect(verdict).toContain("not everything could be checked");
  expect(verdict).toContain(error);
});

test("the command prints a report or writes it, and names what is wrong", async () => {
  const { add, databaseUrl } = fixture.leafwatch;
  await add((await fixture.server.createDatabase()).connection, { name: "Orders" });
  const folder = await mkdtemp(join(tmpdir(), "leafwatch-test-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const env = {
    LEAFWATCH_DATABASE_URL: databaseUrl,
    LEAFWATCH_DATA_DIR: folder,
    LEAFWATCH_SECRET_KEY: SECRET_KEY,
  };
  const report = (...given) => runCommand(["report", ...given], env);

  const [printed, written, unknown] = await Promise.all([
    report("Orders"),
    report("Orders", "--output", join(folder, "orders.html")),
    report("postgres://me:hunter2@db/shop"),
  ]);
  expect(printed.stdout).toMatch(/^<!doctype html>.*<h1>Orders<\/h1>.*<\/html>\n$/s);
  expect(written).toMatchObject({ code: 0, stdout: "" });
  expect(await readFile(join(folder, "orders.html"), "utf8")).toContain("<h1>Orders</h1>");
  expect(unknown).toMatchObject({ code: 1, stdout: "", stderr: expect.stringContaining('"Orders"') });
  expect(unknown.stderr).not.toContain("hunter2");
});
