import { afterAll, beforeAll, expect, test } from "vitest";
import { corruptIndex } from "../../../../test/corruption.ts";
import { startServer } from "../../../../test/postgres.ts";
import { asReader, CREATE_READER } from "../../../../test/row-sample.ts";
import { NO_BUDGET } from "../../../clusters/model.ts";
import { withSession } from "../../../platform/connections/session.ts";
import { RunBudget } from "../../../runs/budget.ts";
import { readCapabilities } from "../../../sources/capabilities.ts";
import { readSampleTables } from "../../../sources/rows/describe.ts";
import { describeIndex } from "./describe.ts";
import { LookupReader } from "./reader.ts";
import { drawRows, sampleFaults, sampleQuery } from "./sample.ts";

const DRAWS = 20;

let server;
beforeAll(async () => {
  server = await startServer({ settings: { autovacuum: "off" } });
  await server.query(CREATE_READER);
});
afterAll(() => server?.stop());

function countFinds(tableOid, isUnique) {
  return withSession(asReader(server.connection), undefined, async (session) => {
    const capabilities = await readCapabilities(session);
    const start = { atMs: Date.now(), pagesVisited: 0, owedUntilMs: 0, blockBytes: 8192 };
    const context = {
      session,
      capabilities,
      runBudget: new RunBudget(NO_BUDGET, start, new AbortController().signal),
    };
    const table = (await readSampleTables(session, capabilities, [tableOid])).get(tableOid);
    const index = await describeIndex(context, table, table.indexes[0]);
    const reader = new LookupReader(context, table, index);
    let finds = 0;
    for (let turn = 0; turn < DRAWS; turn += 1) {
      const draw = drawRows(table.pages);
      const sample = await reader.read(
        sampleQuery(index, { isUnique, nullsAreEqual: false }, draw),
        0,
        "public",
      );
      finds += Number(sampleFaults(sample, draw).length > 0);
    }
    return finds;
  });
}

test.each([
  ["wrong", "clustered", "integer"],
  ["wrong", "clustered", "text"],
  ["wrong", "scattered", "random"],
  ["missing", "clustered", "integer"],
  ["missing", "scattered", "integer"],
  ["duplicate", "scattered", "integer"],
  ["order", "scattered", "text"],
])("a sample finds 1 in 100 %s, %s among %s keys", { timeout: 120_000 }, async (fault, spread, shape) => {
  const { table } = await corruptIndex(server, {
    ...{ table: `${fault}_${spread}_${shape}`, fault, spread, shape },
    ...{ rows: 250_000, share: 0.01 },
  });
  const [{ oid }] = await server.query("SELECT $1::regclass::oid", [table]);
  expect(await countFinds(oid, fault === "duplicate")).toBe(DRAWS);
});
