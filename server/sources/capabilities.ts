import type { Figures, ReadPath } from "../catalog/model/figures.ts";
import { FIRST_USER_OID } from "../catalog/model/structure.ts";
import { countersTrial } from "../catalog/queries/counters.ts";
import type { Unread } from "../clusters/model.ts";
import { IS_AURORA } from "../clusters/queries/managed-services.ts";
import { OptionalReadings } from "../clusters/queries/optional-readings.ts";
import { isStatementError, readOne, type Session } from "../platform/connections/session.ts";
import { identifier, type Sql, sql } from "../platform/connections/sql.ts";
import { isOlderExtension, isUntested } from "../platform/model/versions.ts";
import { findStatisticsAccess, samplesTrial } from "./estimate/queries.ts";
import { AMCHECK_ACCESS, type AmcheckAccess } from "./integrity-access.ts";
import type { StatisticsAccess } from "./model.ts";
import { ownCountsTrial } from "./rows/reader.ts";

export type ExtensionName = "leafwatch" | "pgstattuple";

export interface ExtensionState {
  /** Its files are on the server. Null if the server would not say. */
  available: boolean | null;
  /** Of those files. Null if there are none, or the server would not say. */
  installedVersion: string | null;
  /** Null unless it was created in this database, as the next two are. */
  version: string | null;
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
  /** The share of this database's own tables that the role may read. */
  readableTableShare: number;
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
  /** Our extension is of a version that measures tables, and this role may call it. */
  scansTables: boolean;
  /** The same for predicting other kinds of index than B-tree. */
  predictsKinds: boolean;
  /** The same for the overlap of a BRIN index's ranges. */
  scansRanges: boolean;
  /** The same for checking a B-tree for corruption. */
  verifiesIndexes: boolean;
  amcheck: AmcheckAccess;
  statistics: StatisticsAccess;
  /** What this role cannot read in this database. */
  unread: Unread[];
}

export function isUsable(extension: ExtensionState): extension is ExtensionState & { schema: string } {
  return extension.schema !== null && extension.mayUseSchema && extension.mayExecute && !extension.fault;
}

/** As on a standby, which gets an update from its primary but not the files. */
export function lacksNewFiles({ version, installedVersion }: ExtensionState): boolean {
  return version !== null && installedVersion !== null && isOlderExtension(installedVersion, version);
}

export const READABLE_TABLE_SHARE: Sql = sql`CASE WHEN pg_has_role('pg_read_all_data', 'USAGE') THEN 1 ELSE (
  SELECT coalesce(avg((has_table_privilege(oid, 'SELECT') AND has_schema_privilege(relnamespace, 'USAGE'))::int), 0)::float8
  FROM pg_class WHERE oid >= ${FIRST_USER_OID} AND relkind IN ('r', 'm') AND relpersistence <> 't') END`;

function readServerFacts(session: Session): Promise<ServerFacts> {
  return readOne(
    session,
    sql`SELECT current_setting('server_version_num')::int AS "versionNumber",
        split_part(current_setting('server_version'), ' ', 1) AS version,
        current_database() AS database, current_user AS role, quote_ident(current_user) AS "quotedRole",
        pg_is_in_recovery() AS "isStandby", pg_has_role('pg_stat_scan_tables', 'USAGE') AS "mayScanTables",
        ${READABLE_TABLE_SHARE} AS "readableTableShare",
        has_table_privilege('pg_statistic', 'SELECT') AS "readsAllStatistics", getdatabaseencoding() AS encoding,
        current_setting('block_size')::int AS "blockBytes", current_setting('io_method', true) AS "ioMethod",
        current_setting('track_counts')::bool AS "tracksCounts", ${IS_AURORA} AS "isAurora"`,
  );
}

/** Goes through pg_extension, so neither the search path nor a look-alike function can mislead it. */
function mayCall(name: ExtensionName, scanFunction: string): Sql {
  return sql`EXISTS (
    SELECT FROM pg_proc p
    JOIN pg_depend d ON (d.classid, d.objid, d.deptype) = ('pg_proc'::regclass, p.oid, 'e')
    JOIN pg_extension owner ON owner.oid = d.refobjid
    WHERE owner.extname = ${name} AND p.proname = ${scanFunction} AND p.proargtypes[0] = 'regclass'::regtype
      AND has_function_privilege(p.oid, 'EXECUTE'))`;
}

function extensionState(name: ExtensionName, scanFunction: string): Sql {
  return sql`(SELECT json_build_object('version', e.extversion,
      'schema', n.nspname, 'quotedSchema', quote_ident(n.nspname),
      'mayUseSchema', coalesce(has_schema_privilege(n.oid, 'USAGE'), false),
      'mayExecute', ${mayCall(name, scanFunction)},
      'fault', NULL)
    FROM (SELECT) AS one_row
    LEFT JOIN pg_extension e ON e.extname = ${name}
    LEFT JOIN pg_namespace n ON n.oid = e.extnamespace)`;
}

type InstalledVersions = Partial<Record<ExtensionName | "amcheck", string | null>>;

/** Finds out which optional readings the server refuses, so that later statements can leave them out. */
async function tryOptionalReadings(
  session: Session,
  { tracksCounts, versionNumber }: ServerFacts,
  statistics: StatisticsAccess,
): Promise<{ available: InstalledVersions | null; unread: Unread[] }> {
  const optional = new OptionalReadings();
  if (!tracksCounts)
    optional.miss("counters", "track_counts is off, so the server collects no usage statistics. Turn it on.");
  const { available } = await optional.columns<{ available: InstalledVersions } & Record<string, unknown>>(
    session,
    {
      available: [
        "availableExtensions",
        sql`(SELECT coalesce(json_object_agg(name, default_version), '{}')
        FROM pg_available_extensions WHERE name IN ('leafwatch', 'pgstattuple', 'amcheck'))`,
      ],
      counters: ["counters", countersTrial(versionNumber)],
      samples: ["columnStatistics", samplesTrial(statistics)],
      buffers: ["bufferCounts", ownCountsTrial(versionNumber)],
    },
  );
  return { available, unread: optional.unread };
}

type CreatedExtensions = Record<ExtensionName, Omit<ExtensionState, "available" | "installedVersion">> & {
  amcheck: Omit<AmcheckAccess, "available">;
  mayCallTableScan: boolean;
  mayCallPredict: boolean;
  mayCallRangeScan: boolean;
  mayCallVerify: boolean;
};

/** Every server has these, and they are a page or two. */
const TRIAL_INDEX = sql`'pg_am_oid_index'::regclass`;
const TRIAL_TABLE = sql`'pg_am'::regclass`;

/** Sets the extension's `fault` if a function fails, so that the next best source is chosen. */
async function tryOut(session: Session, extension: ExtensionState, calls: [string, Sql][]): Promise<void> {
  if (!isUsable(extension)) return;
  try {
    for (const [name, relation] of calls)
      await session.read(sql`SELECT count(*) FROM ${identifier(extension.schema, name)}(${relation})`);
  } catch (error) {
    if (!isStatementError(error)) throw error;
    extension.fault = error.message;
  }
}

export async function readCapabilities(session: Session): Promise<Capabilities> {
  const facts = await readServerFacts(session);
  const states = await readOne<CreatedExtensions>(
    session,
    sql`SELECT ${extensionState("leafwatch", "leafwatch_btree")} AS leafwatch,
      ${extensionState("pgstattuple", "pgstatindex")} AS pgstattuple, ${AMCHECK_ACCESS} AS amcheck,
      ${mayCall("leafwatch", "leafwatch_table")} AS "mayCallTableScan",
      ${mayCall("leafwatch", "leafwatch_brin")} AS "mayCallRangeScan",
      ${mayCall("leafwatch", "leafwatch_verify")} AS "mayCallVerify",
      ${mayCall("leafwatch", "leafwatch_predict")} AS "mayCallPredict"`,
  );
  const statistics = await findStatisticsAccess(session);
  const { available, unread } = await tryOptionalReadings(session, facts, statistics);
  const stateOf = (name: ExtensionName): ExtensionState => ({
    ...states[name],
    available: available && name in available,
    installedVersion: available?.[name] ?? null,
  });
  const leafwatch = stateOf("leafwatch");
  const capabilities: Capabilities = {
    ...{ ...facts, statistics, unread },
    extensions: { leafwatch, pgstattuple: stateOf("pgstattuple") },
    amcheck: { ...states.amcheck, available: available && "amcheck" in available },
    readPath: null,
    scansTables: false,
    predictsKinds: false,
    scansRanges: false,
    verifiesIndexes: false,
  };
  if (isUntested(facts.versionNumber)) {
    const calls: [string, Sql][] = [["leafwatch_btree", TRIAL_INDEX]];
    if (states.mayCallTableScan && !lacksNewFiles(leafwatch)) calls.push(["leafwatch_table", TRIAL_TABLE]);
    if (states.mayCallVerify && !lacksNewFiles(leafwatch)) calls.push(["leafwatch_verify", TRIAL_INDEX]);
    await tryOut(session, leafwatch, calls);
    await tryOut(session, capabilities.extensions.pgstattuple, [["pgstatindex", TRIAL_INDEX]]);
  }
  if (!isUsable(leafwatch)) return capabilities;
  try {
    const call = sql`SELECT ${identifier(leafwatch.schema, "leafwatch_read_path")}() AS path`;
    capabilities.readPath = (await readOne<{ path: ReadPath }>(session, call)).path;
    capabilities.scansTables = states.mayCallTableScan && !lacksNewFiles(leafwatch);
    capabilities.scansRanges = states.mayCallRangeScan && !lacksNewFiles(leafwatch);
    capabilities.verifiesIndexes = states.mayCallVerify && !lacksNewFiles(leafwatch);
    capabilities.predictsKinds = states.mayCallPredict && !lacksNewFiles(leafwatch);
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
