import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import fc from "fast-check";
import { runProgram, serverUser } from "../../server/platform/local-postgres/program.ts";
import type { TestServer } from "../postgres.ts";

const PAGE_BYTES = 8192;
const HEADER_BYTES = 24;
const [LOWER_FIELD, UPPER_FIELD, SPECIAL_FIELD] = [12, 14, 16];

/** Without checksums, only the scan's own checks stand between a damaged page and a crash. */
export async function shutDownAndDisableChecksums(server: TestServer): Promise<void> {
  await server.shutDown();
  const program = join(server.installation.binDir, "pg_checksums");
  await runProgram(program, ["--disable", "--no-sync", server.dataDir], { user: serverUser() });
}

export async function relationFiles(server: TestServer, relations: string[]): Promise<string[]> {
  const rows = await server.query("SELECT pg_relation_filepath(unnest($1::regclass[])) AS path", [relations]);
  return rows.map(({ path }) => join(server.dataDir, path));
}

/** The server must be down. */
export async function editPages(file: string, edit: (pages: Buffer[]) => void): Promise<void> {
  const bytes = await readFile(file);
  edit(
    Array.from({ length: bytes.length / PAGE_BYTES }, (_, block) =>
      bytes.subarray(block * PAGE_BYTES, (block + 1) * PAGE_BYTES),
    ),
  );
  await writeFile(file, bytes);
}

/** Offsets count from 1, as the server's do. */
export const linePointerAt = (offset: number): number => HEADER_BYTES + 4 * (offset - 1);
export const tupleAt = (page: Buffer, offset: number): number =>
  page.readUInt16LE(linePointerAt(offset)) & 0x7fff;
export const specialAt = (page: Buffer): number => page.readUInt16LE(SPECIAL_FIELD);

/** The header may be wounded already, or the page may have no line pointers. */
const anyOffset = (page: Buffer, pick: number): number => {
  const count = Math.floor((Math.min(page.readUInt16LE(LOWER_FIELD), PAGE_BYTES) - HEADER_BYTES) / 4);
  return 1 + (pick % Math.max(1, count));
};

/** Where on a page to write two bytes. Aimed, because most of a page is keys that nothing reads. */
const TARGETS: Record<string, (page: Buffer, pick: number) => number> = {
  header: (_, pick) => [LOWER_FIELD, UPPER_FIELD, SPECIAL_FIELD, 18][pick % 4],
  "line pointer": (page, pick) => linePointerAt(anyOffset(page, pick >> 1)) + 2 * (pick % 2),
  "tuple header": (page, pick) => tupleAt(page, anyOffset(page, pick >> 2)) + 2 * (pick % 4),
  "start of a key or row": (page, pick) => tupleAt(page, anyOffset(page, pick >> 4)) + (pick % 16) + 8,
  "first tuples": (page, pick) => tupleAt(page, 1 + (pick % 2)) + 2 * ((pick >> 1) % 12),
  "special space": (page, pick) => specialAt(page) + 2 * (pick % 8),
  "start of the contents": (_, pick) => HEADER_BYTES + 2 * (pick % 16),
  "a row's header and first values": (page, pick) =>
    tupleAt(page, anyOffset(page, pick >> 6)) + (pick % 64) + 18,
  anywhere: (_, pick) => pick % PAGE_BYTES,
};

const word = fc.oneof(
  fc.constantFrom(0, 1, 2, 8, 24, 0x1fff, 0x2000, 0x7fff, 0x8000, 0xffff, PAGE_BYTES - 8, PAGE_BYTES - 16),
  fc.nat(40),
  fc.nat(0xffff),
);

const wound = fc.record({
  // The metapage or root, the leftmost leaf and the rightmost are on every walk.
  place: fc.oneof(fc.constantFrom(0, 1, 2, 3, -1), fc.nat(10_000)),
  target: fc.constantFrom(...Object.keys(TARGETS), "zeros", "another page"),
  writes: fc.array(fc.record({ pick: fc.nat(1 << 20), word, flipsBit: fc.boolean() }), {
    minLength: 1,
    maxLength: 6,
  }),
});

type Wound = typeof wound extends fc.Arbitrary<infer Value> ? Value : never;

function drawWounds(seed: number, count: number): Wound[] {
  return fc.sample(wound, { seed, numRuns: count, unbiased: true });
}

function inflict(pages: Buffer[], { place, target, writes }: Wound): void {
  const page = pages.at(place % pages.length);
  if (target === "zeros") page.fill(0);
  else if (target === "another page") pages[writes[0].pick % pages.length].copy(page);
  else {
    for (const { pick, word, flipsBit } of writes) {
      const at = Math.min(TARGETS[target](page, pick), PAGE_BYTES - 2);
      page.writeUInt16LE(flipsBit ? page.readUInt16LE(at) ^ (1 << (word % 16)) : word, at);
    }
  }
}

/** In every key and row that the victims hold. No result or error may show it. */
export const SECRET = "s3cret";

const VICTIM_INDEXES = {
  plain: "(k)",
  duplicates: "(city)",
  deep: "(city, note, wide)",
  gin: "USING gin (tags)",
  gist: "USING gist (span)",
  spgist: "USING spgist (city)",
  brin: "USING brin (city) WITH (pages_per_range = 1)",
  brin_multi: "USING brin (note text_bloom_ops, amount numeric_minmax_multi_ops) WITH (pages_per_range = 8)",
  hash: "USING hash (city)",
};

const VECTOR_INDEXES = {
  hnsw: "USING hnsw (embedding vector_l2_ops) WITH (m = 4, ef_construction = 8)",
  ivfflat: "USING ivfflat (embedding vector_l2_ops) WITH (lists = 3)",
};

const FILL_VECTORS = `
  CREATE EXTENSION vector;
  CREATE TABLE vectors AS SELECT k, array_fill(sin(k % 130), '{24}')::vector(24) AS embedding FROM generate_series(1, 150) k`;

/** One key has enough rows for a posting tree of two levels. Rows added after the build go to the pending list. */
const FILL_COMMON = `CREATE TABLE common AS SELECT k, ARRAY['${SECRET}'] AS tags FROM generate_series(1, 9000) k`;
const ADD_PENDING = `INSERT INTO common SELECT k, ARRAY['${SECRET}', '${SECRET}' || k] FROM generate_series(4000, 4020) k`;

/** conda-forge has no pgvector for older majors. */
export const hasPgvector = (major: number): boolean => major >= 17;

/** Dead at both ends, so that the walks go some way. */
const fillVictims = (table: string, rows: number): string => `
  CREATE TABLE ${table} AS
  SELECT k, '${SECRET}' || k / 40 AS city, CASE WHEN k % 3 > 0 THEN '${SECRET}' END AS note,
         repeat('${SECRET}', CASE WHEN k % 10 = 0 THEN 75 ELSE 1 END) || k AS wide,
         ARRAY['${SECRET}' || k / 3] AS tags, int4range(k, k + 1) AS span, k::numeric AS amount
  FROM generate_series(1, ${rows}) k`;
const killVictims = (table: string, rows: number): string =>
  `DELETE FROM ${table} WHERE k < ${0.4 * rows} OR k > ${0.6 * rows} OR k % 2 = 0`;

/** Its rows must be taken apart: it has a dropped column, an added one, and values that are compressed or out of line. */
const fillToasted = (table: string): string => `
  CREATE TABLE ${table} (k int2, old text, body text, packed text);
  ALTER TABLE ${table} ALTER body SET STORAGE EXTERNAL;
  INSERT INTO ${table} SELECT k, nullif(repeat('${SECRET}', k % 3), ''), repeat('${SECRET}', CASE WHEN k % 8 = 0 THEN 400 ELSE k END),
    repeat('${SECRET}', CASE WHEN k % 5 = 0 THEN 400 ELSE 8 END) FROM generate_series(1, 80) k;
  ALTER TABLE ${table} DROP old, ADD added text DEFAULT '${SECRET}'`;

/**
 * Makes `copies` indexes of each kind and twice as many tables, and wounds each once. Leaves the server down.
 * Resolves to calls that read the damage. The server needs pgvector's files where there are any.
 */
export async function woundMany(server: TestServer, seed: number, copies: number): Promise<string[]> {
  const setup = ["CREATE EXTENSION leafwatch", fillVictims("victim", 1500), FILL_COMMON];
  const lastly = [killVictims("victim", 1500), ADD_PENDING, killVictims("common", 9000)];
  const indexesByTable: Record<string, Record<string, string>> = {
    victim: VICTIM_INDEXES,
    common: { posting_tree: "USING gin (tags)" },
  };
  if (hasPgvector(server.installation.major)) {
    indexesByTable.vectors = VECTOR_INDEXES;
    setup.push(FILL_VECTORS);
    lastly.push(killVictims("vectors", 150));
  }
  const victims = Object.entries(indexesByTable).flatMap(([on, indexes]) =>
    Object.entries(indexes).map(([name, definition]) => ({ on, name, definition })),
  );
  const relations: string[] = [];
  const calls: string[] = [];
  for (let copy = 0; copy < copies; copy += 1) {
    const options = `seed => ${copy}, streaming => ${copy % 2 === 0}`;
    const probe = (index: string, fraction: number): string =>
      `leafwatch_range_probe('${index}', ${fraction}, 2000, ${copy % 2 === 0})`;
    for (const { on, name, definition } of victims) {
      const index = `${name}_${copy}`;
      const isBtree = !definition.startsWith("USING");
      const scan = isBtree ? "leafwatch_btree" : "leafwatch_pages";
      setup.push(`CREATE INDEX ${index} ON ${on} ${definition} ${isBtree ? "WITH (fillfactor = 30)" : ""}`);
      relations.push(index);
      // A small sample often misses the damage, and leaves it to the walks.
      calls.push(`${scan}('${index}', ${options})`, `${scan}('${index}', 2, ${options})`);
      if (isBtree) calls.push(`leafwatch_pgstatindex('${index}')`, probe(index, (copy % 3) / 3));
      else
        calls.push(
          `leafwatch_predict('${index}', ${options})`,
          `leafwatch_predict('${index}', 2, ${options})`,
        );
      if (name.startsWith("brin")) calls.push(`leafwatch_brin('${index}', ${options})`);
      if (name === "hash") calls.push(`leafwatch_pgstathashindex('${index}')`);
    }
    const table = `rows_${copy}`;
    setup.push(fillVictims(table, 150), `CREATE INDEX ${table}_k ON ${table} (k)`, killVictims(table, 150));
    setup.push(`UPDATE ${table} SET note = NULL`);
    const toasted = `toasted_${copy}`;
    setup.push(fillToasted(toasted));
    relations.push(table, toasted);
    setup.push(`CREATE INDEX ${table}_brin ON ${table} USING brin (amount numeric_minmax_multi_ops)`);
    setup.push(`CREATE INDEX ${toasted}_brin ON ${toasted} USING brin (packed)`);
    for (const one of [table, toasted])
      calls.push(
        `leafwatch_brin('${one}_brin', ${options})`,
        `leafwatch_table('${one}', ${options})`,
        `leafwatch_table('${one}', 2, ${options})`,
      );
    calls.push(`leafwatch_btree('${table}_k', ${options})`, probe(`${table}_k`, 0));
  }
  await server.psql([], {
    input: [...setup, ...lastly].map((sql) => `${sql};\n`).join(""),
  });
  const files = await relationFiles(server, relations);
  await shutDownAndDisableChecksums(server);
  for (const [at, wound] of drawWounds(seed, files.length).entries()) {
    await editPages(files[at], (pages) => inflict(pages, wound));
  }
  return calls;
}
