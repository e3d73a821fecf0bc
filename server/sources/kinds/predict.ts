import type { Cost } from "../../clusters/model.ts";
import { isStatementError, type Session } from "../../platform/connections/session.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { readSampleTables } from "../rows/describe.ts";
import type { ServerFacts } from "../rows/model.ts";
import { RowReader } from "../rows/reader.ts";
import { FEWEST_PAGES, PASSING_ERRORS } from "../rows/sample.ts";
import { countedRows } from "./counted-rows.ts";
import { predict } from "./figures.ts";
import type { IndexedRows, KindFacts, Prediction, WantedIndex } from "./model.ts";
import { readKindFacts } from "./queries.ts";
import { sampleIndexedRows } from "./sampled-rows.ts";

/** The most that is read of each table, however many of its indexes are wanted. */
export const KIND_SAMPLE_PAGES = 1000;

async function sampleTables(
  session: Session,
  server: ServerFacts,
  indexes: KindFacts[],
  maxPages: number,
): Promise<{ sampled: Map<number, IndexedRows>; cost: Cost }> {
  const byTable = groupBy(indexes, ({ tableOid }) => tableOid);
  const sampled = new Map<number, IndexedRows>();
  const cost: Cost = { pagesVisited: 0, pagesRead: 0, scanMs: 0 };
  if (maxPages <= 0 || byTable.size === 0) return { sampled, cost };
  for (const table of (await readSampleTables(session, server, [...byTable.keys()], "others")).values()) {
    // A sample also looks at the last block.
    const leftPages = Math.min(KIND_SAMPLE_PAGES, maxPages - cost.pagesVisited);
    const samplePages = table.pages <= leftPages ? table.pages : leftPages - 1;
    if (table.refusal || samplePages < Math.min(FEWEST_PAGES, table.pages)) continue;
    const reader = new RowReader(session, server, table, {
      maxPages,
      roundsScans: false,
      isInUse: () => false,
    });
    try {
      for (const found of await sampleIndexedRows(reader, table, byTable.get(table.oid) ?? [], samplePages))
        sampled.set(...found);
    } catch (error) {
      // The message could quote a value. Statistics stand in.
      if (!isStatementError(error) || PASSING_ERRORS.includes(error.code ?? "")) throw error;
    }
    for (const part of ["pagesVisited", "pagesRead", "scanMs"] as const) cost[part] += reader.cost[part];
  }
  return { sampled, cost };
}

/**
 * The size after a rebuild for valid indexes of any kind but B-tree and BRIN, without reading a page of them. It
 * samples each table that the role may read, within `maxPages` for all of them, and scans no index. With 0 it goes
 * by statistics. Indexes that are gone are left out. It throws if a lock or a time-out gets in the way.
 */
export async function predictWithoutExtension(
  session: Session,
  server: ServerFacts,
  wanted: WantedIndex[],
  maxPages = Number.POSITIVE_INFINITY,
): Promise<{ predictions: Map<number, Prediction>; cost: Cost }> {
  const { blockBytes } = server;
  const byOid = new Map(wanted.map((one) => [one.oid, one]));
  const indexes = await readKindFacts(session, server, [...byOid.keys()]);
  const { sampled, cost } = await sampleTables(session, server, indexes, maxPages);
  const predictions = indexes.map((facts): [number, Prediction] => {
    const { bestState, liveRows = null } = byOid.get(facts.oid) as WantedIndex;
    const indexed = sampled.get(facts.oid) ?? countedRows(facts, liveRows, blockBytes);
    return [facts.oid, predict(facts, indexed, bestState, blockBytes)];
  });
  return { predictions: new Map(predictions), cost };
}
