import { afterAll, beforeAll, describe, expect, test, vi } from "vitest";
import { runCommand } from "../../../test/command.ts";
import { lookAt, reindexedBytes, runSteps } from "../../../test/look.ts";
import { connectionUrl, startServer } from "../../../test/postgres.ts";
import { setupScript } from "../../sources/estimate/setup-script.ts";

// Each check against what a real REINDEX does, as pg_monitor, from every source.

const FIXTURES = "test/fixtures/verdicts";
const SMALL = { threshold: { bloatBytes: 100_000, tinyBytes: 50_000, deadEdgeLeaves: 20 } };
let server;

beforeAll(async () => {
  server = await startServer({ settings: { autovacuum: "off" } });
  await server.query("CREATE ROLE watcher LOGIN PASSWORD 'w' IN ROLE pg_monitor");
  // Every look at a server without the extension says how to install it.
  vi.spyOn(process.stderr, "write").mockReturnValue(true);
});
afterAll(async () => {
  vi.restoreAllMocks();
  await server?.stop();
});

const watcher = ({ connection }) => ({ ...connection, user: "watcher", password: "w" });

/** With and without pgstattuple and the set-up script. */
async function lookEveryWay(database, options = SMALL) {
  const seen = {};
  for (const [way, step] of [
    ["estimate", "SELECT"],
    ["pgstattuple", "CREATE EXTENSION pgstattuple"],
    ["pgstattuple and script", setupScript(null)],
    ["estimate and script", "DROP EXTENSION pgstattuple"],
  ]) {
    await database.query(step);
    seen[way] = await lookAt(watcher(database), options);
  }
  return seen;
}

/** What the looks got wrong, by a real rebuild of each index. */
async function faultsOf(database, seen, tolerance) {
  const faults = [];
  for (const [name, index] of Object.entries(Object.values(seen)[0])) {
    const { sizeBytes } = index.figures;
    if (sizeBytes < 250_000) continue;
    const truth = (await reindexedBytes(database, index)) / sizeBytes;
    for (const [way, { [name]: found }] of Object.entries(seen)) {
      const predicted = found.figures.rebuiltBytes && found.figures.rebuiltBytes / sizeBytes;
      const isWrong =
        (predicted === null ? !found.figures.caveat : Math.abs(predicted - truth) > tolerance) ||
        (found.ends.bloat === "clear" && truth < 0.5) ||
        (found.ends.bloat === "raised" && truth > 0.65);
      if (isWrong) faults.push(`${name} by ${way}: ${predicted} for ${truth}, ${found.ends.bloat}`);
    }
  }
  return faults;
}

describe("B-trees of many shapes", () => {
  const KEYS = {
    id: "UNIQUE (id)",
    parent: "(parent)",
    digest: "(digest)",
    nulls: "UNIQUE (rare)",
    text_nulls: "UNIQUE (rare_text)",
    pair_nulls: "UNIQUE (state, rare)",
    all_null: "UNIQUE (digest, nothing)",
    dependent: "(org, project)",
    switched_off: "(state)",
  };
  const thin = "DELETE FROM % WHERE random() < 0.65";
  const HISTORIES = {
    grown: ["VACUUM ANALYZE %"],
    thinned: [thin, "VACUUM ANALYZE %"],
    dead: ["VACUUM ANALYZE %", thin],
    analyzed: [thin, "ANALYZE %"],
    skipped: ["VACUUM ANALYZE %", thin, "VACUUM (INDEX_CLEANUP off) %"],
    rebuilt: ["VACUUM ANALYZE %", thin, "REINDEX TABLE %"],
    reanalyzed: [thin, "REINDEX TABLE %", "ANALYZE %"],
  };
  const select = (rows) => `SELECT g AS id, (random() * 2000)::int AS parent, md5(g::text) AS digest,
    CASE WHEN g % 20 = 0 THEN g END AS rare, CASE WHEN g % 4 = 0 THEN md5(g::text) END AS rare_text, 's' || g % 5 AS state,
    g % 400 / 20 AS org, g % 400 AS project, NULL::text AS nothing FROM generate_series(1, ${rows}) g`;
  let database;
  let seen;
  const endsOf = (way, history, kind) =>
    Object.keys(KEYS).map((key) => seen[way][`${history}_${key}`].ends[kind]);

  beforeAll(async () => {
    database = await server.createDatabase();
    for (const [table, history] of Object.entries(HISTORIES)) {
      const indexes = Object.entries(KEYS).map(([name, key]) =>
        key.replace(/^(UNIQUE)?/, `CREATE $1 INDEX ${table}_${name} ON ${table} `),
      );
      await runSteps(
        database,
        `SELECT setseed(0.13); CREATE UNLOGGED TABLE ${table} AS ${select(0)}; ${indexes.join(";")}`,
        `INSERT INTO ${table} ${select(30_000)}; ALTER INDEX ${table}_switched_off SET (deduplicate_items = off)`,
        ...history.map((step) => step.replace("%", table)),
      );
    }
    seen = await lookEveryWay(database);
  });

  test("each has about its size after REINDEX or is unknown, and no check contradicts the rebuild", async () => {
    expect(await faultsOf(database, seen, 0.2)).toEqual([]);
  });

  test("a healthy table is checked, and a thinned one is found", () => {
    for (const way of ["pgstattuple", "pgstattuple and script", "estimate and script"]) {
      expect(new Set(endsOf(way, "grown", "bloat")), way).toEqual(new Set(["clear"]));
      expect(new Set(endsOf(way, "grown", "dead-entries")), way).toEqual(new Set(["clear"]));
      for (const key of ["id", "digest"]) expect(seen[way][`thinned_${key}`].ends.bloat).toBe("raised");
    }
    const { figures } = seen["estimate and script"].grown_nulls;
    expect(figures.rebuiltBytes).toBeGreaterThan(2 * figures.sizeBytes);
  });

  test("dead entries are suspected where they are, and never in a rebuilt index", () => {
    for (const way of Object.keys(seen)) {
      for (const kind of ["dead-entries", "dead-edge", "bloat"])
        for (const history of ["rebuilt", "reanalyzed"])
          expect(endsOf(way, history, kind), `${history} ${kind} by ${way}`).not.toContain("raised");
      expect(seen[way].rebuilt_id.ends["dead-entries"], way).toBe("clear");
      for (const history of ["dead", "skipped"])
        expect(new Set(endsOf(way, history, "dead-entries")), way).toEqual(new Set(["raised"]));
      for (const key of ["parent", "digest", "dependent"])
        expect(seen[way][`analyzed_${key}`].ends["dead-entries"], way).not.toBe("clear");
      expect(seen[way].analyzed_id.results["dead-entries"].causeKind).toBe("autovacuum-off");
      expect(seen[way].skipped_id.results["dead-entries"].causeKind).toBe("index-cleanup-skipped");
    }
  });
});

test("keys that decide one another, and a column of nulls", { tags: ["long"] }, async () => {
  const database = await server.createDatabase();
  await database.psql(`${FIXTURES}/without-the-extension.sql`);
  const options = { threshold: { bloatBytes: 2 ** 20 } };
  const seen = await lookEveryWay(database, options);
  await database.query("CREATE EXTENSION pgstattuple");
  seen["small budget"] = await lookAt(watcher(database), { ...options, maxPages: 1000 });
  expect(await faultsOf(database, seen, 0.05)).toEqual([]);
});

test("`scan` prints no gain of 0, and `check` does not pass, where an estimate cannot tell", async () => {
  const database = await server.createDatabase();
  await runSteps(
    database,
    `CREATE TABLE members AS SELECT g % 1000 / 5 AS org, g % 1000 AS project FROM generate_series(1, 200000) g;
      CREATE INDEX members_key ON members (org, project); DELETE FROM members WHERE random() < 0.65`,
    "VACUUM ANALYZE members",
    setupScript(null),
  );
  const args = [connectionUrl(watcher(database)), "--threshold", "bloatBytes=500kB", "--format", "json"];
  const [scan, check] = await Promise.all([runCommand(["scan", ...args]), runCommand(["check", ...args])]);
  expect(JSON.parse(scan.stdout).indexes).toMatchObject([
    { rebuiltBytes: null, reclaimableBytes: null, caveat: expect.stringContaining("repeat") },
  ]);
  expect(check.code).toBe(3);
});

test("an index that was built after its table's deletes has no dead entries and no dead edge", async () => {
  const database = await server.createDatabase();
  await database.psql(`${FIXTURES}/rebuilt-index-called-dead.sql`);
  await runSteps(
    database,
    "CREATE TABLE queue AS SELECT generate_series(1, 100000) AS k; CREATE INDEX early ON queue (k)",
    "DELETE FROM queue WHERE k <= 75000",
    "CREATE INDEX late ON queue (k DESC)",
  );
  for (const [way, { f_rebuilt, early, late }] of Object.entries(await lookEveryWay(database))) {
    expect(Object.values(f_rebuilt.ends), way).not.toContain("raised");
    expect(Object.values({ ...late.ends, duplicate: null }), way).not.toContain("raised");
    expect(early.ends, way).toMatchObject({ "dead-entries": "raised", "dead-edge": "raised" });
  }
});

test("a scan that does not look for dead rows, or counters that are off, clear nothing", async () => {
  const database = await server.createDatabase();
  await runSteps(
    database,
    `CREATE EXTENSION leafwatch; CREATE TABLE t AS SELECT generate_series(1, 40000) AS k; CREATE INDEX t_k ON t (k);
      CREATE TABLE undone (k int); CREATE INDEX undone_k ON undone (k);
      CREATE TABLE tiny AS SELECT 1 AS k, ARRAY[1] AS tags; CREATE INDEX tiny_k ON tiny (k);
      CREATE INDEX tiny_gin ON tiny USING gin (tags); CREATE INDEX tiny_hash ON tiny USING hash (k)`,
    "DELETE FROM t WHERE k % 4 <> 0",
    "BEGIN; INSERT INTO undone SELECT generate_series(1, 40000); ROLLBACK",
  );
  const options = { ...SMALL, deadRows: false };
  const { t_k, undone_k } = await lookAt(watcher(database), options);
  for (const { ends } of [t_k, undone_k])
    expect(ends).toMatchObject({ bloat: "blind spot", "dead-entries": "raised" });

  await database.query(
    `DROP EXTENSION leafwatch; ALTER DATABASE ${database.connection.database} SET track_counts = off`,
  );
  const seen = await lookAt(watcher(database), options);
  expect(seen.t_k.ends).toMatchObject({ "dead-entries": "blind spot", "dead-edge": "known limit" });
  const clear = { bloat: "clear", "dead-entries": "clear", "dead-edge": "clear", fragmented: "clear" };
  expect(seen.tiny_k.ends).toMatchObject(clear);
  expect([seen.tiny_gin.ends["gin-pending"], seen.tiny_hash.ends.bloat]).toEqual(["clear", "clear"]);
});

test("hash, GiST and SP-GiST indexes are bloated only if a rebuild shrinks them", async () => {
  const database = await server.createDatabase();
  await database.query("CREATE EXTENSION leafwatch; CREATE EXTENSION cube");
  const create = (prefix) => `CREATE INDEX ${prefix}_hash ON t USING hash (k);
    CREATE INDEX ${prefix}_nulls ON t USING hash (rare); CREATE INDEX ${prefix}_partial ON t USING hash (k) WHERE rare > 0;
    CREATE INDEX ${prefix}_boxes ON t USING gist (box(at, point(0, 0))); CREATE INDEX ${prefix}_points ON t USING gist (at);
    CREATE INDEX ${prefix}_some ON t USING gist (at) WHERE k % 2 = 0; CREATE INDEX ${prefix}_quad ON t USING spgist (at)`;
  await runSteps(
    database,
    `CREATE UNLOGGED TABLE t AS SELECT g AS k, CASE WHEN g % 500 = 0 THEN g END AS rare, point(g, g) AS at
      FROM generate_series(1, 40000) g; ${create("old")}`,
    "DELETE FROM t WHERE k > 5000",
    "VACUUM ANALYZE t",
    `${create("new")}; CREATE INDEX new_cubes ON t USING gist (cube(k, k + 1)) WHERE k <= 300`,
  );
  const options = { threshold: { bloatBytes: 40_000, tinyBytes: 0 } };
  const raised = [];
  for (const [name, index] of Object.entries(await lookAt(watcher(database), options))) {
    const { sizeBytes } = index.figures;
    const gainBytes = sizeBytes - (await reindexedBytes(database, index));
    expect(index.ends.bloat, name).not.toBe("blind spot");
    if (index.ends.bloat === "raised") raised.push(name);
    expect(index.results.bloat.bytesAtStake ?? 0, name).toBeLessThanOrEqual(gainBytes + 0.2 * sizeBytes);
  }
  expect(raised).toEqual(expect.arrayContaining(["old_hash", "old_nulls", "old_partial", "old_points"]));
  expect(raised.filter((name) => name.startsWith("new"))).toEqual([]);
});

test("a fresh hash index on a column of mostly nulls is not bloated", { tags: ["long"] }, async () => {
  const database = await server.createDatabase();
  await database.query("CREATE EXTENSION leafwatch");
  await database.psql(`${FIXTURES}/sparse-hash-called-bloated.sql`);
  expect((await lookAt(watcher(database))).jobs_claim.ends.bloat).toBe("clear");
});

test("a partitioned index is not cleared by partitions that were not checked", async () => {
  const database = await server.createDatabase();
  const partitions = [0, 1, 2].map(
    (n) => `CREATE TABLE p${n} PARTITION OF p FOR VALUES WITH (MODULUS 3, REMAINDER ${n});`,
  );
  await runSteps(
    database,
    `CREATE TABLE p (k int, digest text) PARTITION BY HASH (k); ${partitions.join("")}
      INSERT INTO p SELECT g, md5(g::text) FROM generate_series(1, 30000) g;
      CREATE UNIQUE INDEX p_k ON p (k); CREATE INDEX p_digest ON p (digest)`,
    "VACUUM ANALYZE p",
  );
  const bloatOf = async (bloatBytes) => {
    const seen = await lookAt(watcher(database), { threshold: { bloatBytes, tinyBytes: 0 } });
    return [seen.p_k, seen.p_digest, seen.p0_digest_idx].map(({ ends }) => ends.bloat);
  };
  // Either each partition is a blind spot, or they are too small for that and their parent is.
  expect(await bloatOf(100_000)).toEqual(["clear", "known limit", "blind spot"]);
  expect(await bloatOf(1_000_000)).toEqual(["clear", "blind spot", "clear"]);
});
