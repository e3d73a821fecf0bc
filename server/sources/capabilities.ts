import type { Figures, ReadPath } from "../catalog/model/figures.ts";
import { COUNTERS_TRIAL } from "../catalog/queries/counters.ts";
import type { Unread } from "../clusters/model.ts";
import { IS_AURORA } from "../clusters/queries/managed-services.ts";
import { OptionalReadings } from "../clusters/queries/optional-readings.ts";
import { isStatementError, readOne, type Session } from "../platform/connections/session.ts";
import { identifier, type Sql, sql } from "../platform/connections/sql.ts";
import { findStatisticsAccess, samplesTrial } from "./estimate/queries.ts";
import type { StatisticsAccess } from "./model.ts";
import { BUFFER_COUNTS_TRIAL } from "./pgstattuple.ts";

export type ExtensionName = "leafwatch" | "pgstattuple";

export interface ExtensionState {
  /** Its files are on the server. Null if the server would not say. */
  available: boolean | null;
  /** Null unless it was created in this database. */
  schema: string | null;
  quotedSchema: string | null;
  mayUseSchema: boolean;
  mayExecute: boolean;
  /** Why it cannot be called although it was created, such as a missing library. */
  fault: string | null;
}

interface ServerFacts {
  versionNumber: number;
  version: string;
  database: string;
  role: string;
  quotedRole: string;
  isStandby: boolean;
  mayScanTables: boolean;
  readsAllStatistics: boolean;
  encoding: string;
  blockBytes: number;
  ioMethod: string | null;
  tracksCounts: boolean;
  isAurora: boolean;
}

export interface Capabilities extends ServerFacts {
  extensions: Record<ExtensionName, ExtensionState>;
  /** What `streaming => true` does in our extension. Null if that cannot be called. */
  readPath: ReadPath | null;
  statistics: StatisticsAccess;
  /** What this role cannot read in this database. */
  unread: Unread[];
}

export function isUsable(extension: ExtensionState): extension is ExtensionState & { schema: string } {
  return extension.schema !== null && extension.mayUseSchema && extension.mayExecute && !extension.fault;
}

function readServerFacts(session: Session): Promise<ServerFacts> {
  return readOne(
    session,
    sql`SELECT current_setting('server_version_num')::int AS "versionNumber",
        split_part(current_setting('server_version'), ' ', 1) AS version,
        current_database() AS database, current_user AS role, quote_ident(current_user) AS "quotedRole",
        pg_is_in_recovery() AS "isStandby", pg_has_role('pg_stat_scan_tables', 'USAGE') AS "mayScanTables",
        has_table_privilege('pg_statistic', 'SELECT') AS "readsAllStatistics", getdatabaseencoding() AS encoding,
        current_setting('block_size')::int AS "blockBytes", current_setting('io_method', true) AS "ioMethod",
        current_setting('track_counts')::bool AS "tracksCounts", ${IS_AURORA} AS "isAurora"`,
  );
}

/** Goes through pg_extension, so neither the search path nor a look-alike function can mislead it. */
function extensionState(name: ExtensionName, scanFunction: string): Sql {
  return sql`(SELECT json_build_object('schema', n.nspname, 'quotedSchema', quote_ident(n.nspname),
      'mayUseSchema', coalesce(has_schema_privilege(n.oid, 'USAGE'), false),
      'mayExecute', EXISTS (
        SELECT FROM pg_proc p
        JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_proc'::regclass, p.oid, 'e')
        WHERE d.refobjid = e.oid AND p.proname = ${scanFunction} AND p.proargtypes[0] = 'regclass'::regtype
          AND has_function_privilege(p.oid, 'EXECUTE')),
      'fault', NULL)
    FROM (SELECT) AS one_row
    LEFT JOIN pg_extension e ON e.extname = ${name}
    LEFT JOIN pg_namespace n ON n.oid = e.extnamespace)`;
}

/** Finds out which optional readings the server refuses, so that later statements can leave them out. */
async function tryOptionalReadings(
  session: Session,
  { tracksCounts }: ServerFacts,
  statistics: StatisticsAccess,
): Promise<{ available: string[] | null; unread: Unread[] }> {
  const optional = new OptionalReadings();
  if (!tracksCounts)
    optional.miss("counters", "track_counts is off, so the server collects no usage statistics. Turn it on.");
  const { available } = await optional.columns<{ available: string[] } & Record<string, unknown>>(session, {
    available: [
      "availableExtensions",
      sql`to_json(ARRAY(SELECT name FROM pg_available_extensions WHERE name IN ('leafwatch', 'pgstattuple')))`,
    ],
    counters: ["counters", COUNTERS_TRIAL],
    samples: ["columnStatistics", samplesTrial(statistics)],
    buffers: ["bufferCounts", BUFFER_COUNTS_TRIAL],
  });
  return { available, unread: optional.unread };
}

export async function readCapabilities(session: Session): Promise<Capabilities> {
  const facts = await readServerFacts(session);
  const states = await readOne<Record<ExtensionName, Omit<ExtensionState, "available">>>(
    session,
    sql`SELECT ${extensionState("leafwatch", "leafwatch_btree")} AS leafwatch,
      ${extensionState("pgstattuple", "pgstatindex")} AS pgstattuple`,
  );
  const statistics = await findStatisticsAccess(session);
  const { available, unread } = await tryOptionalReadings(session, facts, statistics);
  const stateOf = (name: ExtensionName): ExtensionState => ({
    ...states[name],
    available: available?.includes(name) ?? null,
  });
  const leafwatch = stateOf("leafwatch");
  const capabilities: Capabilities = {
    ...{ ...facts, statistics, unread },
    extensions: { leafwatch, pgstattuple: stateOf("pgstattuple") },
    readPath: null,
  };
  if (!isUsable(leafwatch)) return capabilities;
  try {
    const call = sql`SELECT ${identifier(leafwatch.schema, "leafwatch_read_path")}() AS path`;
    capabilities.readPath = (await readOne<{ path: ReadPath }>(session, call)).path;
  } catch (error) {
    if (!isStatementError(error)) throw error;
    leafwatch.fault = error.message;
  }
  return capabilities;
}

/** The best extension that this role can call in this database. */
export type Scanner = Pick<Figures, "readPath"> & { source: "exact" | "pgstattuple"; schema: string };

export function chooseScanner({ extensions, readPath }: Capabilities): Scanner | null {
  const { leafwatch, pgstattuple } = extensions;
  if (isUsable(leafwatch)) return { source: "exact", schema: leafwatch.schema, readPath };
  // Whether pgstattuple streams depends on the server's version, so its read path is unknown.
  return isUsable(pgstattuple) ? { source: "pgstattuple", schema: pgstattuple.schema, readPath: null } : null;
}
