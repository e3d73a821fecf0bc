import type pg from "pg";
import type { TestDatabase } from "./postgres.ts";

/**
 * - `wrong`: entries point at rows that have another key. Every row has its own entry too, so amcheck passes.
 * - `missing`: rows have no entry.
 * - `duplicate`: two rows share a unique key, and both have an entry.
 * - `unindexed-duplicate`: the same, but one of the two has no entry.
 * - `order`: the index was built in another order than it is searched in. Its keys are always text.
 */
export const FAULTS = ["wrong", "missing", "duplicate", "unindexed-duplicate", "order"] as const;
export type Fault = (typeof FAULTS)[number];

/** How column `k` follows from a number `n`, and what is indexed. */
export const KEY_SHAPES = {
  integer: { key: "n", columns: "(k)" },
  random: { key: "md5(n::text)::uuid", columns: "(k)" },
  text: { key: `('k' || lpad(n::text, 9, '0')) COLLATE "C"`, columns: "(k)" },
  wide: { key: `(lpad(n::text, 9, '0') || repeat('x', 150)) COLLATE "C"`, columns: "(k)" },
  numeric: { key: "n * 0.25", columns: "(k DESC) INCLUDE (id)" },
  expression: { key: "'K' || n", columns: "(lower(k))" },
  partial: { key: "n", columns: "(k) WHERE id > 0" },
  /** Has posting lists, and cannot be unique. */
  repeated: { key: "n % 1000", columns: "(k)" },
};
export type KeyShape = keyof typeof KEY_SHAPES;

export interface Corruption {
  /** A plain name for the new table `(id, k)`. Its only index is `NAME_k`. */
  table: string;
  /** Null makes a sound index. */
  fault: Fault | null;
  rows?: number;
  /** The share of rows that the fault touches. Without it, one row. */
  share?: number;
  /** Clustered rows are neighbours in the table, and in the index unless its keys are random or repeated. */
  spread?: "scattered" | "clustered";
  shape?: KeyShape;
  /** Of the index, and at most that of the table. A low one gives many pages for few rows. */
  fillfactor?: number;
  /** Picks the rows. */
  seed?: number;
}

export interface CorruptIndex {
  table: string;
  index: string;
  /** How many rows the fault touches. */
  affected: number;
}

type Run = (sql: string) => Promise<pg.QueryResult>;

const ofIndex = (index: string): string => `indexrelid = '${index}'::regclass`;

/** The server neither adds to an index that is not ready, nor vacuums it. */
async function whileUnready(run: Run, { table, index }: CorruptIndex, statements: string[]): Promise<void> {
  await run(`UPDATE pg_index SET indisready = false, indisvalid = false WHERE ${ofIndex(index)}`);
  for (const statement of statements) await run(statement);
  await run(`UPDATE pg_index SET indisready = true, indisvalid = true WHERE ${ofIndex(index)}`);
  // A VACUUM meanwhile marks the table as having no index.
  await run(`UPDATE pg_class SET relhasindex = true WHERE oid = '${table}'::regclass`);
}

/** Each victim moves within its page, and then back into a slot that an old entry still points at. */
async function leaveWrongEntries(run: Run, made: CorruptIndex, rekey: (n: string) => string): Promise<void> {
  const { table, affected } = made;
  await run(`CREATE TEMP TABLE slots AS SELECT t.ctid AS slot FROM ${table} t JOIN victims USING (id)`);
  await whileUnready(run, made, [rekey("-id"), `VACUUM (INDEX_CLEANUP ON, TRUNCATE false) ${table}`]);
  await run(rekey("2 * id + 1"));
  const { rowCount } = await run(`SELECT FROM ${table} t JOIN slots ON t.ctid = slot`);
  if (rowCount !== affected)
    throw new Error(`Only ${rowCount} of ${affected} slots of ${table} were reused. Is a transaction open?`);
}

/** Builds the index without regard to case, and then has it searched with regard to case. */
async function buildInAnotherOrder(run: Run, { index }: CorruptIndex, create: string): Promise<void> {
  const operatorClass = (name: string): string =>
    `(SELECT c.oid FROM pg_opclass c JOIN pg_am a ON a.oid = opcmethod WHERE amname = 'btree' AND opcname = '${name}')`;
  await run(`
    CREATE FUNCTION ${index}_compare(text, text) RETURNS int LANGUAGE sql IMMUTABLE
      AS 'SELECT bttextcmp(lower($1), lower($2))';
    CREATE OPERATOR CLASS ${index}_ops FOR TYPE text USING btree AS OPERATOR 1 <, OPERATOR 2 <=, OPERATOR 3 =,
      OPERATOR 4 >=, OPERATOR 5 >, FUNCTION 1 ${index}_compare(text, text);
    ${create};
    UPDATE pg_index SET indclass = ${operatorClass("text_ops")}::text::oidvector WHERE ${ofIndex(index)};
    DELETE FROM pg_depend WHERE objid = '${index}'::regclass AND refclassid = 'pg_opclass'::regclass;
    DROP FUNCTION ${index}_compare CASCADE;
    DROP OPERATOR FAMILY ${index}_ops USING btree`);
}

/** Fills the temporary table `victims`. Each has a partner that is no victim, whose key it can repeat. */
function pickVictims(rows: number, count: number, { spread, seed = 1 }: Corruption): string {
  const start = `abs(hashint4(${seed})) % ${rows - 2 * count + 1}`;
  const rank = spread === "clustered" ? `id <= ${start}, id` : `hashint4extended(id, ${seed})`;
  return `CREATE TEMP TABLE victims AS
    SELECT unnest(ids[:${count}]) AS id, unnest(ids[${count + 1}:]) AS partner
    FROM (SELECT ARRAY(SELECT id FROM generate_series(1, ${rows}) id ORDER BY ${rank} LIMIT ${2 * count}) AS ids) picked`;
}

async function corrupt(run: Run, corruption: Corruption): Promise<CorruptIndex> {
  const { table, fault, rows = 2000, share = 0, spread = "scattered", fillfactor = 90 } = corruption;
  const { key, columns } = KEY_SHAPES[fault === "order" ? "text" : (corruption.shape ?? "integer")];
  const affected = fault === null ? 0 : Math.max(1, Math.round(share * rows));
  const made = { table, index: `${table}_k`, affected };
  const keyOf = (n: string): string => key.replace(/\bn\b/, `(${n})`);
  const rekey = (n: string): string =>
    `UPDATE ${table} t SET k = ${keyOf(n.replace("id", "t.id"))} FROM victims WHERE t.id = victims.id`;
  const createIndex = (list: string): string =>
    `CREATE ${fault?.endsWith("duplicate") ? "UNIQUE" : ""} INDEX ${made.index} ON ${table}
     ${list.replace(/ WHERE|$/, ` WITH (fillfactor = ${fillfactor})$&`)}`;

  // A victim's new version must fit on its page.
  const isCrowded = affected > 1 && (spread === "clustered" || share > 0.02 || corruption.shape === "wide");
  const sound = keyOf("2 * id");
  await run(pickVictims(rows, affected, corruption));
  await run(`CREATE TABLE ${table} WITH (autovacuum_enabled = off, fillfactor = ${Math.min(fillfactor, isCrowded ? 45 : 85)}) AS
    SELECT id, ${fault === "order" ? `CASE WHEN id IN (SELECT id FROM victims) THEN upper(${sound}) ELSE ${sound} END` : sound} AS k
    FROM generate_series(1, ${rows}) id`);
  if (fault === "order") await buildInAnotherOrder(run, made, createIndex(`(k ${made.index}_ops)`));
  else await run(createIndex(columns));

  if (fault === "wrong") await leaveWrongEntries(run, made, rekey);
  if (fault === "missing") await whileUnready(run, made, [rekey("2 * id + 1")]);
  if (fault === "unindexed-duplicate") await whileUnready(run, made, [rekey("2 * partner")]);
  if (fault === "duplicate") {
    await run(`UPDATE pg_index SET indisunique = false WHERE ${ofIndex(made.index)}`);
    await run(rekey("2 * partner"));
    await run(`UPDATE pg_index SET indisunique = true WHERE ${ofIndex(made.index)}`);
  }
  await run(`VACUUM (ANALYZE, INDEX_CLEANUP ON) ${table}`);
  return made;
}

/**
 * Makes a table whose B-tree has exactly this fault, through the catalog, on any major. The index is never
 * scanned. REINDEX cures it, but fails on duplicates. No transaction may be open in the database.
 */
export async function corruptIndex(
  database: Pick<TestDatabase, "connect">,
  corruption: Corruption,
): Promise<CorruptIndex> {
  const client = await database.connect();
  try {
    await client.query("SET max_parallel_maintenance_workers = 0");
    return await corrupt((sql) => client.query(sql), corruption);
  } finally {
    await client.end();
  }
}
