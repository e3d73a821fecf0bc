import { raw, type Sql, sql } from "../../../platform/connections/sql.ts";
import type { Key } from "./describe.ts";

// The entries of deleted rows can fill a range of keys that no live row has. Such a range is most of the distance
// between the two sampled keys around it, so a walk from halfway between them begins inside it.

/** Null where it cannot be worked out without an overflow. */
type Midpoint = (low: Sql, high: Sql) => Sql;

const ofIntegers: Midpoint = (low, high) => sql`${low} / 2 + ${high} / 2`;

const ofFloats: Midpoint = (low, high) =>
  sql`CASE WHEN abs(${low}) < 1e30 AND abs(${high}) < 1e30 THEN (${low}::numeric + ${high}::numeric) / 2 END`;

const ofTimes: Midpoint = (low, high) =>
  sql`CASE WHEN ${low} > '0001-01-01' AND ${high} < '9999-01-01' THEN ${low} + (${high} - ${low}) / 2 END`;

/** The first 60 bits, which hold the time in a UUID that is ordered by it. */
const ofUuids: Midpoint = (low, high) => {
  const head = (value: Sql): Sql => sql`('x' || left(replace(${value}::text, '-', ''), 15))::bit(60)::int8`;
  return sql`rpad(lpad(to_hex((${head(low)} + ${head(high)}) / 2), 15, '0'), 32, '0')`;
};

/** What they share, and then the mean of the digits that follow, or else the next character of the higher one. */
const ofTexts: Midpoint = (low, high) => {
  const digits = (value: Sql): Sql =>
    sql`rpad(substring(substr(${value}, at, 15) COLLATE "C" FROM '^[0-9]+'), 15, '0')::int8`;
  return sql`(SELECT coalesce(left(${high}, at - 1) || lpad(((${digits(low)} + ${digits(high)}) / 2)::text, 15, '0'), left(${high}, at))
    FROM generate_series(1, 200) AS at WHERE left(${low}, at) COLLATE "C" <> left(${high}, at) LIMIT 1)`;
};

const MIDPOINTS: Record<string, Midpoint> = {
  ...{ smallint: ofIntegers, integer: ofIntegers, bigint: ofIntegers, numeric: ofIntegers },
  ...{ real: ofFloats, "double precision": ofFloats, uuid: ofUuids, text: ofTexts },
  ...{ date: ofTimes, "timestamp without time zone": ofTimes, "timestamp with time zone": ofTimes },
};

/** A value near halfway between two of a key, or the lower one. A poor choice only makes a walk find less. */
export function between({ type }: Key, low: Sql, high: Sql): Sql {
  const midpoint = Object.hasOwn(MIDPOINTS, type) ? MIDPOINTS[type] : undefined;
  return midpoint ? sql`coalesce((${midpoint(low, high)})::${raw(type)}, ${low})` : low;
}
