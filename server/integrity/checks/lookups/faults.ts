import { type Fault, type FaultKind, MOST_PLACES } from "../../../catalog/model/integrity.ts";
import { type Sql, sql } from "../../../platform/connections/sql.ts";

/** Faults of one kind, with the addresses of the first few rows, as `(block,item)`. */
export interface Seen {
  count: number;
  tids: (string | null)[] | null;
}

const MOST_FETCHED_PLACES = 5000;

export const NONE_SEEN: Seen = { count: 0, tids: null };

/** A `Seen` of what a FROM clause has in its column `tid`. */
export function seen(from: Sql, count = sql`count(*)`): Sql {
  return sql`(SELECT json_build_object('count', coalesce(${count}, 0),
    'tids', (array_agg(DISTINCT tid))[:${MOST_FETCHED_PLACES}]) FROM ${from})`;
}

/** SQL does not show where an entry is, so the places are those of rows. `scale` is null if the extent is unknown. */
export function faultsOf(kind: FaultKind, { count, tids }: Seen, scale: number | null): Fault[] {
  if (count === 0) return [];
  const all = (tids ?? []).flatMap((tid) => {
    const [block, item] = tid?.match(/\d+/g)?.map(Number) ?? [];
    return block === undefined ? [] : { file: "table" as const, block, item: item ?? null };
  });
  const firstOfEachBlock = all.filter(({ block }, at) => block !== all[at - 1]?.block);
  const places = (all.length > MOST_PLACES ? firstOfEachBlock : all).slice(0, MOST_PLACES);
  const estimatedCount = scale === null ? null : Math.max(count, Math.round(count * scale));
  return [{ kind, method: "lookups", count, estimatedCount, places }];
}
