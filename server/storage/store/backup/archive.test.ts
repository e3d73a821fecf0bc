import { Readable } from "node:stream";
import { buffer } from "node:stream/consumers";
import { gunzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ArchiveReader, writeArchive } from "./archive.ts";

const SEEDED = { seed: 8, numRuns: 150 };
const text = fc.string({ unit: fc.constantFrom("\\\\", ".", "\\n", "\t", "é", "a"), maxLength: 6 });
const row = text.map((value) => `${value}\n`);
const tables = fc.array(
  fc.array(row, { maxLength: 5 }).map((rows) => rows.join("")),
  { maxLength: 4 },
);

function write(contents) {
  const manifest = {
    ...{ release: "0.1.0", takenAt: "2026-01-01T00:00:00Z", migrations: ["0001_initial"], sequences: [] },
    secrets: { count: 0, keyIds: [] },
    tables: contents.map((_, at) => ({ name: String(at), columns: ["c"], partition: null })),
  };
  return buffer(writeArchive(manifest, ({ name }) => Readable.from([Buffer.from(contents[name])])));
}

async function read(bytes, chunkBytes = 4096) {
  const chunks = [];
  for (let at = 0; at < bytes.length; at += chunkBytes) chunks.push(bytes.subarray(at, at + chunkBytes));
  const archive = new ArchiveReader(Readable.from(chunks));
  const contents = [];
  for (const _ of (await archive.manifest()).tables) contents.push((await buffer(archive.rows())).toString());
  await archive.end();
  return contents;
}

test("what is written is read back, packed or not, wherever the chunks end", () =>
  fc.assert(
    fc.asyncProperty(tables, fc.integer({ min: 1, max: 40 }), async (contents, chunkBytes) => {
      const packed = await write(contents);
      expect(await read(packed, chunkBytes)).toEqual(contents);
      expect(await read(gunzipSync(packed), chunkBytes)).toEqual(contents);
    }),
    SEEDED,
  ));

test("a file that is cut short anywhere is refused", () =>
  fc.assert(
    fc.asyncProperty(tables, fc.nat(), fc.boolean(), async (contents, at, isPacked) => {
      const bytes = isPacked ? await write(contents) : gunzipSync(await write(contents));
      await expect(read(bytes.subarray(0, at % bytes.length))).rejects.toMatchObject({ name: "Problem" });
    }),
    SEEDED,
  ));

test("a changed bit is refused, or was no part of the contents", () =>
  fc.assert(
    fc.asyncProperty(tables, fc.nat(), fc.nat(7), fc.boolean(), async (contents, at, bit, isPacked) => {
      const bytes = isPacked ? await write(contents) : gunzipSync(await write(contents));
      bytes[at % bytes.length] ^= 1 << bit;
      const outcome = await read(bytes).catch((error) => error.name);
      expect(isPacked ? ["Problem", contents] : ["Problem"]).toContainEqual(outcome);
    }),
    SEEDED,
  ));

test.each([
  ["", "not a Leafwatch backup"],
  ["PGDMP\x01\n", "not a Leafwatch backup"],
  ["leafwatch backup 2\n", "newer release"],
  ["leafwatch backup 1\r\n", "corrupted by a text conversion"],
  ["leafwatch backup 1\n{}\n", "list of contents"],
])("%j is refused for its cause", async (start, cause) => {
  await expect(read(Buffer.from(start))).rejects.toThrow(cause);
});
