import { expect, onTestFinished, test } from "vitest";
import { corruptIndex, FAULTS } from "../../corruption.ts";
import { startServer } from "../../postgres.ts";
import { runEach } from "../scans.ts";
import { verify } from "./verify.ts";

const CALLS = [
  "bt_index_check($1)",
  "bt_index_check($1, heapallindexed => true, checkunique => true)",
  "bt_index_parent_check($1, heapallindexed => true, rootdescend => true, checkunique => true)",
];

test("amcheck and our check find what docs/methods/integrity.md says", async () => {
  const server = await startServer({ settings: { autovacuum: "off" } });
  onTestFinished(server.stop);
  const client = await server.connect();
  await client.query("CREATE EXTENSION leafwatch; CREATE EXTENSION amcheck");
  const indexes: Record<string, string> = {};
  for (const [at, fault] of FAULTS.entries())
    indexes[fault] = (await corruptIndex(server, { table: `t${at}`, fault })).index;
  indexes.dangling = (await corruptIndex(server, { table: "freed", fault: null })).index;
  const setReady = (isReady: boolean) =>
    `UPDATE pg_index SET indisready = ${isReady} WHERE indexrelid = 'freed_k'::regclass`;
  await runEach(
    client,
    `CREATE INDEX ON freed (id); ${setReady(false)}; DELETE FROM freed WHERE id = 7; VACUUM (INDEX_CLEANUP ON) freed; ${setReady(true)}`,
  );

  const found: Record<string, unknown[]> = {};
  for (const [fault, index] of Object.entries(indexes)) {
    found[fault] = [];
    for (const call of CALLS) {
      const outcome = await client.query(`SELECT ${call}`, [index]).catch((error) => error.code);
      found[fault].push(["XX001", "XX002"].includes(outcome) || (typeof outcome === "string" && outcome));
    }
    found[fault].push(
      (await verify(client, index)).faults
        .map(({ kind }) => kind)
        .sort()
        .at(0),
    );
  }
  expect(found).toEqual({
    order: [true, true, true, expect.stringMatching(/missing|out_of_order/)],
    missing: [false, true, true, "missing"],
    duplicate: [false, true, true, "duplicate"],
    "unindexed-duplicate": [false, true, true, "duplicate"],
    wrong: [false, false, false, "wrong_row"],
    dangling: [false, false, false, "dangling"],
  });
});
