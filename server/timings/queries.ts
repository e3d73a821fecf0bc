import { accessMethodOf } from "../catalog/model/access-methods.ts";
import { readOne, type Session } from "../platform/connections/session.ts";
import { identifier, sql } from "../platform/connections/sql.ts";
import type { Scanner } from "../sources/capabilities.ts";
import type { TimedScan } from "./model.ts";

/** A running statement holds back VACUUM, so even a scan of a huge index must end. */
const SCAN_TIMEOUT_MS = 10 * 60_000;

interface Explained {
  "Execution Time": number;
  Plan: { "Shared Hit Blocks": number; "Shared Read Blocks": number };
}

/** EXPLAIN gives the server's own clock and this statement's own buffer counts, on every version. */
export async function timeScan(
  session: Session,
  scanner: Scanner,
  index: { accessMethod: string; oid: number },
  streaming: boolean,
): Promise<TimedScan> {
  const name = identifier(scanner.schema, `leafwatch_${accessMethodOf(index).stockFunction}`);
  const call = sql`${name}(${index.oid}::oid::regclass, ${streaming})`;
  const row = await readOne<{ "QUERY PLAN": [Explained] }>(
    session,
    sql`EXPLAIN (ANALYZE, BUFFERS, TIMING OFF, FORMAT JSON) SELECT * FROM ${call}`,
    SCAN_TIMEOUT_MS,
  );
  const [{ Plan: plan, "Execution Time": durationMs }] = row["QUERY PLAN"];
  return { durationMs, pagesHit: plan["Shared Hit Blocks"], pagesRead: plan["Shared Read Blocks"] };
}
