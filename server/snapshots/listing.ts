import type { Conditions } from "../catalog/model/horizon.ts";
import type { CatalogDatabase, CatalogIndex, Listing } from "../catalog/model/listing.ts";
import { readChecksumFailures } from "../catalog/queries/checksums.ts";
import { readCollations } from "../catalog/queries/collations.ts";
import { findRelationsInWork, readVacuumConditions } from "../catalog/queries/conditions.ts";
import { indexCounters, readCountersResetAt } from "../catalog/queries/counters.ts";
import { readExtensionTables } from "../catalog/queries/extension-tables.ts";
import { describeIndexes, findLockedIndexes } from "../catalog/queries/files.ts";
import { readIndexes } from "../catalog/queries/indexes.ts";
import { checkReplay, readProgress } from "../catalog/queries/progress.ts";
import {
  BY_SIZE_ALONE,
  type CatalogChoice,
  chooseSystemCatalogs,
} from "../catalog/queries/system-catalogs.ts";
import {
  readDatabaseBytes,
  readRewriteExtensions,
  readTables,
  tableCounters,
} from "../catalog/queries/tables.ts";
import { isUnread } from "../clusters/model.ts";
import { readWalPosition } from "../clusters/queries/node.ts";
import { OptionalReadings } from "../clusters/queries/optional-readings.ts";
import { type NameReader, nameReader } from "../platform/connections/names.ts";
import { nullIfRefused, type Session } from "../platform/connections/session.ts";
import { sql } from "../platform/connections/sql.ts";
import { recordsLastScan } from "../platform/model/versions.ts";
import type { Capabilities } from "../sources/capabilities.ts";
import { bestSource, sourceChecks } from "../sources/source-checks.ts";

/** A locked index is left out, and gets its definition in a later run. */
async function readPartitionedDefinitions(
  session: Session,
  names: NameReader,
  indexes: CatalogIndex[],
): Promise<Listing["partitionedDefinitions"]> {
  const oids = indexes.flatMap(({ oid, isPartitioned }) => (isPartitioned ? oid : []));
  if (oids.length === 0) return new Map();
  const locked = await findLockedIndexes(session);
  const unlocked = oids.filter((oid) => !locked.has(oid));
  const files = await describeIndexes(session, names, unlocked).catch(nullIfRefused);
  return new Map([...(files ?? [])].map(([oid, { definition }]) => [oid, definition]));
}

/** Invalid indexes that nobody is building. Builds are read before and after the list, so that none is missed. */
async function findAbandoned(
  indexes: CatalogIndex[],
  inWorkBefore: number[] | null,
  findInWork: () => Promise<number[] | null>,
): Promise<number[] | null> {
  const invalid = indexes.filter(({ isValid }) => !isValid);
  if (invalid.length === 0) return [];
  const inWorkAfter = inWorkBefore && (await findInWork());
  if (!inWorkBefore || !inWorkAfter) return null;
  const inWork = new Set([...inWorkBefore, ...inWorkAfter]);
  const isInWork = ({ tableOid }: { tableOid: number }): boolean => inWork.has(tableOid);
  // A partitioned index is built one partition at a time.
  const parentsInWork = new Set(
    indexes.filter(({ structure }) => isInWork(structure)).map(({ parentOid }) => parentOid),
  );
  return invalid.flatMap(({ oid, structure }) =>
    inWork.has(oid) || parentsInWork.has(oid) || [structure, ...structure.unindexedPartitions].some(isInWork)
      ? []
      : oid,
  );
}

/** All that a run learns of a database without reading a page of its indexes. */
export async function readListing(
  session: Session,
  database: CatalogDatabase,
  capabilities: Capabilities,
  catalogs: CatalogChoice = BY_SIZE_ALONE,
): Promise<Listing> {
  const { isStandby, isAurora, encoding, blockBytes, versionNumber } = capabilities;
  const names = nameReader(session, encoding);
  const optional = new OptionalReadings();
  const findInWork = (): Promise<number[] | null> =>
    optional.attempt("builds", () => findRelationsInWork(session));
  const hasCounters = !isUnread(capabilities, "counters");
  const countersResetAt = hasCounters ? await readCountersResetAt(session) : null;
  const inWork = isStandby ? [] : await findInWork();
  const managed = await readExtensionTables(session);
  const catalogOids = await chooseSystemCatalogs(session, catalogs);
  const hasLastScan = recordsLastScan(versionNumber) && !isUnread(capabilities, "bufferCounts");
  const indexes = await readIndexes(
    session,
    names,
    hasCounters ? indexCounters(hasLastScan) : sql`NULL`,
    managed,
    catalogOids,
  );
  const tables = await readTables(
    session,
    names,
    indexes,
    managed,
    hasCounters ? tableCounters(versionNumber) : sql`NULL`,
    catalogOids,
  );
  const databaseBytes = await optional.attempt("databaseSize", () => readDatabaseBytes(session));
  const conditions: Conditions | null = isStandby
    ? null
    : {
        abandonedOids: await findAbandoned(indexes, inWork, findInWork),
        ...(await readVacuumConditions(session, optional)),
        versionNumber,
      };
  // Aurora's readers replay no WAL of their own, so there is no position to compare with the writer's.
  const walPosition = isAurora ? null : await readWalPosition(session, optional);
  if (isStandby && !isAurora) await checkReplay(session, optional);
  const progress = await readProgress(session, optional, !isStandby && walPosition !== null);
  return {
    ...{ database, countersResetAt, progress, tables, indexes, blockBytes, conditions, walPosition },
    databaseBytes,
    collations: await optional.attempt("collations", () => readCollations(session, names, capabilities)),
    checksums: await optional.attempt("checksums", () => readChecksumFailures(session)),
    rewriteExtensions: await readRewriteExtensions(session),
    unread: [...capabilities.unread, ...optional.unread],
    source: bestSource(capabilities),
    checks: sourceChecks(capabilities).filter(({ status, fix }) => status !== "ok" || fix !== null),
    partitionedDefinitions: await readPartitionedDefinitions(session, names, indexes),
  };
}
