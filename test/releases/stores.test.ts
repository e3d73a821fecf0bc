import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { isPasswordOf } from "../../server/accounts/passwords.ts";
import { readPasswordHash } from "../../server/accounts/store/users.ts";
import { bearerOf } from "../../server/accounts/tokens.ts";
import { ENDPOINTS } from "../../server/features.ts";
import { PACKAGE_ROOT } from "../../server/platform/package.ts";
import { readSealed } from "../../server/platform/store/key/sealed.ts";
import { startWorker } from "../../server/runs/worker.ts";
import { runCommand } from "../command.ts";
import { openLeafwatch, smallDatabase } from "../leafwatch.ts";
import { startServer } from "../postgres.ts";
import { loginOf } from "../product.ts";
import { loadSample, RELEASES, readSample, SAMPLE, samplePath } from "./samples.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

async function restoreSample(release) {
  const { url } = await server.createDatabase();
  const env = { LEAFWATCH_DATABASE_URL: url, LEAFWATCH_SECRET_KEY: SAMPLE.secretKey };
  expect(await runCommand(["restore", samplePath(release, "store.backup")], env)).toMatchObject({ code: 0 });
  return { options: { databaseUrl: url, secretKey: SAMPLE.secretKey } };
}

test("the first release has its sample", () => expect(RELEASES[0]).toBe("0.1.0"));

test("an estimate of no gain that 0.1.0 stored with a caveat becomes unknown", async () => {
  const sample = await loadSample(server, "0.1.0");
  const [{ id }] =
    await sample.query(`UPDATE leafwatch.index_states SET source = 'estimate', reclaimable_bytes = 0,
      figures = jsonb_build_object('source', 'estimate', 'size_bytes', size_bytes, 'rebuilt_bytes', size_bytes, 'caveat', 'Stale.')
    WHERE index_id = (SELECT min(index_id) FROM leafwatch.index_states WHERE size_bytes > 0) RETURNING index_id AS id`);
  const leafwatch = await openLeafwatch(server, sample.options);
  onTestFinished(leafwatch.close);
  expect(await leafwatch.api.getIndex(id)).toMatchObject({
    reclaimableBytes: null,
    latest: { rebuiltBytes: null, caveat: "Stale." },
  });
});

test("times in the year 10000 that 0.1.0 stored can be read", async () => {
  const sample = await loadSample(server, "0.1.0");
  await sample.query(`SET search_path = leafwatch; UPDATE findings SET snoozed_until = '9999-12-31T23:59:59-05:00';
    UPDATE alert_silences SET until = '9999-12-31T23:59:59-05:00'; UPDATE operations SET stop_at = '9999-12-31T23:59:59-05:00'`);
  const { api, close } = await openLeafwatch(server, sample.options);
  onTestFinished(close);
  const page = { limit: 1, offset: 0 };
  const times = [
    (await api.listFindings({ ...page, state: "all" })).items[0].snoozedUntil,
    (await api.listSilences(page)).items[0].until,
    (await api.listOperations(page)).items[0].stopAt,
  ];
  expect(times).toEqual(Array(3).fill("9999-12-31T23:59:59.000Z"));
});

test("the actions that 0.1.0 stored come to declare what they do", async () => {
  const sample = await loadSample(server, "0.1.0");
  const statements = [
    "DROP INDEX CONCURRENTLY i;",
    "REINDEX INDEX i;",
    "VACUUM t;",
    "ROLLBACK PREPARED 'x';",
  ];
  const actions = JSON.stringify(statements.map((statement) => ({ statement })));
  await sample.query(`UPDATE leafwatch.findings SET kind = 'unused', diagnosis = '{"actions": ${actions.replaceAll("'", "''")}}'
    WHERE id = (SELECT min(id) FROM leafwatch.findings)`);
  await (await openLeafwatch(server, sample.options)).close();
  const [{ diagnosis }] = await sample.query("SELECT diagnosis FROM leafwatch.findings ORDER BY id LIMIT 1");
  expect(diagnosis.actions).toMatchObject([
    { effect: "drop", blocksWrites: false, needsDecision: true, language: "sql" },
    { effect: "rebuild", blocksWrites: true, needsDecision: false },
    { effect: "vacuum", blocksWrites: false, needsDecision: false },
    { needsDecision: true },
  ]);
});

test("a store of 0.1.0 gets its tables from its indexes", async () => {
  const sample = await loadSample(server, "0.1.0");
  await sample.query(`SET search_path = leafwatch;
    UPDATE indexes SET table_name = 'gone', dropped_at = now() WHERE id = (SELECT max(id) FROM indexes);
    UPDATE indexes SET table_name = 'toasted', schema_name = 'pg_toast' WHERE id = (SELECT min(id) FROM indexes)`);
  const expected = await sample.query(`SELECT id, database_id, table_schema AS schema, table_name AS name,
      CASE WHEN table_name <> 'toasted' THEN structure::json ->> 'tableOid' END AS oid, table_name = 'gone' AS is_dropped
    FROM leafwatch.indexes WHERE schema_name <> 'pg_toast' OR table_name = 'toasted' ORDER BY id`);
  await (await openLeafwatch(server, sample.options)).close();
  expect(expected.filter(({ oid }) => oid !== null).length).toBeGreaterThan(1);
  expect(
    await sample.query(`SELECT i.id, t.database_id, t.schema_name AS schema, t.name, t.oid::text, t.dropped_at IS NOT NULL AS is_dropped
      FROM leafwatch.indexes i JOIN leafwatch.tables t ON t.id = i.table_id
      WHERE i.schema_name <> 'pg_toast' OR t.name = 'toasted' ORDER BY i.id`),
  ).toEqual(expected);
});

describe.each(RELEASES)("release %s", (release) => {
  test("its migrations and extension scripts are as they were", () => {
    for (const line of readFileSync(samplePath(release, "scripts.sha256"), "utf8").trim().split("\n")) {
      const [expected, path] = line.split("  ");
      const found = createHash("sha256")
        .update(readFileSync(join(PACKAGE_ROOT, path)))
        .digest("hex");
      expect(found, `${path} is released: add a script instead`).toBe(expected);
    }
  });

  test.each([
    ["store", () => loadSample(server, release)],
    ["backup", () => restoreSample(release)],
  ])("its %s opens whole, and can be added to", async (_, load) => {
    const leafwatch = await openLeafwatch(server, (await load()).options);
    onTestFinished(leafwatch.close);
    const { store, vault } = leafwatch.context;
    const { token, calls } = JSON.parse(readSample(release, "answers.json.gz"), (key, value) => {
      // Prose may be reworded.
      if (key === "advice" && Array.isArray(value)) return value.map(() => expect.any(String));
      // The changelog has this: 0.1.0 counted only B-trees, and its sample has one index of another kind.
      if (key === "unpredictedCount" && release === "0.1.0") return value + 1;
      // A sum's last digit depends on the order of its rows.
      return typeof value === "number" && !Number.isInteger(value) ? expect.closeTo(value, 6) : value;
    });
    expect(calls.length).toBeGreaterThan(50);
    for (const { useCase, id, query, answer } of calls) {
      const given = [...(id ? [id] : []), query && ENDPOINTS[useCase].query.parse(query)];
      expect({ answer: await leafwatch.api[useCase](...given) }, `${useCase} ${id}`).toMatchObject({
        answer,
      });
    }

    expect((await readSealed(store.pool)).map(({ stored }) => vault.decrypt(stored))).toEqual(
      expect.arrayContaining([SAMPLE.serverPassword, SAMPLE.maintenancePassword, SAMPLE.webhookUrl]),
    );
    expect(await isPasswordOf(await readPasswordHash(store.db, 1), loginOf("admin").password)).toBe(true);
    expect((await bearerOf(store, token)).actor).toMatchObject({ userId: 1, role: "viewer" });

    const worker = startWorker(leafwatch.context);
    const { id } = await leafwatch.add((await smallDatabase(server, 1)).connection);
    expect(await leafwatch.snapshot(id).finally(worker.stop)).toMatchObject({
      status: "succeeded",
      measuredCount: 1,
    });
  });
});
