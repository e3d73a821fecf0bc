import { readFile } from "node:fs/promises";
import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../postgres.ts";
import { variants } from "../suite.ts";
import { CREATE_EXTENSIONS, probeRange, scanEachWay } from "./scans.ts";

const ROUNDS = 8;

const SCANS = [
  ["btree", "leafwatch_pgstatindex($1, $2)"],
  ["btree", "leafwatch_btree($1, streaming => $2)"],
  ["btree", "leafwatch_btree($1, 20, streaming => $2)"],
  ["btree", "leafwatch_range_probe($1, random(), 10000, $2)"],
  ["hash", "leafwatch_pgstathashindex($1, $2)"],
  ["hash", "leafwatch_pages($1, 20, streaming => $2)"],
  ["hash", "leafwatch_predict($1, streaming => $2)"],
];

async function churn(client) {
  for (let round = 0; round < ROUNDS; round += 1) {
    await client.query("INSERT INTO busy SELECT random() * 1e9 FROM generate_series(1, 5000)");
    await client.query(`DELETE FROM busy WHERE k / 250000000 = ${round % 4}`);
    await client.query("VACUUM busy");
  }
}

async function dropAndRebuild(client) {
  for (let round = 0; round < ROUNDS; round += 1) {
    for (const kind of ["btree", "hash"]) {
      await client.query(`DROP INDEX doomed_${kind}`);
      await client.query(`CREATE INDEX doomed_${kind} ON doomed USING ${kind} (k)`);
      await client.query(`REINDEX INDEX doomed_${kind}`);
    }
    await client.query("TRUNCATE doomed; INSERT INTO doomed SELECT generate_series(1, 5000)");
    await client.query("DELETE FROM doomed WHERE k < 2000");
    await client.query("REINDEX INDEX CONCURRENTLY doomed_btree");
  }
}

/** Resolves to how the scans of each table ended. */
async function scanUntil(client, isDone) {
  const outcomes = { busy: new Set(), doomed: new Set() };
  for (let streaming = true; !isDone(); streaming = !streaming) {
    for (const [table, seen] of Object.entries(outcomes)) {
      for (const [kind, call] of SCANS) {
        const scan = client.query(`SELECT ${call}`, [`${table}_${kind}`, streaming]);
        seen.add(await scan.then(() => "row").catch((error) => error.message.replace(/\d+|".*"/, "_")));
      }
    }
  }
  return outcomes;
}

test.each(variants(2, [18, 14, 17]))(
  "on PostgreSQL %i, scans survive inserts, VACUUM, DROP, TRUNCATE and REINDEX",
  async (major) => {
    // Few buffers, so that scans really read while others write.
    const server = await startServer({ major, settings: { shared_buffers: "2MB", autovacuum: "off" } });
    onTestFinished(server.stop);
    await server.query(CREATE_EXTENSIONS);
    for (const table of ["busy", "doomed"]) {
      await server.query(`
      CREATE TABLE ${table} AS SELECT (random() * 1e9)::int AS k FROM generate_series(1, 20000);
      CREATE INDEX ${table}_btree ON ${table} (k) WITH (fillfactor = 20);
      CREATE INDEX ${table}_hash ON ${table} USING hash (k) WITH (fillfactor = 20)`);
    }
    const [writer, dropper, scanner] = await Promise.all([
      server.connect(),
      server.connect(),
      server.connect(),
    ]);

    let isDone = false;
    const changes = Promise.all([churn(writer), dropAndRebuild(dropper)]).finally(() => {
      isDone = true;
    });
    const [outcomes] = await Promise.all([scanUntil(scanner, () => isDone), changes]);

    expect([...outcomes.busy]).toEqual(["row"]);
    const allowed = [
      "row",
      "relation _ does not exist",
      "could not open relation with OID _",
      "index _ is not valid",
    ];
    expect(allowed).toEqual(expect.arrayContaining([...outcomes.doomed]));
    for (const kind of ["btree", "hash"]) {
      const { stock, on, off } = await scanEachWay(scanner, kind, `busy_${kind}`);
      expect([on, off]).toEqual([stock, stock]);
    }
    expect(await readFile(server.logFile, "utf8")).not.toMatch(/WARNING|PANIC|deadlock|terminated by signal/);
  },
);

test("a probe meets each lasting row once, while leaves split and go and the table is truncated", async () => {
  const server = await startServer({ settings: { shared_buffers: "2MB", autovacuum: "off" } });
  onTestFinished(server.stop);
  await server.query(`CREATE EXTENSION leafwatch;
    CREATE TABLE busy AS SELECT 1000 * generate_series(1, 20000) AS k; CREATE INDEX busy_k ON busy (k)`);
  const [writer, prober] = await Promise.all([server.connect(), server.connect()]);
  let round = 0;
  let isDeleting = false;
  const changes = (async () => {
    for (; round < ROUNDS; round += 1) {
      // These rows count as alive until the rollback, so the count is exact only after it.
      await writer.query(`BEGIN; INSERT INTO busy SELECT ${round} * 2000000 + 7 * generate_series(1, 10000)`);
      await writer.query("ROLLBACK");
      isDeleting = true;
      await writer.query("VACUUM (INDEX_CLEANUP ON) busy");
      isDeleting = false;
    }
  })();
  const extras = [];
  while (round < ROUNDS) {
    const [roundBefore, wasDeleting] = [round, isDeleting];
    const row = await probeRange(prober, "busy_k", "0, 1000000");
    expect(row.reached_end).toBe(true);
    if (wasDeleting && round === roundBefore) expect(row.live_entries).toBe(20_000);
    expect(row.live_entries).toBeGreaterThanOrEqual(20_000);
    extras.push(row.entries - 20_000);
  }
  await changes;
  expect(Math.max(...extras)).toBeGreaterThan(0);
  // VACUUM passes over a page that a reader has pinned, so only one that runs alone leaves nothing.
  await writer.query("VACUUM (INDEX_CLEANUP ON) busy");
  expect(await probeRange(prober, "busy_k", "0, 1000000")).toMatchObject({ entries: 20_000 });
});
