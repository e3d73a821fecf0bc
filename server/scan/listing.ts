import type { CatalogIndex, Listing } from "../model/catalog.ts";
import type { CatalogDatabase } from "../model/database.ts";
import type { Conditions } from "../model/horizon.ts";
import type { Capabilities } from "../target/capabilities.ts";
import { listIndexes } from "../target/catalog.ts";
import { findRelationsInWork, readHorizon } from "../target/conditions.ts";
import { readCountersResetAt } from "../target/counters.ts";
import { describeIndexes, findLockedIndexes } from "../target/files.ts";
import { type NameReader, nameReader } from "../target/names.ts";
import { readWalPosition } from "../target/node.ts";
import { isStatementError, type Session } from "../target/session.ts";
import { bestSource, sourceChecks } from "./source-checks.ts";

/** Those that are locked are left for another run. */
async function readPartitionedDefinitions(
  session: Session,
  names: NameReader,
  indexes: CatalogIndex[],
): Promise<Listing["partitionedDefinitions"]> {
  const oids = indexes.flatMap(({ oid, isPartitioned }) => (isPartitioned ? oid : []));
  if (oids.length === 0) return new Map();
  try {
    const locked = await findLockedIndexes(session);
    const files = await describeIndexes(
      session,
      names,
      oids.filter((oid) => !locked.has(oid)),
    );
    return new Map([...files].map(([oid, { definition }]) => [oid, definition]));
  } catch (error) {
    if (isStatementError(error)) return new Map();
    throw error;
  }
}

/** A build that was running when the list was read shows before it, after it, or both. */
async function readConditions(
  session: Session,
  { versionNumber }: Capabilities,
  indexes: CatalogIndex[],
  inWorkBefore: number[],
): Promise<Conditions> {
  const invalid = indexes.filter(({ isValid }) => !isValid);
  const inWork = new Set(
    invalid.length > 0 ? [...inWorkBefore, ...(await findRelationsInWork(session))] : [],
  );
  const abandonedOids = invalid.flatMap(({ oid, structure }) =>
    inWork.has(oid) || inWork.has(structure.tableOid) ? [] : oid,
  );
  return { ...(await readHorizon(session)), abandonedOids, versionNumber };
}

/** All that a run learns of a database without reading a page of its indexes. */
export async function readListing(
  session: Session,
  database: CatalogDatabase,
  capabilities: Capabilities,
): Promise<Listing> {
  const { isStandby, encoding, blockBytes } = capabilities;
  const names = nameReader(session, encoding);
  const countersResetAt = await readCountersResetAt(session);
  const inWork = isStandby ? [] : await findRelationsInWork(session);
  const indexes = await listIndexes(session, names);
  return {
    ...{ database, countersResetAt, indexes, blockBytes },
    unread: [],
    source: bestSource(capabilities),
    checks: sourceChecks(capabilities).filter(({ status }) => status !== "ok"),
    conditions: isStandby ? null : await readConditions(session, capabilities, indexes, inWork),
    walPosition: await readWalPosition(session),
    partitionedDefinitions: await readPartitionedDefinitions(session, names, indexes),
  };
}
