import { existsSync } from "node:fs";
import { chmod, mkdtemp, readdir, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { deliverAll, listeningChannel } from "../../test/alerts.ts";
import { makeCertificate, serveTls } from "../../test/certificates.ts";
import { runCommand, startCommand } from "../../test/command.ts";
import { openLeafwatch, PATIENTLY, smallDatabase } from "../../test/leafwatch.ts";
import { holding } from "../../test/operations.ts";
import { startServer } from "../../test/postgres.ts";
import { maintenanceInput } from "../maintenance/model/settings.ts";
import { freePort } from "../platform/local-postgres/scratch-cluster.ts";
import { startWorker } from "../runs/worker.ts";

const secretKey = "the key of this installation";
let server;
let folder;

beforeAll(async () => {
  server = await startServer();
  folder = await mkdtemp(join(tmpdir(), "leafwatch-test-"));
  await chmod(folder, 0o711);
});
afterAll(async () => {
  await server?.stop();
  await rm(folder, { recursive: true });
});

async function install() {
  const leafwatch = await openLeafwatch(server, { secretKey });
  onTestFinished(leafwatch.close);
  const env = { LEAFWATCH_DATABASE_URL: leafwatch.databaseUrl, LEAFWATCH_SECRET_KEY: secretKey };
  return { ...leafwatch, env };
}

const run = (env, ...args) =>
  runCommand(["doctor", ...args], { LEAFWATCH_DATA_DIR: join(folder, "absent"), ...env });

/** `faults` has what is neither ok nor skipped, by topic. The disk is left out, since it is this machine's. */
async function examine(env, ...args) {
  const { code, stdout, stderr } = await run(env, "--format", "json", ...args);
  expect(stderr).toBe("");
  for (const secret of [secretKey, server.connection.password, "hunter2"])
    expect(stdout).not.toContain(secret);
  const report = JSON.parse(stdout);
  function faultsOf(checks) {
    const faults = checks.filter(({ status, topic }) => /warning|failed/.test(status) && topic !== "disk");
    expect(faults.filter(({ fix }) => !fix)).toEqual([]);
    return faults.map(({ status, topic }) => `${status} ${topic}`);
  }
  const checksOf = (name) => (name ? report.servers.find((one) => one.name === name) : report).checks;
  return {
    code,
    ...report,
    faults: (name) => faultsOf(checksOf(name)),
    check: (topic, name) => checksOf(name).find((one) => one.topic === topic),
  };
}

async function contentsOf({ sql }) {
  const tables = await sql(
    "SELECT oid::regclass::text AS name FROM pg_class WHERE relkind = 'r' AND relnamespace::regnamespace::text LIKE 'leafwatch%' ORDER BY 1",
  );
  return sql(
    tables
      .map(({ name }) => `SELECT '${name}', array_agg(t::text ORDER BY t::text) FROM ${name} t`)
      .join(" UNION ALL ")
      .concat(" ORDER BY 1"),
  );
}

test("each server's faults are named with their fixes, and the store is left as it was", async () => {
  const leafwatch = await install();
  const { api, env } = leafwatch;
  const worker = startWorker(leafwatch.context);
  onTestFinished(worker.stop);
  const { connection } = await smallDatabase(server, 1);
  const well = await leafwatch.add(connection, { name: "well", paused: false });
  await leafwatch.snapshot(well.id);
  await expect.poll(async () => (await api.getServer(well.id)).activeRuns, PATIENTLY).toEqual([]);
  const healthy = await examine(env);
  expect([healthy.code, healthy.faults(), healthy.faults("well")]).toEqual([0, [], []]);
  expect(healthy.check("snapshots", "well").status).toBe("ok");
  await worker.stop();

  await server.query("CREATE ROLE bare LOGIN PASSWORD 'hunter2'");
  await leafwatch.add({ ...connection, user: "bare", password: "hunter2" }, { name: "bare" });
  await leafwatch.add({ ...connection, password: "hunter2" }, { name: "refused", paused: false });
  await leafwatch.add({ ...connection, password: "hunter2" }, { name: "paused" });
  const behind = await smallDatabase(server, 0);
  await behind.query("DROP EXTENSION leafwatch; CREATE EXTENSION leafwatch VERSION '1.0'");
  const { id } = await leafwatch.add(behind.connection, { name: "behind" });
  await api.setMaintenance(
    id,
    maintenanceInput.parse({ enabled: true, login: { user: "bare", password: "wrong" } }),
  );
  await leafwatch.sql(`DELETE FROM workers; UPDATE runs SET finished_at = finished_at - interval '9 days', queued_at = now() - interval '1 hour';
    UPDATE servers SET expected_since = now() - interval '9 days' WHERE name = 'well'`);

  const before = await contentsOf(leafwatch);
  const ill = await examine(env);
  expect([ill.code, ill.status]).toEqual([1, "failed"]);
  expect(Object.fromEntries(ill.servers.map(({ name }) => [name, ill.faults(name)]))).toEqual({
    bare: ["warning rows", "warning privileges", "warning statistics", "warning source"],
    behind: ["failed maintenance"],
    paused: ["warning connection"],
    refused: ["failed connection"],
    well: ["failed snapshots"],
  });
  expect(ill.servers.find(({ name }) => name === "behind").checks).toContainEqual(
    expect.objectContaining({
      topic: "extension-version",
      status: "ok",
      commands: [{ language: "sql", text: "ALTER EXTENSION leafwatch UPDATE;" }],
    }),
  );
  expect(ill.faults()).toEqual(["warning workers", "warning queue"]);
  expect(await contentsOf(leafwatch)).toEqual(before);
  expect(existsSync(join(folder, "absent"))).toBe(false);

  const table = await run(env, "bare", "--strict");
  expect(table.code).toBe(1);
  expect(table.stdout).toMatch(
    /WARNING +privileges +Role bare may not .*\n +Fix: .*\n +GRANT pg_monitor TO bare;/,
  );
  expect(table.stdout).not.toContain("refused\n");
  await server.query(ill.check("privileges", "bare").commands[0].text);
  const mended = await examine(env, "bare");
  expect([mended.code, mended.status, mended.faults("bare")]).toEqual([0, "warning", []]);
});

test("an undelivered alert is a warning until it is discarded, also while another waits", {
  tags: "long",
}, async () => {
  const leafwatch = await install();
  onTestFinished(startWorker(leafwatch.context).stop);
  const [gone, down] = [await listeningChannel(leafwatch, "gone"), await listeningChannel(leafwatch, "down")];
  for (const { stop } of [gone, down]) onTestFinished(stop);
  [gone.status, down.status] = [410, 503];
  const { id } = await leafwatch.add({ ...server.connection, port: await freePort() });
  await leafwatch.snapshot(id);
  await deliverAll(leafwatch);
  await leafwatch.sql("UPDATE alert_deliveries SET created_at = now() - interval '5 h'");
  async function deliveries() {
    const { status, summary } = (await examine(leafwatch.env, "--no-servers")).check("deliveries");
    return `${status}: ${summary}`;
  }
  expect(await deliveries()).toMatch(/^warning: 1 alert was not delivered. An alert has waited 5 h/);
  await leafwatch.api.removeChannel(down.id);
  expect(await deliveries()).toBe("warning: 1 alert was not delivered.");
  await leafwatch.api.discardFailedDeliveries(gone.id);
  expect(await deliveries()).toBe("ok: 0 alerts are waiting.");
});

test("a store that is empty, newer, down or under another key is explained and left untouched", async () => {
  const empty = await server.createDatabase();
  const first = await examine({ LEAFWATCH_DATABASE_URL: empty.url });
  expect([first.code, first.faults(), first.check("servers").status]).toEqual([0, [], "skipped"]);
  expect(await empty.query("SELECT FROM pg_namespace WHERE nspname LIKE 'leafwatch%'")).toEqual([]);

  const leafwatch = await install();
  await leafwatch.add(server.connection);
  const stranger = await examine(
    { ...leafwatch.env, LEAFWATCH_SECRET_KEY: "hunter2, which is another key" },
    "--no-servers",
  );
  expect([stranger.code, stranger.faults(), stranger.servers]).toEqual([
    1,
    ["failed key", "warning workers"],
    [],
  ]);

  await leafwatch.sql("INSERT INTO migrations (name, run_on) VALUES ('9999_later', now())");
  const before = await contentsOf(leafwatch);
  const newer = await examine(leafwatch.env);
  expect([newer.code, newer.faults()]).toEqual([1, ["failed store-version"]]);
  expect(newer.check("store-version").fix).toContain("Upgrade Leafwatch");
  expect(await contentsOf(leafwatch)).toEqual(before);

  await server.shutDown();
  const down = await examine(leafwatch.env).finally(() => server.restart());
  expect([down.code, down.faults(), down.check("node").status]).toEqual([1, ["failed store"], "ok"]);
  expect(down.check("store").summary).toContain("cannot be reached");
});

test("every wrong setting is named at once, and open modes get the command that closes them", async () => {
  const wrong = await examine({
    LEAFWATCH_PORT: "http",
    LEAFWATCH_LOG_LEVEL: "loud",
    LEAFWATCH_DATABASE_URL: "hunter2",
  });
  expect([wrong.code, wrong.faults()]).toEqual([1, Array(3).fill("failed settings")]);

  const dataDir = await mkdtemp(join(folder, "it's "));
  await writeFile(join(dataDir, "secret.key"), secretKey);
  await Promise.all([chmod(dataDir, 0o777), chmod(join(dataDir, "secret.key"), 0o644)]);
  const open = await examine({ LEAFWATCH_DATA_DIR: dataDir });
  const quoted = `'${dataDir.replace("'", "'\\''")}`;
  expect(open.checks.flatMap(({ commands }) => commands.map(({ text }) => text))).toEqual([
    `chmod go-w ${quoted}'`,
    `chmod 600 ${quoted}/secret.key'`,
  ]);
  expect([open.code, await readdir(dataDir)]).toEqual([0, ["secret.key"]]);
});

test("a private cluster that is down runs for the check alone, also after Ctrl-C", {
  tags: "long",
}, async () => {
  const env = { LEAFWATCH_DATA_DIR: join(folder, "private") };
  const isRunning = () => existsSync(join(folder, "private/store/data/postmaster.pid"));
  const database = await server.createDatabase();
  await runCommand(["servers", "add", "Shop", database.url, "--paused"], env);
  const found = await examine(env);
  expect([found.faults(), found.check("connection", "Shop").status, isRunning()]).toEqual([
    ["warning workers"],
    "ok",
    false,
  ]);

  await holding(database, "BEGIN; LOCK pg_class");
  const command = startCommand(["doctor"], env);
  await expect.poll(() => server.query("SELECT FROM pg_locks WHERE NOT granted"), PATIENTLY).toHaveLength(1);
  command.child.kill("SIGINT");
  expect([(await command.exited).code, isRunning()]).toEqual([130, false]);
});

test("a real TLS connection is judged by what it verifies, and by its certificate's end", {
  tags: "long",
}, async () => {
  const secure = await startServer();
  onTestFinished(secure.stop);
  const certificate = await makeCertificate(folder, "db", {
    commonName: "db",
    altNames: "IP:127.0.0.1",
    isAuthority: true,
  });
  await serveTls(secure, certificate, certificate);
  const leafwatch = await install();
  const connection = {
    ...secure.connection,
    sslMode: "verify-full",
    sslRootCertificate: certificate.certificate,
  };
  await leafwatch.add(connection, { name: "secure" });
  const { servers } = await examine(leafwatch.env);
  expect(servers[0].checks.filter(({ topic }) => topic === "tls")).toMatchObject([
    { status: "ok", summary: "Encrypted with TLSv1.3. The server's certificate and name are verified." },
    { status: "warning", summary: expect.stringContaining("The server's certificate expires on") },
  ]);
});
