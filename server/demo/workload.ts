import { setTimeout as sleep } from "node:timers/promises";
import type pg from "pg";
import type { Connection } from "../platform/connections/model.ts";
import { connectTo } from "../platform/local-postgres/client.ts";
import { lookUpShipments } from "./shipments.ts";
import { CORRUPT_TABLE, FAULTY_TABLES, finishFaults, SCENARIOS } from "./shop.ts";

const VACUUMED_TABLES = SCENARIOS.flatMap(({ vacuum }) => vacuum ?? []);

async function inTransaction<T>(client: pg.Client, work: () => Promise<T>): Promise<T> {
  await client.query("BEGIN");
  try {
    const result = await work();
    await client.query("COMMIT");
    return result;
  } catch (error) {
    await client.query("ROLLBACK").catch(() => {});
    throw error;
  }
}

export async function isLoaded(client: pg.Client): Promise<boolean> {
  const { rows } = await client.query("SELECT to_regclass('workload_progress') IS NOT NULL AS loaded");
  return rows[0].loaded;
}

/** One transaction, so that an interrupted load leaves nothing. */
export async function loadShop(client: pg.Client): Promise<void> {
  await inTransaction(client, async () => {
    for (const { setUp } of SCENARIOS) await client.query(setUp);
    await client.query(FAULTY_TABLES);
    await client.query(CORRUPT_TABLE);
    await client.query("CREATE TABLE workload_progress AS SELECT 0::bigint AS step");
    await client.query("ANALYZE");
  });
}

/** Also finishes a load that was interrupted. Once the workload has begun, a fault that was mended stays so. */
export async function finishShop(client: pg.Client): Promise<void> {
  const { rowCount } = await client.query("SELECT FROM workload_progress WHERE step = 0");
  if (rowCount) await finishFaults(client);
}

/** Does the next step and resolves to its number. The count is stored with the data, so a restart resumes. */
export async function runStep(client: pg.Client): Promise<number> {
  const step = await inTransaction(client, async () => {
    const { rows } = await client.query("UPDATE workload_progress SET step = step + 1 RETURNING step");
    for (const sql of SCENARIOS.flatMap((scenario) => scenario.step)) await client.query(sql, [rows[0].step]);
    return Number(rows[0].step);
  });
  // Left to itself, VACUUM skips the indexes when few of the table's pages have changed.
  const table = VACUUMED_TABLES[step % VACUUMED_TABLES.length];
  await client.query(`VACUUM (INDEX_CLEANUP ON, TRUNCATE false, SKIP_LOCKED, PARALLEL 0) ${table}`);
  return step;
}

const STEP_MS = 1000;

/** By this step every index has settled, and a demo that was left running can go easy on the disk. */
const SETTLED_STEP = 1800;
const SETTLED_STEP_MS = 10_000;

export interface Driver {
  setPaused(paused: boolean): void;
  stop(): Promise<void>;
}

/** Runs the workload at a steady pace. After a failure, which it reports once, it keeps trying. */
export function driveWorkload(connection: Connection, onError?: (error: unknown) => void): Driver {
  const stopping = new AbortController();
  let client: pg.Client | null = null;
  let paused = false;
  let failing = false;
  let lastStep = 0;

  async function tryStep(): Promise<void> {
    try {
      if (!client) {
        client = await connectTo(connection);
        // Or the xmin horizon's chart would seem to blame Leafwatch's own session.
        await client.query("SET application_name = 'shop'");
      }
      if (stopping.signal.aborted) return;
      lastStep = await runStep(client);
      await lookUpShipments(client, lastStep);
      failing = false;
    } catch (error) {
      await client?.end();
      client = null;
      if (!failing && !stopping.signal.aborted) onError?.(error);
      failing = true;
    }
  }

  async function loop(): Promise<void> {
    for (;;) {
      const waitMs = lastStep < SETTLED_STEP ? STEP_MS : SETTLED_STEP_MS;
      await sleep(waitMs, null, { signal: stopping.signal }).catch(() => {});
      if (stopping.signal.aborted) return;
      if (!paused) await tryStep();
    }
  }

  const finished = loop();
  return {
    setPaused(value: boolean): void {
      paused = value;
    },
    async stop(): Promise<void> {
      stopping.abort();
      // Cuts short a step that waits for somebody's lock. The second is for one that was just connecting.
      await client?.end();
      await finished;
      await client?.end();
    },
  };
}
