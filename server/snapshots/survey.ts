import type { PageDamage } from "../catalog/model/damage.ts";
import type { CatalogDatabase, CatalogTable, Listing } from "../catalog/model/listing.ts";
import { readDatabases } from "../catalog/queries/databases.ts";
import type { CatalogChoice } from "../catalog/queries/system-catalogs.ts";
import type { ConnectionReport, NodeFacts } from "../clusters/model.ts";
import type { Link } from "../platform/connections/link.ts";
import { isStatementError } from "../platform/connections/session.ts";
import { groupBy } from "../platform/model/grouping.ts";
import { describeError, isProblem } from "../platform/model/problem.ts";
import { type Capabilities, readCapabilities } from "../sources/capabilities.ts";
import { readContact, reportFailure } from "../sources/connection-report.ts";
import { watchForDamage } from "./damage.ts";
import { readListing } from "./listing.ts";
import type { AnyCandidate, Candidate, TableCandidate } from "./model.ts";

/** Where a workflow reports to. An error thrown from here ends the workflow. */
export interface SurveySink {
  unreachable(report: ConnectionReport): Promise<void>;
  /** Answers with the databases to list. */
  reached(
    report: ConnectionReport,
    node: NodeFacts,
    databases: CatalogDatabase[],
  ): Promise<CatalogDatabase[]>;
  refused(database: CatalogDatabase, reason: string): Promise<void>;
  /** Without it, the system catalogs are listed by their size alone. */
  chooseCatalogs?(database: CatalogDatabase): Promise<CatalogChoice>;
  /** Answers with the indexes that are still to be visited. */
  listed(listing: Listing): Promise<Candidate[]>;
  /** Asked next, and answers with the tables that are to be measured. Without it, none is. */
  listedTables?(listing: Listing): Promise<TableCandidate[]>;
  /** A statement has failed twice on a damaged page. Without it, none is repeated. */
  damaged?(damage: PageDamage): Promise<void>;
  /** A check for corruption takes its own second look at an index. */
  damagedOnlyIn?: PageDamage["file"];
}

export interface Survey {
  candidates: Candidate[];
  tables: TableCandidate[];
  blockBytes: number;
  capabilitiesOf(database: CatalogDatabase): Capabilities;
  /** All that were listed, by OID. */
  tablesOf(database: CatalogDatabase): Map<number, CatalogTable>;
}

/** Keeps the order, within each database and among their first indexes. */
export function byDatabase<One extends AnyCandidate>(candidates: One[]): Map<CatalogDatabase, One[]> {
  return groupBy(candidates, ({ database }) => database);
}

/** Connects, or says why not. One database's refusal is no reason to leave the others unmeasured. */
export async function enterDatabase(link: Link, database: CatalogDatabase): Promise<string | null> {
  if (database.refusal) return database.refusal;
  await link.use(database);
  try {
    await link.connect();
    return null;
  } catch (error) {
    // An error from PostgreSQL or its pooler concerns this database. No answer at all concerns the server.
    if (
      database.isEntry ||
      !isProblem(error) ||
      !isStatementError(error.cause) ||
      error.cause.code === "57P03"
    )
      throw error;
    return describeError(error);
  }
}

/** Checks the server and lists its databases' indexes, one connection after another. It reads no index. */
export async function surveyServer(link: Link, sink: SurveySink, signal: AbortSignal): Promise<Survey> {
  if (sink.damaged) watchForDamage(link, sink.damaged, sink.damagedOnlyIn);
  const contact = async () => [await readContact(link), await readDatabases(link)] as const;
  const [{ capabilities: entry, node, report }, databases] = await contact().catch(async (error: unknown) => {
    if (!signal.aborted) await sink.unreachable(reportFailure(error));
    throw error;
  });
  const capabilities = new Map<CatalogDatabase, Capabilities>();
  const listedTables = new Map<CatalogDatabase, Map<number, CatalogTable>>();
  const candidates: Candidate[][] = [];
  const tables: TableCandidate[][] = [];
  for (const database of await sink.reached(report, node, databases)) {
    let refusal = await enterDatabase(link, database);
    let listing: Listing | null = null;
    const catalogs = await sink.chooseCatalogs?.(database);
    try {
      const found = refusal ? null : database.isEntry ? entry : await readCapabilities(link);
      if (found) capabilities.set(database, found);
      listing = found && (await readListing(link, database, found, catalogs));
    } catch (error) {
      if (!isStatementError(error)) throw error;
      refusal = `Its indexes could not be listed: ${error.message} (${error.code}).`;
    }
    if (listing) {
      listedTables.set(database, new Map(listing.tables.map((table) => [table.oid, table])));
      candidates.push(await sink.listed(listing));
      tables.push((await sink.listedTables?.(listing)) ?? []);
    } else await sink.refused(database, refusal ?? "");
  }
  return {
    candidates: candidates.flat(),
    tables: tables.flat(),
    blockBytes: entry.blockBytes,
    capabilitiesOf: (database) => capabilities.get(database) ?? entry,
    tablesOf: (database) => listedTables.get(database) ?? new Map(),
  };
}
