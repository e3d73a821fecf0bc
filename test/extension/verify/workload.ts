import { join } from "node:path";
import type pg from "pg";
import { runProgram, serverUser } from "../../../server/platform/local-postgres/program.ts";
import type { TestServer } from "../../postgres.ts";
import { runEach } from "../scans.ts";

// Sound indexes of every awkward shape, and work that keeps changing them.

const ROWS = 600;

/** Equal keys differ in their bytes: in case, in scale, in the sign of zero, and in how they are compressed. */
const MIXED_VALUES = `
  (random() * 20)::int,
  round((random() * 30)::int::numeric, (random() * 3)::int),
  CASE WHEN random() < 0.5 THEN 'word' ELSE 'WÖRD' END || (random() * 40)::int,
  CASE WHEN random() < 0.9 THEN md5(random()::text) ELSE repeat(md5((random() * 5)::int::text), (5 + random() * 150)::int) END,
  CASE WHEN random() < 0.1 THEN ('{0,-0,NaN,Infinity}'::float8[])[(1 + random() * 3)::int] ELSE random() END,
  ARRAY[(random() * 9)::int::text, nullif((random() * 2)::int, 1)::text],
  jsonb_build_object('a', round(random()::numeric, 1), 'b', jsonb_build_array(random() < 0.5, 'x')),
  CASE WHEN random() < 0.7 THEN (random() * 99)::int END`;
const MIXED_COLUMNS = "city, amount, word, body, ratio, tags, doc, sparse";
const insertMixed = (rows: number): string =>
  `INSERT INTO mixed (${MIXED_COLUMNS}) SELECT ${MIXED_VALUES} FROM generate_series(1, ${rows})`;

const MIXED_INDEXES = [
  "(city)",
  "(amount)",
  "(word)",
  "(body)",
  "(ratio DESC NULLS LAST)",
  "(tags)",
  "(doc)",
  "(sparse NULLS FIRST, city DESC, word)",
  "(city) INCLUDE (amount, body)",
  "(lower(body), (amount * 2))",
  "((city::text::name))",
  "(amount) WHERE city < 7 AND sparse IS NOT NULL",
  "(body text_pattern_ops) WHERE length(body) > 40",
];

/** PostgreSQL 14 is tested without ICU, so there citext makes unlike keys equal. */
function schema(major: number): string {
  const hasIcu = major >= 17;
  return `
    ${hasIcu ? "CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false)" : "CREATE EXTENSION citext"};
    CREATE TABLE mixed (id serial PRIMARY KEY, gone text DEFAULT 'x', city int, amount numeric,
      word ${hasIcu ? "text COLLATE loose" : "citext"}, body text, ratio float8, tags text[], doc jsonb, sparse int,
      touches int DEFAULT 0) WITH (fillfactor = 70);
    ${insertMixed(ROWS)};
    ALTER TABLE mixed DROP gone, ADD added text DEFAULT 'default', ADD added_null int;
    ${[...MIXED_INDEXES, "(added, added_null)"].map((list) => `CREATE INDEX ON mixed ${list}`).join(";")};

    CREATE TABLE seats (id int PRIMARY KEY, seat int UNIQUE DEFERRABLE INITIALLY DEFERRED, code text, holder int,
      is_open bool, touches int DEFAULT 0) WITH (fillfactor = 70);
    INSERT INTO seats SELECT g, g, lpad(g::text, 60), nullif(g % 3, 0) * 10000 + g, g % 2 = 0 FROM generate_series(1, ${ROWS}) g;
    CREATE UNIQUE INDEX ON seats (code) INCLUDE (seat);
    CREATE UNIQUE INDEX ON seats (holder);
    CREATE UNIQUE INDEX ON seats (holder, id) ${major >= 15 ? "NULLS NOT DISTINCT" : ""};
    CREATE UNIQUE INDEX ON seats (((id + 1) / 2)) WHERE is_open;

    CREATE TABLE queue (id serial, job text COLLATE "C");
    CREATE UNIQUE INDEX ON queue (lpad(id::text, 300, '0'));
    CREATE INDEX ON queue (job);

    CREATE TABLE files (id serial, content text);
    ALTER TABLE files ALTER content SET STORAGE EXTERNAL;
    CREATE INDEX ON files (content);

    CREATE TABLE chains WITH (fillfactor = 30) AS SELECT g AS id, 0 AS a, 0 AS b FROM generate_series(1, 300) g;
    CREATE INDEX chains_moving ON chains (a)`;
}

const some = (modulus: number): string => `id % ${modulus} = (SELECT floor(random() * ${modulus}))`;

/** Stays open for a moment, so that checks meet its rows in progress. */
const lingering = (end: "COMMIT" | "ROLLBACK", ...statements: string[]): string =>
  ["BEGIN", ...statements, "SELECT pg_sleep(0.01)", end].join(";");

const changeMixed = (round: number, major: number): string[] => [
  lingering("COMMIT", insertMixed(20)),
  // Rows of even id keep the form that they had before columns were added.
  `UPDATE mixed SET touches = touches + 1 WHERE ${some(15)} AND id % 2 = 1`,
  lingering("ROLLBACK", `UPDATE mixed SET touches = -1 WHERE ${some(15)}`, insertMixed(20)),
  lingering(
    "COMMIT",
    `UPDATE mixed SET (${MIXED_COLUMNS}) = (${MIXED_VALUES}) WHERE ${some(15)} AND id % 2 = 1`,
  ),
  // A lock and an update in a subtransaction make a multixact.
  lingering(
    "COMMIT",
    "SELECT FROM mixed WHERE id < 40 FOR KEY SHARE",
    "SAVEPOINT inner_work",
    "UPDATE mixed SET touches = 0 WHERE id < 40 AND id % 2 = 1",
    round % 2 === 0 ? "ROLLBACK TO inner_work" : "RELEASE inner_work",
  ),
  lingering("ROLLBACK", `DELETE FROM mixed WHERE ${some(10)}`),
  `DELETE FROM mixed WHERE id IN (SELECT id FROM mixed WHERE id > ${ROWS / 2} ORDER BY random() LIMIT 20)`,
  // Seldom, since its lock keeps checks and writes apart.
  round % 5 > 0
    ? "SELECT"
    : `ALTER TABLE mixed ALTER body SET STORAGE ${round % 2 === 0 ? "MAIN" : "EXTENDED"},
     ALTER body SET COMPRESSION ${major >= 17 && round % 3 === 0 ? "lz4" : "pglz"}`,
  // Index scans mark the entries of dead rows.
  "SET LOCAL enable_seqscan = off; SET LOCAL enable_bitmapscan = off; SELECT sum(touches) FROM mixed WHERE city < 9",
];

const changeSeats = (): string[] => [
  lingering(
    "COMMIT",
    "UPDATE seats SET seat = 0 WHERE id <= 30",
    "SELECT pg_sleep(0.01)",
    "UPDATE seats SET seat = id WHERE id <= 30",
  ),
  lingering("ROLLBACK", `UPDATE seats SET seat = 1 WHERE ${some(20)}`),
  lingering(
    "COMMIT",
    `WITH gone AS (DELETE FROM seats WHERE ${some(10)} RETURNING *) INSERT INTO seats SELECT * FROM gone`,
  ),
  `INSERT INTO seats SELECT * FROM seats WHERE ${some(10)} ON CONFLICT (id) DO UPDATE SET touches = seats.touches + 1`,
  lingering(
    "COMMIT",
    "UPDATE seats SET is_open = false WHERE id = 2",
    "UPDATE seats SET is_open = true WHERE id = 1",
  ),
  lingering(
    "COMMIT",
    "UPDATE seats SET is_open = false WHERE id = 1",
    "UPDATE seats SET is_open = true WHERE id = 2",
  ),
];

/** The queue's index loses whole pages and uses them again, and its table is cut short. */
const changeQueueAndFiles = (round: number): string[] => [
  lingering("COMMIT", "INSERT INTO queue (job) SELECT md5(random()::text) FROM generate_series(1, 500)"),
  "INSERT INTO files (content) SELECT repeat(md5(random()::text), 80) FROM generate_series(1, 20)",
  `DELETE FROM queue WHERE id % ${round % 3 === 0 ? "1 = 0" : "100 > 0"}`,
  "DELETE FROM files WHERE id < (SELECT max(id) - 60 FROM files)",
  // VACUUM frees nothing that the other writers' transactions could still see.
  "SELECT pg_sleep(0.05)",
  "VACUUM (INDEX_CLEANUP ON) queue, files",
];

/** An index on a column that has had HOT updates meets chains whose older members have other keys. */
const changeChainsAndCatalogs = (round: number): string[] => [
  "UPDATE chains SET a = a + 1, b = b + 1 WHERE id % 2 = 0",
  "UPDATE chains SET a = a + id WHERE id % 3 = 0",
  "UPDATE chains SET b = b + id WHERE id % 3 = 1",
  `DROP INDEX chains_moving; CREATE INDEX chains_moving ON chains (${round % 2 === 0 ? "b" : "a"})`,
  lingering(
    round % 2 === 0 ? "COMMIT" : "ROLLBACK",
    "DROP TABLE IF EXISTS passing",
    "CREATE TABLE passing (a int, b int)",
  ),
  `VACUUM (INDEX_CLEANUP ${round % 4 === 0 ? "OFF" : "ON"}, FREEZE ${round % 5 === 0}, TRUNCATE false)
   mixed, seats, chains, pg_class, pg_type`,
];

const WRITERS: ((round: number, major: number) => string[])[] = [
  changeMixed,
  changeSeats,
  changeQueueAndFiles,
  changeChainsAndCatalogs,
];

/** Resolves to the names of the indexes to check. */
export async function createSoundIndexes(server: TestServer): Promise<string[]> {
  const client = await server.connect();
  await runEach(client, schema(server.installation.major));
  const { rows } = await client.query(`
    SELECT indexrelid::regclass::text AS name FROM pg_index JOIN pg_class t ON t.oid = indrelid
    WHERE relnamespace = 'public'::regnamespace OR relname IN ('pg_class', 'pg_type')
       OR t.oid = (SELECT reltoastrelid FROM pg_class WHERE relname = 'files')`);
  await client.end();
  return rows.map(({ name }) => name);
}

/** No two writers change the same rows, so every statement must succeed. */
export async function writeUntil(server: TestServer, isDone: () => boolean): Promise<void> {
  const write = async (client: pg.Client, statementsOf: (typeof WRITERS)[number]): Promise<void> => {
    for (let round = 0; !isDone(); round += 1) {
      for (const statement of statementsOf(round, server.installation.major)) await client.query(statement);
      await client.query("SELECT pg_sleep(0.03)");
    }
  };
  await Promise.all(WRITERS.map(async (writer) => write(await server.connect(), writer)));
}

/** How many WAL records of each type, such as `Btree/SPLIT_R`, were written between two positions. */
export async function countWalRecords(
  server: TestServer,
  start: string,
  end: string,
): Promise<Record<string, number>> {
  const args = [
    "--stats=record",
    `--path=${join(server.dataDir, "pg_wal")}`,
    `--start=${start}`,
    `--end=${end}`,
  ];
  const report = await runProgram(join(server.installation.binDir, "pg_waldump"), args, {
    user: serverUser(),
  });
  return Object.fromEntries(
    [...report.matchAll(/^(\w+\/\S+) +(\d+)/gm)].map(([, type, count]) => [type, Number(count)]),
  );
}
