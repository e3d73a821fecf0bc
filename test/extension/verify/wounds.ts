import fc from "fast-check";
import type { TestServer } from "../../postgres.ts";
import {
  editPages,
  linePointerAt,
  relationFiles,
  SECRET,
  shutDownAndDisableChecksums,
  specialAt,
  tupleAt,
} from "../damage.ts";

// Damage where a check hands a page's bytes to a data type's code, or follows what a page says.

const PAGE_BYTES = 8192;
const [LOWER_FIELD, HEAP_HEADER_LENGTH_FIELD] = [12, 22];
const [BTREE_FLAGS_FIELD, BTREE_LEAF_FLAG] = [12, 1];

/** Each key is made from a number `n`. */
const KEYS = {
  text: `'${SECRET}' || n`,
  repeated: `'${SECRET}' || n / 12`,
  compressed: `repeat('${SECRET}', 150) || n`,
  numeric: "n * 1234567.891",
  integers: "ARRAY[n / 10, nullif(n % 3, 0), n]",
  texts: `ARRAY[['${SECRET}', NULL], ['${SECRET}' || n / 10, n::text]]`,
  jsonb: `jsonb_build_object('a', jsonb_build_array('${SECRET}', n / 10, jsonb_build_object('b', n)))`,
  compressed_array: `array_fill('${SECRET}'::text, '{80}') || n::text`,
  range: "numrange(n, n + 0.5)",
  multirange: `nummultirange(numrange(NULL, 0), numrange(n, n + 0.5), numrange(n + 1, n + 1.5), numrange(n + 2, n + 2.5),
    numrange(n + 3, n + 3.5), numrange(n + 4, NULL))`,
  spans:
    "int8multirange(int8range(NULL, n), int8range(n + 1, NULL)) - CASE WHEN n = 1 THEN '{(,)}' ELSE '{}' END::int8multirange",
  words: `to_tsvector('simple', '${SECRET} word ${SECRET} ' || n)`,
  address: "'10.0.0.0'::inet + n",
  bits: "n::bit(20)::varbit",
  record: `ROW('${SECRET}' || n / 10, n)::pair`,
  name: `('${SECRET}' || n)::name`,
};

const anyTuple = (page: Buffer, pick: number): number =>
  tupleAt(page, 1 + (pick % ((page.readUInt16LE(LOWER_FIELD) - linePointerAt(1)) / 4)));
const isLeaf = (page: Buffer): boolean =>
  (page.readUInt16LE(specialAt(page) + BTREE_FLAGS_FIELD) & BTREE_LEAF_FLAG) !== 0;
const inTuple = (first: number, bytes: number) => (page: Buffer, pick: number) =>
  anyTuple(page, pick >> 7) + first + (pick % bytes);
const inRow = (bytes: number) => (page: Buffer, pick: number) => {
  const tuple = anyTuple(page, pick >> 7);
  return tuple + page[tuple + HEAP_HEADER_LENGTH_FIELD] + (pick % bytes);
};

type PageKind = "leaf" | "internal" | "table";

const TARGETS: Record<string, [PageKind, (page: Buffer, pick: number) => number]> = {
  "a row's address, or a posting list's place and length": ["leaf", inTuple(0, 6)],
  "an entry's length and flags": ["leaf", inTuple(6, 2)],
  "a key's length": ["leaf", inTuple(8, 1)],
  "a key's header, or its length before compression": ["leaf", inTuple(8, 8)],
  "the start of a key": ["leaf", inTuple(9, 24)],
  "the rest of a key, or a posting list": ["leaf", inTuple(16, 80)],
  "a high key": ["leaf", (page, pick) => tupleAt(page, 1) + (pick % 32)],
  "a line pointer": ["leaf", (_, pick) => linePointerAt(1) + (pick % 24)],
  "sibling links, level and flags": ["leaf", (page, pick) => specialAt(page) + (pick % 14)],
  "a downlink": ["internal", inTuple(0, 4)],
  "a pivot's columns and length": ["internal", inTuple(4, 4)],
  "a pivot's key": ["internal", inTuple(8, 32)],
  "a parent's links, level and flags": ["internal", (page, pick) => specialAt(page) + (pick % 14)],
  "a row's header": ["table", inTuple(0, 24)],
  "a value's length": ["table", inRow(8)],
  "a value": ["table", inRow(64)],
};

const writes = fc.array(
  fc.record({
    pick: fc.nat(1 << 24),
    byte: fc.oneof(fc.constantFrom(0, 1, 2, 3, 0x10, 0x20, 0x3f, 0x40, 0x7f, 0x80, 0xfc, 0xff), fc.nat(0xff)),
    flipsBit: fc.boolean(),
  }),
  { minLength: 1, maxLength: 4 },
);

export interface WoundedIndex {
  index: string;
  /** The type of key and what was hit, for a failure's message. */
  wound: string;
}

/** Wounds `copies` indexes, or their tables, for each type of key and each target. Leaves the server down. */
export async function woundKeys(server: TestServer, seed: number, copies: number): Promise<WoundedIndex[]> {
  const setup = ["CREATE TYPE pair AS (word text, amount numeric)"];
  const victims = [];
  for (const [type, key] of Object.entries(KEYS)) {
    const fill = (table: string): string =>
      `CREATE TABLE ${table} AS SELECT ${key} AS k, nullif(n % 4, 0) AS extra FROM generate_series(1, 120) n`;
    setup.push(fill(`${type}_rows`));
    for (const [target, [kind, aim]] of Object.entries(TARGETS)) {
      for (let copy = 0; copy < copies; copy += 1) {
        const index = `${type}_${victims.length}`;
        const table = kind === "table" ? `${index}_rows` : `${type}_rows`;
        if (kind === "table") setup.push(fill(table));
        const isUnique = type !== "repeated" && victims.length % 3 === 0;
        setup.push(`CREATE ${isUnique ? "UNIQUE" : ""} INDEX ${index} ON ${table}
          (k ${victims.length % 5 === 0 ? ", extra" : ""}) WITH (fillfactor = 10)`);
        victims.push({
          index,
          wound: `${index}: ${target}`,
          kind,
          aim,
          relation: kind === "table" ? table : index,
        });
      }
    }
  }
  await server.query(setup.join(";"));
  const alarms = await server.query(
    "SELECT index FROM unnest($1::regclass[]) index, leafwatch_verify(index) WHERE fault_count > 0",
    [victims.map(({ index }) => index)],
  );
  if (alarms.length > 0) throw new Error(`${alarms[0].index} has a fault before it is wounded.`);
  const files = await relationFiles(
    server,
    victims.map(({ relation }) => relation),
  );
  await shutDownAndDisableChecksums(server);

  const drawn = fc.sample(writes, { seed, numRuns: victims.length, unbiased: true });
  for (const [at, { kind, aim }] of victims.entries()) {
    await editPages(files[at], (pages) => {
      const ofKind =
        kind === "table" ? pages : pages.slice(1).filter((page) => isLeaf(page) === (kind === "leaf"));
      const page = ofKind[drawn[at][0].pick % ofKind.length];
      const sound = Buffer.from(page);
      for (const { pick, byte, flipsBit } of drawn[at]) {
        const place = Math.min(aim(sound, pick), PAGE_BYTES - 1);
        page[place] = flipsBit ? page[place] ^ (1 << (byte % 8)) : byte;
      }
    });
  }
  return victims.map(({ index, wound }) => ({ index, wound }));
}
