import { mkdir, mkdtemp, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, beforeEach, expect, test } from "vitest";
import { runCommand, startCommand } from "../../../test/command.ts";
import { openLeafwatch } from "../../../test/leafwatch.ts";
import { connectionUrl, startServer } from "../../../test/postgres.ts";
import { loadTarget } from "../../clusters/store/servers.ts";
import { MAX_IMPORT_BYTES } from "../model/import.ts";

// No worker runs, and `add` is given only the test's own server, so nothing contacts the made-up hosts.

const FLEET = "test/fixtures/fleet/fleet.csv";
const secretKey = "a key for the commands and the test";
let server;
let leafwatch;
let home;
let env;
let urlWithoutPassword;

beforeAll(async () => {
  server = await startServer();
  leafwatch = await openLeafwatch(server, { secretKey });
  home = await mkdtemp(join(tmpdir(), "leafwatch-test-"));
  env = {
    LEAFWATCH_DATABASE_URL: leafwatch.databaseUrl,
    LEAFWATCH_SECRET_KEY: secretKey,
    LEAFWATCH_DATA_DIR: home,
    PGPASSFILE: join(home, "pgpass"),
  };
  urlWithoutPassword = connectionUrl({ ...server.connection, password: null });
});
afterAll(async () => {
  await leafwatch?.close();
  await server?.stop();
  await rm(home, { recursive: true });
});
beforeEach(async () => {
  await leafwatch.sql("DELETE FROM servers; DELETE FROM clusters");
  await rm(env.PGPASSFILE, { force: true });
});

function servers(args, input = "") {
  const { child, exited } = startCommand(["servers", ...args], env);
  child.stdin.on("error", () => {}).end(input);
  return exited;
}
const list = async () => (await leafwatch.api.listServers({ limit: 500, offset: 0 })).items;
const names = async () => (await list()).map(({ name }) => name);
const connectionOf = async ({ id }) =>
  (await loadTarget(leafwatch.context.store.db, leafwatch.context.vault, id)).connection;
const failure = (message) => ({ code: 1, stdout: "", stderr: expect.stringContaining(message) });

test("add stores its options and the piped password, tests the connection, and takes a name once", async () => {
  const options = ["--schedule", "15m", "--exclude", '["a,b"]', "--exclude", "c*", "--max-pages", "none"];
  const { code, stdout } = await servers(
    [
      "add",
      "Orders",
      urlWithoutPassword,
      "--password-stdin",
      "--time-limit",
      "2m",
      "--tag",
      "Prod",
      "--tag",
      "eu",
      ...options,
    ],
    `${server.connection.password}\r\n`,
  );
  expect(code).toBe(0);
  expect(stdout).toMatch(/^Added "Orders" \(\w+@127\.0\.0\.1:\d+\/\w+\) as server \d+\.\nok /);
  expect(stdout).not.toContain(server.connection.password);
  expect(await list()).toMatchObject([
    {
      tags: ["prod", "eu"],
      schedule: { seconds: 900 },
      databases: { include: ["*"], exclude: ["a,b", "c*"] },
      budget: { maxPagesPerRun: null, timeLimitSeconds: 120, maxMbPerSecond: 50 },
      report: { connected: true },
      activeRuns: [{ status: "queued" }],
    },
  ]);
  expect(await servers(["add", "Orders", server.url])).toMatchObject(failure("exists already"));
});

test("add takes a password from the password file, and says when it cannot", async () => {
  await writeFile(env.PGPASSFILE, `127.0.0.1:*:*:*:${server.connection.password}\n`, { mode: 0o600 });
  await servers(["add", "a", urlWithoutPassword]);
  await rm(env.PGPASSFILE);
  await writeFile(env.PGPASSFILE, "*:*:*:*:hunter2\n", { mode: 0o644 });
  const { code, stderr } = await servers(["add", "b", urlWithoutPassword]);
  expect(code).toBe(0);
  expect(stderr).toMatch(/No password is stored\..* chmod 600.*\n.*stays registered/);
  expect(await list()).toMatchObject([
    { name: "a", connection: { hasPassword: true }, report: { connected: true } },
    { name: "b", connection: { hasPassword: false }, report: { connected: false } },
  ]);
});

test("slips on the command line change nothing and show no password", async () => {
  for (const [args, message] of [
    [["add", server.url, "Orders"], "Give the name first"],
    [["add", "a", server.url, "--schedule", "soon"], "--schedule: Write an interval"],
    [["add", "a", server.url, "--max-pages", "5"], "--max-pages: Allow at least 1000 pages."],
    [["add", "a", server.url, "--password-stdin"], "--password-stdin: Give the password"],
    [["add", "a", server.url, "--exclude", "secret, postgres"], "Repeat --exclude for each."],
    [["import", server.url], "cannot be read (ENOENT)"],
    [["remove", server.url, "--yes"], "No registered server has that name or id."],
  ]) {
    const result = await servers(args);
    expect(result).toMatchObject(failure(message));
    expect(result.stderr).not.toContain(server.connection.password);
  }
  const latin1 = Buffer.from("café\n", "latin1");
  expect(await servers(["add", "a", server.url, "--password-stdin"], latin1)).toMatchObject(
    failure("password: A character in it was not in UTF-8"),
  );
  expect(await list()).toEqual([]);
});

test("list shows no password in any format, and its CSV can be imported again", async () => {
  expect((await servers(["list"])).stdout).toContain("No server is registered.");
  await servers(["import", "-"], "name,host,user,password\n=1+1\u001b[2J,a.invalid,monitor,hunter2");
  const outputs = [];
  for (const format of ["table", "json", "csv"])
    outputs.push((await servers(["list", "--format", format])).stdout);
  const [table, json, csv] = outputs;
  expect(outputs.join()).not.toContain("hunter2");
  expect(table).toMatch(/=1\+1\\u001b\[2J +monitor@a\.invalid:5432\/monitor .* every hour +none\n$/);
  expect(JSON.parse(json)).toEqual({ servers: await list() });
  expect(parse(csv, { columns: true })).toMatchObject([{ name: "'=1+1\u001b[2J", schedule: "1h" }]);
  expect((await servers(["import", "-"], csv)).stdout).toContain("0 added, 0 changed, 1 unchanged.");
  expect((await connectionOf((await list())[0])).password).toBe("hunter2");
});

test("import has a dry run, and remove wants --yes and takes a name or an id", async () => {
  expect((await servers(["import", FLEET, "--dry-run"])).stdout).toBe(
    `RESULT  NAME            ADDRESS                                  CHANGES
added   Orders          monitor@orders.db.invalid:5432/shop
added   Orders standby  monitor@orders-2.db.invalid:5433/shop
added   Zürich billing  monitor@billing.db.invalid:6432/billing

3 added, 0 changed, 0 unchanged. This was a dry run: nothing was saved.
`,
  );
  expect(await list()).toEqual([]);
  await servers(["import", FLEET]);
  expect(await servers(["remove", "Orders"])).toMatchObject(failure("all its history. Add --yes"));
  expect(await names()).toHaveLength(3);
  expect((await servers(["remove", "Orders", "--yes"])).stdout).toBe(
    'Removed "Orders" and all its history.\n',
  );
  await servers(["remove", String((await list())[0].id), "--yes"]);
  expect(await names()).toEqual(["Zürich billing"]);
});

test("a bad row or too large a file imports nothing", async () => {
  const good = "\uFEFFOur fleet\r\n\r\nName;Host;Port;User\r\na;a.invalid;5432;monitor\r\n";
  expect(await servers(["import", "-"], `${good}b;b.invalid;hunter2;monitor\r\n`)).toMatchObject(
    failure("leafwatch: Nothing was imported.\n  Line 5: port: Write a whole number.\n"),
  );
  expect(await servers(["import", "-"], good.padEnd(2 * MAX_IMPORT_BYTES))).toMatchObject(
    failure("more than 2.0 MB. Split it"),
  );
  expect(await list()).toEqual([]);
  expect((await servers(["import", "--help"])).stdout).toMatch(/2\.0 MB and\s1,000 servers/);
});

test("a certificate's path counts from the imported file", { tags: "long" }, async () => {
  const certificate = "-----BEGIN CERTIFICATE-----\nAAAA\n-----END CERTIFICATE-----\n";
  const path = join(home, "fleet", "pg_service.conf");
  await mkdir(join(home, "fleet"));
  await writeFile(path, "[a]\nhost=a.invalid\nuser=monitor\nsslrootcert=ca.pem\n");
  expect(await servers(["import", path])).toMatchObject(
    failure("Line 4: sslRootCertificate: The file cannot"),
  );
  await writeFile(join(home, "fleet", "ca.pem"), certificate);
  await servers(["import", path]);
  expect(await list()).toMatchObject([{ connection: { sslRootCertificate: certificate } }]);
});

test("the commands start the private store when nothing else has", { tags: "long" }, async () => {
  const own = { LEAFWATCH_DATA_DIR: await mkdtemp(join(tmpdir(), "leafwatch-test-")) };
  try {
    expect((await runCommand(["servers", "import", FLEET], own)).stdout).toContain("3 added");
    expect((await runCommand(["servers", "import", FLEET], own)).stdout).toContain("3 unchanged");
  } finally {
    await rm(own.LEAFWATCH_DATA_DIR, { recursive: true });
  }
});
