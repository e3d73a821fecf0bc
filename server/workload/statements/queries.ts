import { escapedBytes, readable } from "../../platform/connections/names.ts";
import { nullIfRefused, readOne, type Session } from "../../platform/connections/session.ts";
import { identifier, numbers, raw, type Sql, sql } from "../../platform/connections/sql.ts";
import type { StatementsView } from "../../sources/statement-access.ts";
import { type Entry, entryKey, type Reading } from "./model.ts";

/** Of a longer text only the start is fetched, to tell whether it is a query at all. */
export const MOST_TEXT_CHARACTERS = 100_000;

const epochMs = (time: string): string => `1000 * date_part('epoch', ${time})`;

function columnOr({ columns }: StatementsView, name: string, otherwise: string, expression = name): Sql {
  return raw(columns.includes(name) ? expression : otherwise);
}

function keyColumns(view: StatementsView): Sql {
  return sql`dbid AS "databaseOid", queryid::text AS "queryId", userid AS "roleOid",
    ${columnOr(view, "toplevel", "true")} AS "isTopLevel"`;
}

/** Without the texts, which the server would read from a file while it holds a lock. */
export async function readCounters(
  session: Session,
  view: StatementsView,
  databaseOids: number[],
): Promise<Reading> {
  const [info] =
    (view.columns.includes("toplevel") &&
      (await session
        .read<Pick<Reading, "resetAtMs" | "evictionCount">>(
          sql`SELECT ${raw(epochMs("stats_reset"))} AS "resetAtMs", dealloc AS "evictionCount"
          FROM ${identifier(view.schema, "pg_stat_statements_info")}()`,
        )
        .catch(nullIfRefused))) ||
    [];
  const { atMs, entries } = await readOne<{ atMs: number; entries: Entry[] }>(
    session,
    sql`SELECT ${raw(epochMs("statement_timestamp()"))} AS "atMs", coalesce(json_agg(entry), '[]') AS entries FROM (
      SELECT ${keyColumns(view)}, ${escapedBytes(sql`pg_get_userbyid(userid)`)} AS role, calls,
        ${columnOr(view, "total_exec_time", "total_time")} AS "totalMs", rows, shared_blks_hit AS "blocksHit",
        shared_blks_read AS "blocksRead", ${columnOr(view, "wal_bytes", "NULL")} AS "walBytes",
        ${columnOr(view, "stats_since", "NULL", epochMs("stats_since"))} AS "sinceMs"
      FROM ${identifier(view.schema, "pg_stat_statements")}(false)
      WHERE calls > 0 AND dbid = ANY (${numbers(databaseOids)}::oid[])) AS entry`,
  );
  // Such a row shows "<insufficient privilege>" as its text.
  const visible = entries.filter(({ queryId }) => queryId !== null);
  return {
    ...{ atMs, resetAtMs: null, evictionCount: null, ...info, databaseOids },
    isPartial: visible.length < entries.length,
    entries: visible.map((entry) => ({
      ...entry,
      ...{
        databaseOid: Number(entry.databaseOid),
        roleOid: Number(entry.roleOid),
        role: readable(entry.role),
      },
    })),
  };
}

/** By `entryKey`. These texts hold passwords and literals. An entry that has been evicted meanwhile has none. */
export async function readRawTexts(
  session: Session,
  view: StatementsView,
  entries: Entry[],
): Promise<Map<string, string | null>> {
  if (entries.length === 0) return new Map();
  const queryIds = `{${[...new Set(entries.map(({ queryId }) => queryId))].join()}}`;
  const databaseOids = [...new Set(entries.map(({ databaseOid }) => databaseOid))];
  const rows = await session.read<Entry & { text: string | null }>(sql`
    SELECT ${keyColumns(view)}, left(query, ${MOST_TEXT_CHARACTERS + 1}) AS text
    FROM ${identifier(view.schema, "pg_stat_statements")}(true)
    WHERE queryid = ANY (${queryIds}::bigint[]) AND dbid = ANY (${numbers(databaseOids)}::oid[])`);
  return new Map(rows.map((row) => [entryKey(row), row.text]));
}
