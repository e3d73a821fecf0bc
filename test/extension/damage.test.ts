import { readFile } from "node:fs/promises";
import type pg from "pg";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { startServer, type TestServer } from "../postgres.ts";
import { variants } from "../suite.ts";
import {
  editPages,
  hasPgvector,
  linePointerAt,
  relationFiles,
  SECRET,
  shutDownAndDisableChecksums,
  specialAt,
  tupleAt,
  woundMany,
} from "./damage.ts";
import { probeRange, scanBtree, scanTable } from "./scans.ts";

/** A walk that never ends fails with 57014, which names no block. */
const settings = { autovacuum: "off", statement_timeout: "30s" };

test.each(
  variants(1, [
    [18, 1, 40],
    [14, 2, 20],
  ]),
)(
  "on PostgreSQL %i, random damage gives a row or names the block, and shows no key",
  async (major, seed, copies) => {
    const server = await startServer({ major, settings, pgvector: hasPgvector(major) });
    onTestFinished(server.stop);
    const calls = await woundMany(server, seed, copies);
    await server.restart();
    const client = await server.connect();

    const details = new Set();
    const refusedKinds = new Set();
    for (const call of calls) {
      const outcome = await client.query(`SELECT to_json(${call}) AS row`).then(
        ({ rows }) => rows[0].row,
        (error) => {
          // A wound in pgvector's metapage can look like a version that we do not know.
          expect(`${error.message} ${error.where}`, call).toMatch(
            /block \d+|"(hnsw|ivfflat)_\d+" has a page layout/,
          );
          details.add(error.detail);
          refusedKinds.add(/^leafwatch_predict\('(\w+)_/.exec(call)?.[1]);
          return { ...error, message: error.message };
        },
      );
      expect(JSON.stringify(outcome), call).not.toContain(SECRET);
    }
    expect(details.size).toBeGreaterThanOrEqual(8);
    const kinds = [
      "gin",
      "posting_tree",
      "gist",
      "spgist",
      "hash",
      ...(hasPgvector(major) ? ["hnsw", "ivfflat"] : []),
    ];
    expect([...refusedKinds]).toEqual(expect.arrayContaining(kinds));
    expect(await readFile(server.logFile, "utf8")).not.toMatch(/WARNING|PANIC|terminated by signal/);
  },
);

const [PREVIOUS, NEXT, LEVEL] = [0, 4, 8];
const [META_ROOT, META_FAST_ROOT] = [32, 40];
const setSpecial = (page, field, value) => page.writeUInt32LE(value, specialAt(page) + field);
const setLinePointer = (page, offset, start, flags, length) =>
  page.writeUInt32LE(start | (flags << 15) | (length << 17), linePointerAt(offset));

/** The leaves of each index are blocks 1, 2, 4, 5 and so on, all dead. Block 3 is the root. */
const INDEX_DAMAGE = {
  "right links in a circle": [(pages) => setSpecial(pages[5], NEXT, 2), /circle/, /[245]/],
  "left links in a circle": [(pages) => setSpecial(pages[2], PREVIOUS, 5), /circle/, /[245]/],
  "a link to itself": [(pages) => setSpecial(pages[2], NEXT, 2), /leads nowhere/, /2/],
  "a link past the file": [(pages) => setSpecial(pages[2], NEXT, 2 ** 32 - 1), /leads nowhere/, /2/],
  "a link to the root": [(pages) => setSpecial(pages[2], NEXT, 3), /not on the level/, /3/],
  "a leaf of the wrong level": [(pages) => setSpecial(pages[4], LEVEL, 7), /not on the level/, /4/],
  "a linked page of zeros": [(pages) => pages[4].fill(0), /all zeros, but block 2/, /4/],
  "a root past the file": [
    (pages) => [META_ROOT, META_FAST_ROOT].map((field) => pages[0].writeUInt32LE(999, field)),
    /leads nowhere/,
    /0/,
  ],
  "a metapage of zeros": [(pages) => pages[0].fill(0), /not a B-tree metapage/, /0/],
  "a root with no children": [(pages) => pages[3].writeUInt16LE(24, 12), /no children/, /3/],
  "a tuple past the page": [(pages) => setLinePointer(pages[2], 3, 32760, 1, 16), /line pointer/, /2/],
  "plain tuples, one past the page": [
    (pages) => setLinePointer(pages[2], 99, 8168, 1, 16),
    /line pointer/,
    /2/,
  ],
  "plain tuples, one of another size": [
    (pages) => pages[2].writeUInt16LE(24, tupleAt(pages[2], 99) + 6),
    /line pointer/,
    /2/,
  ],
  "plain tuples, one with a longer line pointer": [
    (pages) => setLinePointer(pages[2], 99, tupleAt(pages[2], 99), 1, 24),
    /line pointer/,
    /2/,
  ],
  "a posting list past its tuple": [
    (pages) => pages[2].writeUInt16LE(0x2fff, tupleAt(pages[2], 2) + 4),
    /posting list/,
    /2/,
  ],
  "line pointers that share a tuple": [
    (pages) => {
      pages[2].fill(
        pages[2].subarray(linePointerAt(2), linePointerAt(3)),
        linePointerAt(2),
        linePointerAt(300),
      );
      pages[2].writeUInt16LE(linePointerAt(300), 12);
    },
    /overlap/,
    /2/,
  ],
};

const TABLE_DAMAGE = {
  "a redirect to itself": [(page) => setLinePointer(page, 1, 1, 2, 0), "XX001"],
  "a row past the page": [(page) => setLinePointer(page, 1, 8184, 1, 32), "XX001"],
  "a multixact that never was": [
    (page) => {
      page.writeUInt32LE(1_000_000, tupleAt(page, 1) + 4);
      page.writeUInt16LE(0x1100, tupleAt(page, 1) + 20);
    },
    "XX000",
  ],
};

describe("aimed damage", () => {
  let server: TestServer;
  let client: pg.Client;
  const indexes = Object.keys(INDEX_DAMAGE).map((name) => `"${name}"`);
  const tables = Object.keys(TABLE_DAMAGE).map((name) => `"${name}"`);

  beforeAll(async () => {
    server = await startServer({ settings });
    await server.query(`
      CREATE EXTENSION leafwatch;
      CREATE TABLE t AS SELECT k / 10 AS k FROM generate_series(1, 3000) k;
      ${indexes.map((index) => `CREATE INDEX ${index} ON t (k) WITH (fillfactor = 50, deduplicate_items = ${!index.includes("plain")});`).join("")}
      ${tables.map((table, at) => `CREATE TABLE ${table} AS TABLE t; CREATE INDEX rows_${at} ON ${table} (k);`).join("")}
      CREATE TABLE overrun AS SELECT 1 AS old, '${SECRET}' AS body; ALTER TABLE overrun DROP old;
      DELETE FROM t`);
    const [overrun] = await relationFiles(server, ["overrun"]);
    const [indexFiles, tableFiles] = [
      await relationFiles(server, indexes),
      await relationFiles(server, tables),
    ];
    await shutDownAndDisableChecksums(server);
    for (const [at, [edit]] of Object.values(INDEX_DAMAGE).entries()) await editPages(indexFiles[at], edit);
    for (const [at, [edit]] of Object.values(TABLE_DAMAGE).entries()) {
      await editPages(tableFiles[at], (pages) => edit(pages[2]));
    }
    await editPages(overrun, ([page]) => page.writeUInt32LE(0xffff_fff0, tupleAt(page, 1) + 28));
    await server.restart();
    client = await server.connect();
  });
  afterAll(() => server?.stop());

  test.each(Object.entries(INDEX_DAMAGE))("%s", async (name, [, detail, block]) => {
    const damage = {
      code: "XX002",
      message: expect.stringMatching(`^index "${name}" has a damaged page at block ${block.source}$`),
      detail: expect.stringMatching(detail),
    };
    await expect(scanBtree(client, `"${name}"`)).rejects.toMatchObject(damage);
    // A probe follows no left link.
    if (!name.startsWith("left"))
      await expect(probeRange(client, `"${name}"`, "0, 1000000")).rejects.toMatchObject(damage);
  });

  test.each(Object.entries(TABLE_DAMAGE))("%s", async (name, [, code]) => {
    const index = `rows_${tables.indexOf(`"${name}"`)}`;
    const damage = { code, where: `while reading block 2 of table "${name}"` };
    await expect(scanBtree(client, index)).rejects.toMatchObject(damage);
    await expect(probeRange(client, index, "0, 3000")).rejects.toMatchObject(damage);
    // A scan of the table follows no redirect.
    if (!name.includes("redirect"))
      await expect(scanTable(client, `"${name}"`)).rejects.toMatchObject(damage);
    expect(await probeRange(client, index, "0, 3000, visit_table => false")).toMatchObject({ entries: 3000 });
    expect(await scanBtree(client, index, "table_pages => 0")).toMatchObject({ entries: 3000 });
  });

  test("a value that claims more bytes than its row has", async () => {
    await expect(scanTable(client, "overrun")).rejects.toMatchObject({
      code: "XX001",
      message: 'table "overrun" has a damaged page at block 0',
    });
  });

  test("a page of zeros that no walk meets is counted", async () => {
    const row = await scanBtree(client, '"a linked page of zeros"', "edge_pages => 0");
    expect(row).toMatchObject({ zeroed_pages: 1, free_page_bytes: 8192 });
  });
});
