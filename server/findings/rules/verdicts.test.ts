import { expect, onTestFinished, test } from "vitest";
import { runCommand } from "../../../test/command.ts";
import { clinic, INDEXES_ONLY, table } from "../../../test/findings.ts";
import { PATIENTLY } from "../../../test/leafwatch.ts";
import { bloatedDatabase, holding, maintain, useOperator } from "../../../test/operations.ts";
import { connectionUrl } from "../../../test/postgres.ts";
import { alertQuery } from "../../alerts/model/alert.ts";
import { readDigest } from "../../alerts/store/digest.ts";
import { serverChangeInput } from "../../clusters/model.ts";
import { serverState } from "../../fleet/model/server-state.ts";
import { indexGaps, summariseIndexGaps } from "../../indexes/format.ts";
import { blindSpots, findingQuery } from "../model.ts";

const it = useOperator({ settings: { autovacuum: "off" } });

async function onlyClinic(options = {}) {
  const site = await clinic(it, options);
  onTestFinished(() => it.leafwatch.api.removeServer(site.id));
  return site;
}

/** What each reader of the verdict says of a fleet of one server. */
async function saidOf(serverId) {
  const { api, databaseUrl, dataDir, context } = it.leafwatch;
  const server = await api.getServer(serverId);
  const env = { LEAFWATCH_DATABASE_URL: databaseUrl, LEAFWATCH_DATA_DIR: dataDir };
  const { code, stdout } = await runCommand(["check"], env);
  const metrics = (await api.getMetrics()).text;
  return {
    status: server.verdict.status,
    state: serverState(server, Date.now()),
    exitCode: code,
    metric: Number(/^leafwatch_cluster_status\{.*\} (\d)$/m.exec(metrics)[1]),
    check: stdout,
    report: /<section aria-label="Verdict">[\s\S]*?<\/section>/.exec(
      (await api.getServerReport(serverId)).text,
    )[0],
    digest: (await readDigest(context.store.db, [], new Date())).notChecked.join(" "),
  };
}

const OK = { status: "ok", exitCode: 0, metric: 0, digest: "" };

function unknownFor(words) {
  const said = expect.stringContaining(words);
  return { status: "unknown", exitCode: 3, metric: 3, check: said, report: said, digest: said };
}

async function alertsOf(serverId) {
  const { items } = await it.leafwatch.api.listAlerts(alertQuery.parse({ serverId }));
  return items.map(({ kind, detail }) => ({ kind, detail })).reverse();
}

test("a database that refuses the role is a blind spot everywhere, and keeps its indexes", async () => {
  const { api } = it.leafwatch;
  const { id, connection, examine } = await onlyClinic();
  const other = await it.server.createDatabase("ledger");
  await other.query("CREATE TABLE entries (id int PRIMARY KEY)");
  const databases = { include: [connection.database, "ledger"] };
  await api.changeServer(id, serverChangeInput.parse({ databases, paused: false }));
  await examine();
  expect(await saidOf(id)).toMatchObject({ ...OK, state: "current" });

  await it.server.query("REVOKE CONNECT ON DATABASE ledger FROM PUBLIC");
  await it.leafwatch.snapshot(id);
  await it.leafwatch.snapshot(id);
  expect(await saidOf(id)).toMatchObject({
    ...unknownFor("Database ledger: This role may not"),
    state: "partial",
  });
  const index = await it.leafwatch.index(id, "entries_pkey");
  expect([index.checks.passed, summariseIndexGaps(index)]).toEqual([[], "Nothing could be checked."]);

  await it.server.query("GRANT CONNECT ON DATABASE ledger TO PUBLIC");
  await examine();
  expect((await api.getServer(id)).verdict.status).toBe("ok");
  expect(await alertsOf(id)).toMatchObject([
    { kind: "server-unchecked", detail: expect.stringContaining("Database ledger") },
    { kind: "server-recovered" },
  ]);
});

test("a failed test of the connection, or scan of one index, ends the last snapshot's OK", async () => {
  const { api } = it.leafwatch;
  const { id, connection, run, examine } = await onlyClinic();
  await run("CREATE TABLE t (k int PRIMARY KEY)");
  await examine();
  const login = (right) => it.server.query(`ALTER ROLE ${connection.user} ${right}`);
  await login("NOLOGIN");
  await api.testServer(id);
  expect(await saidOf(id)).toMatchObject({ ...unknownFor("not permitted to log in"), state: "failing" });
  await login("LOGIN");
  await api.testServer(id);
  expect((await api.getServer(id)).verdict.status).toBe("ok");

  await login("NOLOGIN");
  const scan = await api.requestIndexSnapshot((await it.leafwatch.index(id, "t_pkey")).id, {});
  expect((await it.leafwatch.ended(scan.id)).status).toBe("failed");
  expect(serverState(await api.getServer(id), Date.now())).toBe("failing");
});

test("an index that cannot be read loses what it passed, and alerts only if that lasts", async () => {
  const { id, database, run, examine } = await onlyClinic();
  await run(`${table("t", 20000)} CREATE INDEX t_k ON t (k)`);
  await examine();
  const checks = async () => (await it.leafwatch.index(id, "t_k")).checks;
  expect((await checks()).passed).toContain("bloat");

  const blocker = await holding(database, "BEGIN; LOCK t");
  await it.leafwatch.snapshot(id);
  expect((await checks()).passed).not.toContain("bloat");
  expect((await it.leafwatch.api.getServer(id)).verdict).toMatchObject({
    status: "unknown",
    notChecked: expect.arrayContaining([
      expect.objectContaining({
        subject: expect.stringMatching(/^Bloat.* of public\.t_k$/),
        reason: expect.stringContaining("Locked"),
      }),
    ]),
  });
  expect(await alertsOf(id)).toEqual([]);
  await it.leafwatch.snapshot(id);
  expect(await alertsOf(id)).toMatchObject([{ kind: "server-unchecked" }]);
  await blocker.end();
  await examine();
  expect((await checks()).passed).toContain("bloat");
});

test("a kind that cannot be predicted yet is not checked on its own page, and no warning elsewhere", {
  tags: "long",
}, async () => {
  const { id, database, connection, found } = await onlyClinic(INDEXES_ONLY);
  await database.psql("test/fixtures/verdicts/emptied-gin-unreported.sql");
  expect(await found()).toEqual([]);
  const index = await it.leafwatch.index(id, "offers_tags");
  expect(summariseIndexGaps(index)).toMatch(/^Not checked: bloat, dead entries.* and corruption\.$/);
  expect(blindSpots(indexGaps(index))).toEqual([]);
  const named =
    /^(?=.*Dead entries of [^\n]*public\.offers_tags)(?=.*Bloat of public\.offers_tags: Leafwatch has no earlier state).*NOT CHECKED Corruption/s;
  expect(await saidOf(id)).toMatchObject({ ...OK, check: expect.stringMatching(named) });
  expect(await runCommand(["check", connectionUrl(connection)])).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("NOT CHECKED Dead entries of public.offers_tags"),
  });
});

test("a paused server is unknown once its figures are out of date", async () => {
  const { id, examine } = await onlyClinic();
  await examine();
  const status = async () => (await it.leafwatch.api.getServer(id)).verdict.status;
  expect(await status()).toBe("ok");
  await it.leafwatch.sql("UPDATE runs SET finished_at = now() - interval '3 h' WHERE server_id = $1", [id]);
  expect(await status()).toBe("unknown");
});

test("a fault that comes back opens at once, unless it is near its threshold, and then it is shown waiting", async () => {
  const { api } = it.leafwatch;
  const { id, run, found, stored, database } = await onlyClinic(INDEXES_ONLY);
  const thin = (percent) => [`DELETE FROM t WHERE k % 100 >= ${percent}`, "VACUUM t"];
  const refill = ["TRUNCATE t; INSERT INTO t SELECT generate_series(1, 100000)"];
  const failBuild = () =>
    expect(database.query("CREATE UNIQUE INDEX CONCURRENTLY u_k ON u (k)")).rejects.toThrow();
  await run(`${table("t", 100000)} CREATE INDEX t_k ON t (k); ${table("u", 2, "1 AS k")}`, ...thin(10));
  await failBuild();
  expect(await found()).toEqual(["t_k bloat", "u_k invalid"]);
  await run(...refill, "DROP INDEX u_k");
  expect(await found()).toEqual([]);
  await run(...thin(10));
  await failBuild();
  expect(await found()).toEqual(["t_k bloat", "u_k invalid"]);

  await run(...refill, "DROP INDEX u_k");
  await found();
  await run(...thin(55));
  expect(await found()).toEqual([]);
  const [waiting] = await stored({ state: "waiting" });
  expect(waiting).toMatchObject({ name: "t_k", closedAt: null, summary: expect.stringMatching(/4\d%/) });
  expect((await it.leafwatch.index(id, "t_k")).checks.passed).not.toContain("bloat");
  expect((await saidOf(id)).check).toMatch(/^LEAFWATCH OK: 1 finding waiting to open.*\nWAITING \w+ bloat/);
  await expect(api.changeFinding(waiting.id, { state: "dismissed", note: "x" })).rejects.toThrow(
    "not opened",
  );
  await run(...thin(30));
  expect(await found()).toEqual(["t_k bloat"]);
});

async function findingsOf(serverId) {
  const { items } = await it.leafwatch.api.listFindings(findingQuery.parse({ serverId }));
  return items.map(({ name, kind }) => `${name} ${kind}`).sort();
}

test("a VACUUM closes the findings of every index of its table, with no snapshot asked for", async () => {
  const database = await bloatedDatabase(it.server, "CREATE INDEX t_v ON t (v)");
  await database.query("DELETE FROM t WHERE k % 2 = 0");
  const site = await maintain(it.leafwatch, database.connection);
  await it.leafwatch.api.setServerThresholds(site.serverId, { tinyBytes: 10_000, persistHours: 0 });
  expect(await findingsOf(site.serverId)).toEqual(["t_k dead-entries", "t_v dead-entries"]);
  expect((await site.run("t_k", { kind: "vacuum" })).status).toBe("succeeded");
  await expect.poll(() => findingsOf(site.serverId), PATIENTLY).toEqual([]);
});

test("a clean-up closes the finding about its leftover", { tags: "long" }, async () => {
  const database = await bloatedDatabase(it.server);
  const site = await maintain(it.leafwatch, database.connection, { limits: { maxWaitSeconds: 1 } });
  const writer = await holding(database, "BEGIN; INSERT INTO t VALUES (1)");
  const operation = await site.run("t_k");
  expect(operation.cleanUp.status).toBe("pending");
  const leftovers = async () => (await findingsOf(site.serverId)).filter((name) => name.endsWith("invalid"));
  // A try at the clean-up looks like a build, so a snapshot may pass the leftover over.
  await expect
    .poll(() => it.leafwatch.snapshot(site.serverId).then(leftovers), PATIENTLY)
    .toEqual(["t_k_ccnew invalid"]);
  await writer.end();
  await site.cleaned(operation.id);
  await expect.poll(leftovers, PATIENTLY).toEqual([]);
});
