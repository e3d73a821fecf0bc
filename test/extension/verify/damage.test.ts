import { readFile } from "node:fs/promises";
import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../../postgres.ts";
import { editPages, relationFiles, SECRET, tupleAt } from "../damage.ts";
import { verify } from "./verify.ts";
import { woundKeys } from "./wounds.ts";

/** Keys that keep their size and would still crash their comparison: a byte of the index tuple, and a bit to set in it. */
const TRAPS: Record<string, [key: string, at: number, bit: number]> = {
  // One byte on, the server reads a length of 20 MB. After aligning, a reader would find a sound short value.
  shifted_elements: ["ARRAY[chr(5) || 'a', NULL]", 13, 1],
  null_bound: ["numrange(1, 2)", 23, 0x40],
  empty_member: ["nummultirange(numrange(1, 2))", 17, 1],
};

async function expectNoCrash(major: number, seed: number, copies: number): Promise<void> {
  // A walk that never ends fails with 57014, which names no block.
  const server = await startServer({ major, settings: { autovacuum: "off", statement_timeout: "30s" } });
  onTestFinished(server.stop);
  await server.query("CREATE EXTENSION leafwatch");
  for (const [name, [key]] of Object.entries(TRAPS))
    await server.query(
      `CREATE TABLE ${name}_rows AS SELECT ${key} AS k; CREATE INDEX ${name} ON ${name}_rows (k)`,
    );
  const trapFiles = await relationFiles(server, Object.keys(TRAPS));
  const wounded = await woundKeys(server, seed, copies);
  for (const [trap, [, at, bit]] of Object.values(TRAPS).entries()) {
    await editPages(trapFiles[trap], ([, leaf]) => {
      leaf[tupleAt(leaf, 1) + at] |= bit;
    });
  }
  await server.restart();
  const client = await server.connect();
  for (const name of Object.keys(TRAPS))
    await expect(verify(client, name), name).rejects.toMatchObject({ detail: "A value is malformed." });

  const details = new Set();
  let noticed = 0;
  for (const { index, wound } of wounded) {
    for (const options of ["", `10, ${seed}, streaming => false`]) {
      const outcome = await verify(client, index, options).catch((error) => {
        // A server without LZ4, as 14 is here, cannot tell a wound from a value that was compressed with it.
        const asksForLz4 = major === 14 && error.code === "0A000";
        if (!asksForLz4) expect(error.message, wound).toMatch(/has a damaged page at block \d+$/);
        details.add(error.detail);
        return { ...error, message: error.message };
      });
      expect(JSON.stringify(outcome), wound).not.toContain(SECRET);
      if (options === "" && outcome.fault_count !== 0) noticed += 1;
    }
  }
  // The rest hit padding, a hint, or a byte that had that value already.
  expect(noticed).toBeGreaterThan(0.75 * wounded.length);
  expect(details.size).toBeGreaterThanOrEqual(10);
  expect(await readFile(server.logFile, "utf8")).not.toMatch(
    new RegExp(`PANIC|terminated by signal|${SECRET}`),
  );
}

test("damage aimed at keys, rows and links crashes no backend, and shows no key", () =>
  expectNoCrash(18, 1, 1));

test.for([18, 14])("on PostgreSQL %i, nor does much more of it", { tags: ["long"] }, (major) =>
  expectNoCrash(major, major, 8),
);
