import type pg from "pg";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { SAMPLE_DRAWS } from "../../../server/integrity/checks/extension.ts";
import {
  type Corruption,
  corruptIndex,
  FAULTS,
  type Fault,
  KEY_SHAPES,
  type KeyShape,
} from "../../corruption.ts";
import { startServer, type TestServer } from "../../postgres.ts";
import { verify } from "./verify.ts";

/** The column that counts each fault. */
const COLUMNS: Record<Fault, string> = {
  wrong: "wrong_row",
  missing: "missing",
  duplicate: "duplicate",
  "unindexed-duplicate": "duplicate",
  order: "out_of_order",
};

/** A clustered run in the wrong order is in order within itself, and shows in searches. */
const shows = (row: pg.QueryResultRow, fault: Fault): boolean =>
  row[COLUMNS[fault]] > 0 || (fault === "order" && row.unreachable + row.missing > 0);

const LONG = { tags: ["long"] };

for (const major of [18, 14])
  describe(`on PostgreSQL ${major}`, { tags: major === 18 ? [] : ["long"] }, () => {
    let server: TestServer | undefined;
    let client: pg.Client;
    let tables = 0;

    beforeAll(async () => {
      server = await startServer({ major, settings: { autovacuum: "off", shared_buffers: "256MB" } });
      client = await server.connect();
      await client.query("CREATE EXTENSION leafwatch");
    });
    afterAll(() => server?.stop());

    const make = (corruption: Omit<Corruption, "table">) =>
      corruptIndex(server, { table: `t${tables++}`, seed: tables, ...corruption });

    async function sampleEachSeed(index: string, draws: number, seeds: number): Promise<pg.QueryResultRow[]> {
      const rows = [];
      for (let seed = 1; seed <= seeds; seed += 1)
        rows.push(await verify(client, index, `${draws}, ${seed}`));
      return rows;
    }

    async function expectSingleFault(fault: Fault, shape: KeyShape): Promise<void> {
      const row = await verify(client, (await make({ fault, shape })).index);
      const counts = {
        wrong: { wrong_row: 1, fault_count: 1 },
        missing: { missing: 1, fault_count: 1 },
        // Each of the two rows finds the other.
        duplicate: { duplicate: 2, fault_count: 2 },
        "unindexed-duplicate": { missing: 1, duplicate: 1, fault_count: 2 },
        order: { out_of_order: 1, wrong_row: 0, duplicate: 0 },
      };
      expect(row, `${fault}, ${shape}`).toMatchObject({
        all_entries: true,
        all_rows: true,
        ...counts[fault],
      });
    }

    test.for(FAULTS)("a full check finds a single fault: %s", (fault) => expectSingleFault(fault, "integer"));

    test("a full check finds a single fault among keys of each shape", LONG, async () => {
      for (const shape of Object.keys(KEY_SHAPES) as KeyShape[]) {
        expect(await verify(client, (await make({ fault: null, shape })).index)).toMatchObject({
          fault_count: 0,
        });
        for (const fault of FAULTS)
          if (fault !== "order" && !(shape === "repeated" && fault.endsWith("duplicate")))
            await expectSingleFault(fault, shape);
      }
    });

    if (major === 14) return;

    test.for(["wrong", "missing", "order"] as const)("the default sample finds 1%: %s", async (fault) => {
      const { index } = await make({ fault, rows: 4 * SAMPLE_DRAWS, share: 0.01, spread: "clustered" });
      for (const row of await sampleEachSeed(index, SAMPLE_DRAWS, 5)) {
        expect(row).toMatchObject({ all_entries: false, all_rows: false });
        expect(shows(row, fault)).toBe(true);
      }
    });

    test.for([
      ["wrong", "scattered", "random"],
      ["wrong", "clustered", "integer"],
      ["wrong", "clustered", "expression"],
      ["missing", "scattered", "numeric"],
      ["missing", "clustered", "partial"],
      ["missing", "clustered", "repeated"],
      ["duplicate", "scattered", "text"],
      ["duplicate", "clustered", "integer"],
      ["unindexed-duplicate", "clustered", "random"],
      ["order", "scattered", "text"],
      ["order", "clustered", "text"],
    ] as const)(
      "a sample of pages finds 1% in 99 of 100 seeds: %s, %s, %s",
      LONG,
      async ([fault, spread, shape]) => {
        const made = await make({
          fault,
          spread,
          shape,
          rows: 100 * SAMPLE_DRAWS,
          share: 0.01,
          fillfactor: 10,
        });
        const rows = await sampleEachSeed(made.index, SAMPLE_DRAWS, 100);
        for (const row of rows) {
          expect(row.scanned_table_pages).toBeLessThan(row.table_pages / 2);
          expect(row.checked_entries).toBeLessThan(row.estimated_entries / 20);
        }
        expect(rows.filter((row) => shows(row, fault)).length).toBeGreaterThanOrEqual(99);

        // 300 draws promise 95%, which leaves 380 of 400 give or take 4.4.
        const small = await sampleEachSeed(made.index, 300, 400);
        expect(small.filter((row) => shows(row, fault)).length).toBeGreaterThanOrEqual(368);
        await client.query(`DROP TABLE ${made.table}`);
      },
    );
  });
