import { identifier, type Sql, sql } from "../../platform/connections/sql.ts";
import type { StatisticsAccess } from "../model/index-statistics.ts";
import { columnSamplesQuery, STATISTICS_FUNCTION, STATISTICS_SCHEMA } from "./setup-script.ts";

/** The statistics of these indexes' columns, through the set-up script's function if the role may call it. */
export function columnSamples(access: StatisticsAccess, oids: Sql): Sql {
  return access === "function"
    ? sql`${identifier(STATISTICS_SCHEMA, STATISTICS_FUNCTION)}(${oids})`
    : { text: `(${columnSamplesQuery(oids.text)})` };
}

/** Reads those of one index of the catalog, to learn whether the server allows it. */
export function samplesTrial(access: StatisticsAccess): Sql {
  return sql`(SELECT count(*) FROM ${columnSamples(access, sql`ARRAY['pg_am_oid_index'::regclass::oid]`)} AS samples)`;
}
