import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { chmod, mkdir, readdir, readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { gzipSync } from "node:zlib";
import { expect, onTestFinished, test, vi } from "vitest";
import { startCourier } from "../../server/alerts/sending/courier.ts";
import { ENDPOINTS } from "../../server/features.ts";
import { ALL_SERIES } from "../../server/history/store/series.ts";
import { startOperator } from "../../server/maintenance/operator.ts";
import { apiOf } from "../../server/platform/http/endpoint.ts";
import { LOCAL_ADMIN, ROLES } from "../../server/platform/model/access.ts";
import { DAY_MS } from "../../server/platform/model/time.ts";
import { OLDEST_MAJOR } from "../../server/platform/model/versions.ts";
import { PACKAGE_ROOT, VERSION } from "../../server/platform/package.ts";
import { startWorker } from "../../server/runs/worker.ts";
import { pruneIfDue } from "../../server/storage/pruning.ts";
import { runCommand } from "../command.ts";
import { openLeafwatch, PATIENTLY } from "../leafwatch.ts";
import { bloatedDatabase, maintain } from "../operations.ts";
import { startServer } from "../postgres.ts";
import { loginOf } from "../product.ts";
import { startReceiver } from "../receivers.ts";
import { SAMPLE, samplePath } from "./samples.ts";

const FAR_OFF = "2200-01-01T00:00:00Z";
const MORE_INDEXES = `CREATE INDEX "t_k, ""再び""" ON t (k); CREATE INDEX t_hash ON t USING hash (v);
  CREATE TABLE p (k int) PARTITION BY RANGE (k); CREATE TABLE p1 PARTITION OF p DEFAULT;
  INSERT INTO p SELECT generate_series(1, 20000); CREATE INDEX p_k ON p (k);
  CREATE ROLE watcher LOGIN PASSWORD $$${SAMPLE.serverPassword}$$ IN ROLE pg_monitor;
  CREATE ROLE keeper LOGIN SUPERUSER PASSWORD $$${SAMPLE.maintenancePassword}$$`;

const body = (useCase, given) => ENDPOINTS[useCase].body.parse(given);

/** Uses every feature once, against a real server. */
async function use(leafwatch, watched) {
  const { api, ended } = leafwatch;
  const receiver = await startReceiver();
  onTestFinished(receiver.stop);
  const channel = { kind: "webhook", name: "On call", signingSecret: "the signing secret" };
  await api.addChannel(body("addChannel", { ...channel, url: receiver.url }));
  const { connection } = await bloatedDatabase(watched, MORE_INDEXES);
  const { serverId, run, idOf } = await maintain(
    leafwatch,
    { ...connection, user: "watcher", password: SAMPLE.serverPassword },
    { login: { user: "keeper", password: SAMPLE.maintenancePassword } },
    { name: "Orders", tags: ["production"] },
  );
  await api.setServerThresholds(serverId, { bloatBytes: 100_000, tinyBytes: 50_000 });
  await leafwatch.snapshot(serverId);
  await ended((await api.requestTiming(await idOf("t_k"))).id);
  await ended((await api.requestProbe(await idOf("t_k"))).id);
  expect(await run("t_k")).toMatchObject({ status: "succeeded" });
  await leafwatch.snapshot(serverId);
  const note = "Tabs\tand\nlines, a \\. and \\N";
  const [open] = await leafwatch.sql("SELECT id FROM findings WHERE closed_at IS NULL");
  await api.changeFinding(open.id, { state: "dismissed", note });
  await leafwatch.sql("UPDATE alert_deliveries SET next_try_at = now() WHERE status = 'pending'");
  await expect.poll(() => receiver.requests.length, PATIENTLY).toBeGreaterThan(0);
  await api.replaceChannel(1, body("replaceChannel", { ...channel, url: SAMPLE.webhookUrl, enabled: false }));
  await api.addSilence(
    body("addSilence", { tag: "production", kind: "forecast-crossing", until: FAR_OFF, note }),
  );
  const lab = { workloads: ["pgstatindex"], rows: [20_000], caches: ["shared-buffers"], rounds: 2 };
  await api.startLabRun(body("startLabRun", { ...lab, indexTypes: ["primary-key"], orders: ["random"] }));
  await expect.poll(async () => (await api.getLabProgress(1)).status, PATIENTLY).toBe("succeeded");
  for (const role of ROLES.toReversed()) await api.addUser(body("addUser", { ...loginOf(role), role }));
  return apiOf(ENDPOINTS, { ...leafwatch.context, actor: { ...LOCAL_ADMIN, userId: 1 } }).addToken(
    body("addToken", { name: "CI" }),
  );
}

/** Copies of the real snapshots are dated back, so that some are left only as roll-ups. */
async function age({ sql, api, context }) {
  for (const days of [60, 59, 3]) {
    await sql(
      `SELECT ensure_partition(relname, now() - interval '${days} days') FROM pg_class WHERE relkind = 'p'`,
    );
    for (const { table, time } of ALL_SERIES)
      await sql(`INSERT INTO ${table} SELECT copy.* FROM ${table} r,
        jsonb_populate_record(r, jsonb_build_object('${time}', r.${time} - interval '${days} days')) AS copy
        WHERE r.${time} > now() - interval '1 day'`);
  }
  await pruneIfDue(context, new Date(), new AbortController().signal);
  await api.setRetention({ rawDays: 366, rollUpDays: 3660 });
}

async function readEverything({ api, sql }) {
  const tables = {
    servers: "servers",
    indexes: "indexes",
    findings: "findings",
    runs: "runs",
    users: "users",
  };
  const owners = {
    ...tables,
    operations: "operations",
    "alert-channels": "alert_channels",
    "lab-runs": "lab_runs",
  };
  // These tell of the running process, or are worked out afresh by each release.
  const unstored = [
    "getSession",
    "finishOidcSignIn",
    "describeApi",
    "getDemo",
    "getStorage",
    "getForecast",
    "getPolicyPlan",
  ];
  const calls = [];
  for (const [useCase, { method, path, files, query }] of Object.entries(ENDPOINTS)) {
    if (method !== "GET" || files || unstored.includes(useCase)) continue;
    const owner = path.includes("{id}") && owners[path.split("/")[3]];
    const ids = owner ? await sql(`SELECT id::int FROM ${owner} ORDER BY 1`) : [{}];
    const asked = useCase === "listChanges" ? { from: new Date(Date.now() - 2 * DAY_MS).toISOString() } : {};
    if (useCase === "listChanges") asked.to = new Date().toISOString();
    for (const { id } of ids) calls.push({ useCase, id, query: query && asked });
  }
  const read = ({ useCase, id, query }) =>
    api[useCase](...(id ? [id] : []), query && ENDPOINTS[useCase].query.parse(query));
  const today = await Promise.all(calls.map(read));
  vi.useFakeTimers({ toFake: ["Date"], now: Date.now() + 1000 * DAY_MS });
  const later = await Promise.all(calls.map(read)).finally(vi.useRealTimers);
  return calls.map((call, at) => ({ ...call, answer: lasting(today[at], later[at]) }));
}

/** Leaves out what depends on the day of asking. */
function lasting(today, later) {
  if (today === later) return today;
  if (!today || !later || typeof today !== "object") return undefined;
  if (Array.isArray(today))
    return today.length === later.length ? today.map((item, at) => lasting(item, later[at])) : undefined;
  return Object.fromEntries(Object.entries(today).map(([key, value]) => [key, lasting(value, later[key])]));
}

async function checksums() {
  const lines = [];
  for (const folder of ["server/platform/store/migrations", "extension/sql"]) {
    for (const name of await readdir(join(PACKAGE_ROOT, folder))) {
      const hash = createHash("sha256").update(await readFile(join(PACKAGE_ROOT, folder, name)));
      lines.push(`${hash.digest("hex")}  ${folder}/${name}\n`);
    }
  }
  return lines.join("");
}

test.runIf(process.env.RECORD_RELEASE)("records this release's sample store", async () => {
  // Every later major reads the oldest one's dump.
  const [home, watched] = await Promise.all([startServer({ major: OLDEST_MAJOR }), startServer()]);
  const leafwatch = await openLeafwatch(home, { secretKey: SAMPLE.secretKey });
  onTestFinished(() => leafwatch.close().then(() => Promise.all([home.stop(), watched.stop()])));
  // As root, the lab's PostgreSQL is another user.
  await chmod(leafwatch.dataDir, 0o711);
  const parts = [startWorker, startOperator, startCourier].map((start) => start(leafwatch.context));
  const { secret: token } = await use(leafwatch, watched).finally(() =>
    Promise.all(parts.map((part) => part.stop())),
  );
  // Whoever opens the sample must not be sent to a port that is now somebody else's.
  await leafwatch.sql(`UPDATE servers SET address = address || '{"host": "/nonexistent"}'`);
  // Nor is the recording machine's folder of any use to them.
  await leafwatch.sql(
    "UPDATE lab_runs SET machine = replace(machine::text, $1, '/var/lib/leafwatch')::jsonb",
    [leafwatch.dataDir],
  );
  await age(leafwatch);

  await mkdir(samplePath(VERSION, ""));
  const save = (name, text) => writeFile(samplePath(VERSION, name), gzipSync(text, { level: 9 }));
  await save("answers.json.gz", JSON.stringify({ token, calls: await readEverything(leafwatch) }));
  const pgDump = join(home.installation.binDir, "pg_dump");
  const dumped = await promisify(execFile)(pgDump, ["--no-owner", leafwatch.databaseUrl], {
    maxBuffer: 2 ** 26,
  });
  // An older psql does not know these.
  await save("store.sql.gz", dumped.stdout.replace(/^\\(un)?restrict .*\n/gm, ""));
  const env = { LEAFWATCH_DATABASE_URL: leafwatch.databaseUrl };
  expect(await runCommand(["backup", samplePath(VERSION, "store.backup")], env)).toMatchObject({ code: 0 });
  await writeFile(samplePath(VERSION, "scripts.sha256"), await checksums());
});
