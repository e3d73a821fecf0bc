import { afterAll, beforeAll, expect, test } from "vitest";
import { channelInput } from "../../server/alerts/model/channel.ts";
import { reopenLabRun } from "../../server/lab/store.ts";
import { startJobs } from "../../server/platform/services.ts";
import { openLeafwatch, PATIENTLY } from "../leafwatch.ts";
import { indexesOf } from "../operations.ts";
import { startServer } from "../postgres.ts";
import { startReceiver } from "../receivers.ts";
import { loadSample, SAMPLE } from "./samples.ts";

// 0.1.0 was killed in the middle of every kind of work, and this release is started on its store.

const LAST_SEEN = new Date(Date.now() - 3_600_000).toISOString();
const [RUN, RUNNING_OPERATION, PENDING_CLEAN_UP, LAB_RUN, DELIVERY] = [7, 2, 3, 1, 3];
const PAGE = { limit: 100, offset: 0 };

let server;
let receiver;
let watched;
let leafwatch;
let jobs;

/** The sample's database and roles, on the test server. */
async function restoreWatchedServer(sample) {
  const [{ name }] = await sample.query("SELECT name FROM leafwatch.databases WHERE id = 1");
  const database = await server.createDatabase(name);
  const passwords = { watcher: SAMPLE.serverPassword, keeper: SAMPLE.maintenancePassword };
  for (const [role, password] of Object.entries(passwords))
    await database.query(`CREATE ROLE ${role} LOGIN SUPERUSER PASSWORD $$${password}$$`);
  await database.query(`CREATE EXTENSION leafwatch;
    CREATE TABLE t AS SELECT generate_series(1, 1000) AS k; CREATE INDEX t_k ON t (k);
    CREATE TABLE p1 AS TABLE t; CREATE INDEX p1_k_idx ON p1 (k)`);
  const [{ oid, systemIdentifier }] = await database.query(`
    SELECT oid, system_identifier::text AS "systemIdentifier" FROM pg_database, pg_control_system()
    WHERE datname = current_database()`);
  const { host, port } = database.connection;
  await sample.query(`SET search_path = leafwatch;
    UPDATE servers SET address = address || '${JSON.stringify({ host, port })}',
      node = node || '${JSON.stringify({ systemIdentifier })}';
    UPDATE maintenance_settings SET destination = destination || '${JSON.stringify({ host, port })}';
    UPDATE clusters SET system_identifier = '${systemIdentifier}'; UPDATE databases SET oid = ${oid} WHERE id = 1`);
  return { ...database, intent: { kind: "rebuild", systemIdentifier, database: { oid, name } } };
}

/** Leaves an invalid copy of the table's index, and gives the intent of that rebuild. */
async function interruptRebuild(table, name) {
  const [writer, session] = [await watched.connect(), await watched.connect()];
  await writer.query(`BEGIN; INSERT INTO ${table} VALUES (1)`);
  const { rows } = await session.query(`SELECT '${table}'::regclass::oid AS oid,
    extract(epoch FROM backend_start)::text AS at, set_config('lock_timeout', '100ms', false)
    FROM pg_stat_activity WHERE pid = pg_backend_pid()`);
  await expect(session.query(`REINDEX INDEX CONCURRENTLY ${name}`)).rejects.toThrow("lock timeout");
  await Promise.all([writer.end(), session.end()]);
  const [index, copy] = await indexesOf(watched, table);
  return JSON.stringify({
    ...watched.intent,
    backend: { pid: session.processID, startedAt: rows[0].at },
    formedAt: LAST_SEEN,
    ...{ tableOid: rows[0].oid, indexOid: index.oid, name, quotedName: `public.${name}` },
    ...{ existingOids: [index.oid], copyOid: copy.oid, waitedForTable: false },
  });
}

beforeAll(async () => {
  [server, receiver] = await Promise.all([startServer(), startReceiver()]);
  const sample = await loadSample(server, "0.1.0");
  watched = await restoreWatchedServer(sample);
  await sample.query(`SET search_path = leafwatch;
    INSERT INTO workers VALUES ('killed', '${LAST_SEEN}');
    INSERT INTO runs (server_id, kind, trigger, status, exact, attempt, queued_at, started_at)
    VALUES (1, 'snapshot', 'request', 'running', false, 1, '${LAST_SEEN}', '${LAST_SEEN}');
    SELECT leafwatch_queue.add_job('run', '{"runId": ${RUN}}', 'server:1', max_attempts => 5, job_key => 'run:${RUN}');
    UPDATE leafwatch_queue._private_jobs SET attempts = 1, locked_at = '${LAST_SEEN}', locked_by = 'killed';
    UPDATE leafwatch_queue._private_job_queues SET locked_at = '${LAST_SEEN}', locked_by = 'killed';

    INSERT INTO operations (server_id, index_id, kind, status, trigger, actor, is_dry_run, queued_at, started_at,
      attempt, held_until, intent)
    SELECT 1, index_id, 'rebuild', 'running', 'request', 'local', false, at, at, 1, at + interval '15 s', intent::json
    FROM (VALUES (1, '${await interruptRebuild("t", "t_k")}'), (5, '${await interruptRebuild("p1", "p1_k_idx")}'))
      AS rebuilds (index_id, intent), (SELECT '${LAST_SEEN}'::timestamptz AS at) AS seen;
    UPDATE operations SET preview = (SELECT jsonb_set(preview::jsonb, '{steps,0}',
        preview::jsonb #> '{steps,0}' || '{"status": "running", "after": null}')::json FROM operations WHERE id = 1)
      WHERE id = ${RUNNING_OPERATION};
    UPDATE operations SET status = 'cancelled', finished_at = started_at, reason = 'It was cancelled.',
      clean_up = '{"status": "pending", "summary": "It is still there.", "statement": null}' WHERE id = ${PENDING_CLEAN_UP};

    UPDATE lab_runs SET status = 'running', finished_at = NULL, seen_at = '${LAST_SEEN}';
    UPDATE lab_cells SET result = NULL WHERE position = 2;

    UPDATE alert_deliveries SET status = 'pending', try_count = 1, last_tried_at = NULL, outcome = NULL,
      held_until = '${LAST_SEEN}'::timestamptz + interval '20 s', give_up_at = now() + interval '1 day' WHERE id = ${DELIVERY}`);

  leafwatch = await openLeafwatch(server, sample.options);
  const channel = { kind: "webhook", name: "On call", url: receiver.url, signingSecret: "x".repeat(16) };
  await leafwatch.api.replaceChannel(1, channelInput.parse(channel));
  jobs = startJobs(leafwatch.context);
});

afterAll(async () => {
  await jobs?.stop();
  await leafwatch?.close();
  receiver?.stop();
  await server?.stop();
});

async function cleaned(operationId) {
  const read = () => leafwatch.api.getOperation(operationId);
  await expect.poll(async () => (await read()).cleanUp, PATIENTLY).toMatchObject({ status: "done" });
  const { items } = await leafwatch.api.listAudit({ operationId, ...PAGE });
  return {
    ...(await read()),
    audit: items.toReversed().map(({ action, outcome }) => `${action} ${outcome}`),
  };
}

test("a running run is handed on, and ends", async () => {
  expect(await leafwatch.ended(RUN)).toMatchObject({ status: "succeeded", startedAt: LAST_SEEN });
  expect(await leafwatch.sql("SELECT attempt FROM runs WHERE id = $1", [RUN])).toEqual([{ attempt: 2 }]);
  expect(await leafwatch.sql("SELECT FROM workers WHERE id = 'killed'")).toEqual([]);
});

test("a running rebuild is cleaned up, and not tried again", async () => {
  expect(await cleaned(RUNNING_OPERATION)).toMatchObject({
    status: "failed",
    reason: expect.stringContaining("Its worker died"),
    preview: { steps: [{ status: "interrupted" }] },
    audit: ["clean-up started", "clean-up succeeded", "conclude failed"],
  });
  expect(await indexesOf(watched, "t")).toMatchObject([{ name: "t_k", isValid: true }]);
});

test("a pending clean-up is finished, and the channel is told", async () => {
  expect(await cleaned(PENDING_CLEAN_UP)).toMatchObject({
    status: "cancelled",
    finishedAt: LAST_SEEN,
    audit: ["clean-up started", "clean-up succeeded", "clean-up done"],
  });
  expect(await indexesOf(watched, "p1")).toMatchObject([{ name: "p1_k_idx", isValid: true }]);
  await expect
    .poll(() => receiver.requests.flatMap(({ json }) => json.alerts), PATIENTLY)
    .toContainEqual(expect.objectContaining({ path: `/operations/${PENDING_CLEAN_UP}`, isResolved: true }));
});

test("a running lab run was interrupted at its last heartbeat, and can go on", async () => {
  const read = () => leafwatch.api.getLabProgress(LAB_RUN);
  expect(await read()).toMatchObject({ status: "interrupted", finishedAt: LAST_SEEN, doneCount: 2 });
  expect(await reopenLabRun(leafwatch.context.store.db, LAB_RUN)).toMatchObject({ attempt: 2 });
  expect(await read()).toMatchObject({ status: "running", doneCount: 2 });
});

test("a held delivery is tried again, under its own id", async () => {
  const read = async () => (await leafwatch.api.listDeliveries(PAGE)).items.find(({ id }) => id === DELIVERY);
  await expect.poll(read, PATIENTLY).toMatchObject({ status: "delivered", tryCount: 2 });
  const { messageId } = await read();
  expect(receiver.requests.filter(({ json }) => json.id === messageId)).toHaveLength(1);
});
