import { join } from "node:path";
import fc from "fast-check";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startServer, type TestDatabase, type TestServer } from "../../../test/postgres.ts";
import { describeIndexes } from "../../catalog/queries/files.ts";
import { readIndexes } from "../../catalog/queries/indexes.ts";
import { nameReader } from "../../platform/connections/names.ts";
import { withSession } from "../../platform/connections/session.ts";
import { PACKAGE_ROOT } from "../../platform/package.ts";
import { scanWithStock } from "../pgstattuple.ts";
import { correctDensityFormula } from "./correction.ts";
import { estimateRebuilt } from "./estimate.ts";
import { readIndexStatistics } from "./queries.ts";
import { setupScript } from "./setup-script.ts";

const SEED = Number(process.env.ESTIMATE_SEED ?? 7);
let server: TestServer;

beforeAll(async () => {
  server = await startServer({ extension: false, settings: { autovacuum: "off" } });
  await server.query("CREATE ROLE watcher LOGIN PASSWORD 'w' IN ROLE pg_monitor");
});
afterAll(() => server?.stop());

async function prepare() {
  const database = await server.createDatabase();
  await database.query(`CREATE EXTENSION pgstattuple; ${setupScript(null)}`);
  return database;
}

/** Each step's counters arrive before the next begins, as they do on a server that has run for a while. */
async function run(database: TestDatabase, ...steps: string[]) {
  const client = await database.connect();
  for (const step of steps) {
    await client.query(step);
    await client.query("SELECT pg_stat_force_next_flush()");
  }
  await client.end();
}

function look(database: TestDatabase, access, bestBytesPerRow = null) {
  return withSession(
    { ...database.connection, user: "watcher", password: "w" },
    undefined,
    async (session) => {
      const names = nameReader(session, "UTF8");
      const indexes = await readIndexes(session, names);
      const all = await readIndexStatistics(
        session,
        access,
        indexes.map(({ oid }) => oid),
      );
      const seen = {};
      for (const { oid, name, quotedName, table, fillFactorPercent } of indexes) {
        const { sizeBytes, definition } = (await describeIndexes(session, names, [oid])).get(oid);
        const known = { statistics: all.get(oid), fillFactorPercent, blockBytes: 8192 };
        const figures = (await scanWithStock(session, "public", "btree", [oid], 60_000)).get(oid);
        seen[known.statistics.isToast ? `${table}_toast` : name] = {
          ...{ quotedName, definition, sizeBytes, statistics: known.statistics },
          estimate: estimateRebuilt({ ...known, sizeBytes, bestBytesPerRow }),
          corrected: correctDensityFormula({ ...known, figures }),
        };
      }
      return seen;
    },
  );
}

async function reindexedBytes(database: TestDatabase, { quotedName }) {
  const [{ bytes }] = await database.query(
    `REINDEX INDEX ${quotedName}; SELECT pg_relation_size('${quotedName}')::float8 AS bytes`,
  );
  return bytes;
}

const points = (bytes, trueBytes, { sizeBytes }) => (100 * ((bytes ?? Number.NaN) - trueBytes)) / sizeBytes;

describe("the zoo, as pg_monitor", { tags: "long" }, () => {
  let withScript;
  let without;
  const truth = {};
  const error = (seen, name, method) =>
    Math.abs(points(seen[name][method].rebuiltBytes, truth[name], seen[name]));

  beforeAll(async () => {
    const database = await prepare();
    await database.psql(join(PACKAGE_ROOT, "test/fixtures/index-zoo.sql"));
    withScript = await look(database, "function");
    without = await look(database, "absent");
    for (const name of Object.keys(withScript)) {
      if (!name.endsWith("_toast")) truth[name] = await reindexedBytes(database, withScript[name]);
    }
    expect(Object.keys(truth)).toHaveLength(14);
  });

  test("with the script, the estimate is within 15 points", () => {
    if (process.env.ESTIMATE_DEBUG)
      console.log(
        "ZOO",
        truth.text_duplicates,
        Object.keys(truth)
          .map((n) => `${n} ${error(withScript, n, "estimate").toFixed(1)}`)
          .join("; "),
      );
    // How close `text_duplicates` comes depends on the sample that ANALYZE happens to draw.
    const missed = Object.keys(truth).filter((name) => !(error(withScript, name, "estimate") <= 15));
    expect(missed.filter((name) => name !== "text_duplicates")).toEqual([]);
    // It may be unknown, but must not promise too much.
    const { estimate, sizeBytes } = withScript.text_duplicates;
    expect(estimate.rebuiltBytes ?? sizeBytes).toBeGreaterThan(0.95 * truth.text_duplicates);
  });

  test("without it, fixed widths still show waste, and the rest say what would unlock them", () => {
    for (const name of ["sparse_k", "queue_k", "dead_entries", "partial_open", "composite_include"])
      expect(error(without, name, "estimate"), name).toBeLessThan(2);
    for (const name of ["wide_text", "expression", "text_duplicates", "random_uuid"]) {
      expect(without[name].estimate.rebuiltBytes, name).toBeNull();
      expect(without[name].estimate.caveat, name).toMatch(/setup-script/);
    }
  });

  test("the density formula is corrected for dead rows, and remarks only on what may mislead", () => {
    for (const seen of [withScript, without]) {
      expect(error(seen, "dead_entries", "corrected")).toBeLessThan(2);
      expect(seen.dead_entries.corrected.caveat).toMatch(/^Corrected .* dead tuples/);
      expect(seen.text_duplicates.corrected.caveat).toMatch(/deduplicated/);
      expect(seen.random_uuid.corrected.caveat).toBeNull();
    }
    expect(withScript.fresh_k.corrected.caveat).toBeNull();
    for (const name of Object.keys(truth))
      expect(error(withScript, name, "corrected"), name).toBeLessThan(15);
  });
});

// Of a whole number `n`.
const VALUES = [
  ...["n::int", "n::bigint", "(n % 30000)::smallint", "n % 2 = 0", "md5(n::text)::uuid", "n::float8"],
  ...["n::numeric / 7", "to_timestamp(n)", "'user' || n", "md5(n::text)", "('n' || n)::name", "ARRAY[n, 1]"],
  ...["repeat(md5(n::text), (1 + n % 6)::int)", "CASE WHEN n < 3 THEN '' ELSE repeat(md5(n::text), 3) END"],
];
// Of the row number `g`.
const SPREADS = [
  ...["g", "g % 7", "g / 2", "g / 40", "random() * 900", "random() * 9000", "exp(random() * 14)"],
  ...["1 / (random() ^ 2 + 1e-7)", "CASE WHEN random() < 0.6 THEN g % 400 ELSE g END"],
];
const KEYS = ["(a)", "(a)", "(a, b)", "(b) INCLUDE (a)", "(upper(a::text))", "(coalesce(b, b))", "(id, a)"];
const CONDITIONS = [
  "",
  "",
  "",
  "WHERE a IS NOT NULL",
  "WHERE id % 3 = 0",
  "WHERE id > 9000",
  "WHERE id % 50 = 0",
];
const HISTORIES = [
  "analyzed",
  "analyzed",
  "analyzed",
  "built later",
  "never analyzed",
  "grown",
  "grown, then built",
];

const column = fc
  .tuple(fc.constantFrom(...VALUES), fc.constantFrom(...SPREADS), fc.constantFrom(0, 0, 0, 0.3, 0.97))
  .map(
    ([value, spread, nulls]) =>
      `(SELECT ${value} FROM (SELECT (${spread} + 0 * g)::bigint AS n OFFSET 0) s WHERE random() >= ${nulls})`,
  );
const indexShape = fc.record({
  key: fc.constantFrom(...KEYS),
  condition: fc.constantFrom(...CONDITIONS),
  options: fc.constantFrom(
    "fillfactor = 90",
    "fillfactor = 90",
    "fillfactor = 100",
    "fillfactor = 35",
    "deduplicate_items = off",
  ),
});
const tableShape = fc.record({
  a: column,
  b: column,
  rows: fc.constantFrom(0, 40, 900, 20_000, 20_000, 20_000, 20_000, 20_000),
  history: fc.constantFrom(...HISTORIES),
  indexes: fc.array(indexShape, { minLength: 4, maxLength: 4 }),
});

function stepsOf({ a, b, rows, history, indexes }, at) {
  const select = (count) => `SELECT g AS id, ${a} AS a, ${b} AS b FROM generate_series(1, ${count}) g`;
  const create = (count) => `CREATE UNLOGGED TABLE t${at} AS ${select(count)}`;
  const grow = `INSERT INTO t${at} ${select(rows)}`;
  const analyze = `ANALYZE t${at}`;
  const canCast = !/to_timestamp|ARRAY/.test(a);
  const build = indexes
    .map(({ key, condition, options }) => {
      const keys = canCast ? key : key.replace("upper(a::text)", "a");
      return `CREATE INDEX ON t${at} ${keys} WITH (${options}) ${condition}`;
    })
    .join(";");
  return {
    analyzed: [create(rows), build, analyze],
    "built later": [create(rows), analyze, build],
    "never analyzed": [create(rows), build],
    grown: [create(rows / 20), build, analyze, `INSERT INTO t${at} ${select(rows / 4)}`],
    "grown, then built": [create(rows / 20), analyze, grow, build],
  }[history];
}

test("a fresh index of any shape never shows a gain", async () => {
  const database = await prepare();
  const shapes = fc.sample(tableShape, { seed: SEED, numRuns: 50, unbiased: true });
  // A sample of 3,000 is to these tables what the default is to ones ten times their size.
  await database.query(`ALTER DATABASE ${database.connection.database} SET default_statistics_target = 10`);
  await run(database, "SELECT setseed(0.3)", ...shapes.flatMap(stepsOf));
  const knownShares = [];
  for (const access of ["function", "absent"]) {
    const seen = Object.entries(await look(database, access)).filter(([name]) => !name.endsWith("_toast"));
    const bloated = seen.flatMap(([name, index]) => {
      const { history, a, b } = shapes[Number(/\d+/.exec(name))];
      // Insertions may really have left room, but none that the statistics could know of.
      const methods = history === "grown" ? ["estimate"] : ["estimate", "corrected"];
      return methods.flatMap((method) => {
        const gain = -points(index[method].rebuiltBytes, index.sizeBytes, index);
        const isBloated = gain > 4 && gain * index.sizeBytes > 100 * 2 * 8192;
        return isBloated
          ? [`${gain.toFixed(0)} by ${method}: ${index.definition}, ${history}, ${a}, ${b}`]
          : [];
      });
    });
    expect(seen).toHaveLength(200);
    expect(bloated, access).toEqual([]);
    knownShares.push(seen.filter(([, { estimate }]) => estimate.rebuiltBytes !== null).length / seen.length);
  }
  if (process.env.ESTIMATE_DEBUG) console.log("KNOWN", knownShares);
  // Saying "unknown" of everything would be no achievement.
  expect(knownShares[0]).toBeGreaterThan(0.6);
});

test("wide keys, compressed or kept out of line, and a rare condition show no gain when fresh", async () => {
  const database = await prepare();
  const noise = (parts) => `(SELECT string_agg(md5(g || '-' || p), '') FROM generate_series(1, ${parts}) p)`;
  await run(
    database,
    `CREATE TABLE squeezed AS SELECT g || repeat('x', 1500) AS k FROM generate_series(1, 3000) g;
      CREATE TABLE wide AS SELECT ${noise(30)} AS k FROM generate_series(1, 1500) g;
      CREATE TABLE moved AS SELECT ${noise(75)} AS k FROM generate_series(1, 500) g;
      CREATE TABLE rare AS SELECT g, CASE WHEN g % 200 = 0 THEN ${noise(20)} ELSE '' END AS k FROM generate_series(1, 60000) g;
      CREATE INDEX squeezed_k ON squeezed (k); CREATE INDEX wide_k ON wide (k); CREATE INDEX moved_k ON moved (k);
      CREATE INDEX rare_k ON rare (k) WHERE k <> ''`,
    "ANALYZE",
  );
  const seen = await look(database, "function");
  expect(seen.moved_k.statistics.columns[0].sample.averageBytes).toBe(18);
  expect(seen.wide_k.estimate.rebuiltBytes ?? seen.wide_k.sizeBytes).toBe(seen.wide_k.sizeBytes);
  for (const name of ["squeezed_k", "moved_k", "rare_k"])
    expect(seen[name].estimate.rebuiltBytes, name).toBeNull();
});

test("under pgstattuple, wide entries show no gain when fresh, and real waste still shows", async () => {
  const database = await prepare();
  for (const [parts, fillFactor] of [
    [12, 90],
    [30, 90],
    [44, 90],
    [53, 90],
    [44, 100],
    [44, 50],
  ]) {
    const name = `wide_${parts}_${fillFactor}`;
    await run(
      database,
      `CREATE TABLE ${name} AS SELECT g, (SELECT string_agg(md5(g || '-' || p), '') FROM generate_series(1, ${parts}) p) AS k
        FROM generate_series(1, 1000) g;
      CREATE INDEX ${name}_in ON ${name} (g) INCLUDE (k) WITH (fillfactor = ${fillFactor});
      CREATE INDEX ${name}_k ON ${name} (k) WITH (fillfactor = ${fillFactor})`,
    );
  }
  await run(database, "ANALYZE");
  for (const [name, { corrected, sizeBytes }] of Object.entries(await look(database, "absent")))
    expect(corrected.rebuiltBytes / sizeBytes, name).toBeGreaterThan(0.97);

  await run(database, "DELETE FROM wide_12_90 WHERE g % 4 <> 0", "VACUUM (ANALYZE) wide_12_90");
  const sparse = (await look(database, "absent")).wide_12_90_in;
  expect(points(sparse.corrected.rebuiltBytes, await reindexedBytes(database, sparse), sparse)).toBeCloseTo(
    0,
    -1,
  );
});

test("waste is found in a unique key, a TOAST index, unmerged duplicates, and against the best state", async () => {
  const database = await prepare();
  await run(
    database,
    `CREATE TABLE notes (id bigint PRIMARY KEY, title text, body text, kind int);
      ALTER TABLE notes ALTER body SET STORAGE EXTERNAL;
      INSERT INTO notes SELECT g, md5(g::text), CASE WHEN g <= 9000 THEN repeat('x', 2100) END, g % 4
        FROM generate_series(1, 30000) g;
      CREATE INDEX title ON notes (title);
      CREATE INDEX kind ON notes (kind) WITH (deduplicate_items = off); ALTER INDEX kind RESET (deduplicate_items)`,
    "VACUUM (ANALYZE) notes",
  );
  const before = await look(database, "absent");
  expect(before.notes_pkey.estimate).toMatchObject({
    rebuiltBytes: before.notes_pkey.sizeBytes,
    caveat: null,
  });
  await run(database, "DELETE FROM notes WHERE id % 3 <> 0", "VACUUM (ANALYZE) notes");
  const plain = await look(database, "absent");
  const { title } = await look(database, "absent", before.title.estimate.bytesPerRow);
  const { kind } = await look(database, "function");

  expect(plain.title.estimate.rebuiltBytes).toBeNull();
  const same = (await look(database, "absent", plain.title.estimate.bytesPerRow)).title;
  expect(same.estimate.rebuiltBytes).toBeNull();
  expect(title.estimate.caveat).toMatch(/fewest bytes per row/);
  expect(kind.corrected.caveat).toBe("Corrected from statistics for keys not yet deduplicated.");
  for (const [index, method] of [
    [plain.notes_pkey, "estimate"],
    [plain.notes_toast, "estimate"],
    [title, "estimate"],
    [kind, "estimate"],
    [kind, "corrected"],
  ]) {
    const trueBytes = await reindexedBytes(database, index);
    expect(trueBytes).toBeLessThan(index.sizeBytes / 2);
    expect(Math.abs(points(index[method].rebuiltBytes, trueBytes, index)), index.quotedName).toBeLessThan(3);
  }
});

test("free pages that new rows have filled since the last count are no gain", async () => {
  const database = await prepare();
  const fill = "INSERT INTO refilled SELECT generate_series(1, 30000)";
  await run(
    database,
    "CREATE TABLE refilled (k bigint PRIMARY KEY)",
    fill,
    "DELETE FROM refilled WHERE k % 10 <> 0",
  );
  await run(database, "VACUUM (ANALYZE) refilled", `${fill} ON CONFLICT DO NOTHING`);
  const { refilled_pkey: index } = await look(database, "function");
  expect(index.statistics.indexRows).toBe(3000);
  expect(index.estimate.rebuiltBytes).toBe(index.sizeBytes);
});
