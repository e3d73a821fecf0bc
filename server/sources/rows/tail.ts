import type { Session } from "../../platform/connections/session.ts";
import { raw, sql } from "../../platform/connections/sql.ts";
import type { EmptyEnd } from "../table-scan.ts";
import type { Heap, SampleTable, ServerFacts } from "./model.ts";
import { inBlocks, RowReader } from "./reader.ts";

/** Reads a range of `heap`, which is the table or its TOAST table. */
export async function readEmptyEnd(
  session: Session,
  server: ServerFacts,
  { table, heap }: { table: SampleTable; heap: Heap },
  firstBlock: number,
  pages: number,
): Promise<EmptyEnd> {
  const reader = new RowReader(session, server, table, {
    maxPages: pages,
    roundsScans: false,
    isInUse: () => false,
  });
  const query = sql`SELECT (max(ctid)::text::point)[0] + 1 AS "liveEnd" FROM ONLY ${raw(heap.quotedName)}
    WHERE ${inBlocks(sql`${firstBlock}::int8`, pages)}`;
  const { liveEnd } = await reader.read<{ liveEnd: number | null }>(heap, query, pages);
  return { emptyPages: firstBlock + pages - (liveEnd ?? firstBlock), cost: reader.cost };
}
