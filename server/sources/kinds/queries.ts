import { isUnread } from "../../clusters/model.ts";
import type { Session } from "../../platform/connections/session.ts";
import { numbers, sql } from "../../platform/connections/sql.ts";
import { COUNTERS, DEFAULT_TARGET, NO_COUNTERS } from "../estimate/queries.ts";
import type { ServerFacts } from "../rows/model.ts";
import type { KindFacts } from "./model.ts";

/** The planner's guess for a value of variable width. */
const GUESSED_VALUE_BYTES = 32;

/** An option is kept as typed, and the server takes more spellings than a cast does. */
const OPTIONS = sql`(SELECT coalesce(json_object_agg(option_name, round(option_value::numeric)), '{}')
  FROM pg_options_to_table(c.reloptions) WHERE option_value ~ '^[1-9][0-9]*([.][0-9]*)?$')`;

/** One statement, which locks each index and its table for a moment. Those that are gone are left out. */
export async function readKindFacts(
  session: Session,
  server: ServerFacts,
  oids: number[],
): Promise<KindFacts[]> {
  const found = await session.read<KindFacts>(sql`
    SELECT c.oid, t.oid AS "tableOid", (SELECT amname FROM pg_am WHERE oid = c.relam) AS "accessMethod",
      (SELECT e.extname FROM pg_depend d JOIN pg_extension e ON e.oid = d.refobjid
        WHERE d.classid = 'pg_am'::regclass AND d.objid = c.relam AND d.deptype = 'e') AS extension,
      pg_relation_filenode(c.oid) AS "fileNode", pg_relation_size(c.oid) AS "sizeBytes", ${OPTIONS} AS options,
      i.indpred IS NOT NULL AS "isPartial", key.typname AS "keyType", key.atttypmod AS "keyModifier",
      CASE WHEN c.reltuples >= 0 THEN c.reltuples::float8 END AS "countedRows", c.relpages AS "countedPages",
      pg_relation_size(t.oid) / ${server.blockBytes} AS "tablePages",
      CASE WHEN t.reltuples >= 0 THEN t.reltuples::float8 END AS "tableCountedRows", t.relpages AS "tableCountedPages",
      (SELECT coalesce(sum(CASE WHEN attlen > 0 THEN attlen ELSE ${GUESSED_VALUE_BYTES} END), 0) FROM pg_attribute
        WHERE attrelid = t.oid AND attnum > 0 AND NOT attisdropped) AS "guessedRowBytes",
      300 * ${DEFAULT_TARGET} AS "sampleRows", counters.live::float8 AS "liveRows", counters.dead::float8 AS "deadRows"
    FROM unnest(${numbers(oids)}::oid[]) AS wanted (oid)
    CROSS JOIN LATERAL (SELECT * FROM pg_index WHERE indexrelid = wanted.oid LIMIT 1) i
    CROSS JOIN LATERAL (SELECT * FROM pg_class WHERE oid = wanted.oid LIMIT 1) c
    CROSS JOIN LATERAL (SELECT * FROM pg_class WHERE oid = i.indrelid LIMIT 1) t
    CROSS JOIN LATERAL (SELECT (SELECT typname FROM pg_type WHERE oid = atttypid), atttypmod FROM pg_attribute
      WHERE attrelid = c.oid AND attnum = 1 LIMIT 1) key
    LEFT JOIN LATERAL (${isUnread(server, "counters") ? NO_COUNTERS : COUNTERS}) counters ON true
    WHERE c.relkind = 'i'`);
  // What was dropped while we waited for its lock has no size.
  return found.filter(({ sizeBytes, tablePages }) => sizeBytes !== null && tablePages !== null);
}
