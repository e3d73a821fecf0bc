import type pg from "pg";
import type { Connection } from "../server/platform/connections/model.ts";
import { withSession } from "../server/platform/connections/session.ts";
import { readCapabilities } from "../server/sources/capabilities.ts";
import { readSampleTables } from "../server/sources/rows/describe.ts";
import type { RowSample, SampleTable } from "../server/sources/rows/model.ts";
import { type SampleOptions, sampleRows } from "../server/sources/rows/sample.ts";
import { numberFrom, reindexedBytes } from "./extension/scans.ts";

/** A role as a managed service allows it. */
export const CREATE_READER = "CREATE ROLE reader LOGIN PASSWORD 'r' IN ROLE pg_monitor, pg_read_all_data";

export function asReader(connection: Connection): Connection {
  return { ...connection, user: "reader", password: "r" };
}

export interface Sampled extends RowSample {
  table: SampleTable;
}

/** Samples each table `draws` times. The tables are those of pg_class that meet the condition. */
export function sampleTables(
  connection: Connection,
  condition: string,
  { draws = 1, ...options }: SampleOptions & { draws?: number } = {},
): Promise<Sampled[]> {
  return withSession(connection, undefined, async (session) => {
    const server = await readCapabilities(session);
    const found = await session.read<{ oid: number }>({
      text: `SELECT oid FROM pg_class WHERE ${condition} ORDER BY 1`,
    });
    const oids = found.map(({ oid }) => oid);
    const samples: Sampled[] = [];
    for (const table of (await readSampleTables(session, server, oids)).values())
      for (let draw = 0; draw < draws; draw += 1)
        samples.push({ ...(await sampleRows(session, server, table, options)), table });
    return samples;
  });
}

export interface Miss {
  name: string;
  /** Predicted less real size, in points of today's size, or of the real one if that is larger. Null if unknown. */
  points: number | null;
  marginPoints: number | null;
  isCovered: boolean;
  caveat: string | null;
  pages: number;
}

/** Below this, one page is more than a point. */
const SMALLEST_SCALE_BYTES = 100 * 8192;

function miss(name: string, figures, trueBytes: number, { cost }: Sampled): Miss {
  const { sizeBytes, rebuiltBytes, rebuiltMarginBytes, caveat } = figures;
  const scale = Math.max(sizeBytes, trueBytes, SMALLEST_SCALE_BYTES) / 100;
  const isKnown = rebuiltBytes !== null;
  return {
    ...{ name, caveat, pages: cost.pagesVisited },
    points: isKnown ? (rebuiltBytes - trueBytes) / scale : null,
    marginPoints: isKnown ? rebuiltMarginBytes / scale : null,
    isCovered: isKnown && Math.abs(rebuiltBytes - trueBytes) <= rebuiltMarginBytes,
  };
}

/** Against a real REINDEX, which is rolled back. */
export async function indexMisses(client: pg.Client, samples: Sampled[]): Promise<Miss[]> {
  const truths = new Map<number, [string, number]>();
  const misses: Miss[] = [];
  for (const sample of samples) {
    for (const [oid, figures] of sample.indexes) {
      if (!truths.has(oid)) {
        const [{ name }] = (await client.query("SELECT $1::oid::regclass::text AS name", [oid])).rows;
        truths.set(oid, [name, await reindexedBytes(client, name)]);
      }
      const [name, trueBytes] = truths.get(oid);
      misses.push(miss(name, figures, trueBytes, sample));
    }
  }
  return misses;
}

/** Against a real VACUUM FULL, which is not. */
export async function tableMisses(client: pg.Client, samples: Sampled[]): Promise<Miss[]> {
  const truths = new Map<string, number>();
  const size =
    "SELECT pg_relation_size(oid) + coalesce(pg_relation_size(nullif(reltoastrelid, 0)), 0) FROM pg_class WHERE oid = $1::regclass";
  for (const name of new Set(samples.map(({ table }) => table.quotedName))) {
    await client.query(`VACUUM FULL ${name}`);
    truths.set(name, await numberFrom(client, size, [name]));
  }
  return samples.map((sample) => {
    const name = sample.table.quotedName;
    return miss(name, sample.space, truths.get(name), sample);
  });
}

export function beyond(misses: Miss[], mostPoints: number): Miss[] {
  return misses.filter(({ points }) => points === null || Math.abs(points) > mostPoints);
}

export function coveredShare(misses: Miss[]): number {
  const known = misses.filter(({ points }) => points !== null);
  return known.filter(({ isCovered }) => isCovered).length / known.length;
}
