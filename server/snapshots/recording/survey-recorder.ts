import { isScanned } from "../../catalog/format.ts";
import type { PageDamage } from "../../catalog/model/damage.ts";
import type { CatalogDatabase, CatalogIndex, Listing } from "../../catalog/model/listing.ts";
import type { TableCounters } from "../../catalog/model/usage.ts";
import type { CatalogChoice } from "../../catalog/queries/system-catalogs.ts";
import { saveChecksums } from "../../catalog/store/checksums.ts";
import {
  hasCaughtUp,
  knownDatabases,
  saveListed,
  saveRefusal,
  syncDatabases,
  wasListed,
} from "../../catalog/store/databases.ts";
import { readCatalogChoice } from "../../catalog/store/system-catalogs.ts";
import { saveTableCounts } from "../../catalog/store/table-counts.ts";
import type { TableAttempt } from "../../catalog/store/table-states.ts";
import { markCountersStale, saveUsage } from "../../catalog/store/usage.ts";
import { electWatchers, holdDatabase, watchedElsewhere } from "../../catalog/store/watchers.ts";
import { belongs, findWriter, type Member } from "../../clusters/membership.ts";
import { type ConnectionReport, isIncluded, isUnread, type NodeFacts } from "../../clusters/model.ts";
import { lockClusters } from "../../clusters/store/locks.ts";
import type { Target } from "../../clusters/store/servers.ts";
import { savePrimaryReading } from "../../history/store/horizons.ts";
import { getIndex } from "../../indexes/store/indexes.ts";
import type { Services } from "../../platform/feature.ts";
import { Problem } from "../../platform/model/problem.ts";
import { LeaseLost } from "../../platform/queue/store/lease.ts";
import { allowSilence, DEAD_AFTER_SECONDS } from "../../platform/store/silent-sessions.ts";
import type { Queries, Store } from "../../platform/store/store.ts";
import { RUN_KIND_TRAITS } from "../../runs/model.ts";
import { type Claim, confirmClaim, updateHeld } from "../../runs/store/claims.ts";
import { noteSkips, resumeTally } from "../../runs/store/tally.ts";
import { type Candidate, NO_PRIOR_STATE, type PriorState, type TableCandidate } from "../model.ts";
import { type Activity, changedShareOf, changeMark, isUnchanged, tableChangeMark } from "../priority.ts";
import { type Entry, saveDefinitions } from "../store/attempts.ts";
import { readStoredStates, readStoredTableStates, type StoredState } from "../store/prior-states.ts";
import type { SurveySink } from "../survey.ts";
import { checkContinuity } from "./continuity.ts";
import { failedOver } from "./events.ts";
import { recordContact } from "./membership.ts";
import { recordCollations } from "./record-collations.ts";
import { recordDamage } from "./record-damage.ts";
import { recogniseListing, recordListing } from "./record-listing.ts";

type TableEntry = Pick<TableAttempt, "tableId" | "changeMark">;

/** When the primary's counters were read. */
type Observation = Pick<StoredState, "countersResetAtMs" | "observedAtMs">;

const PRIOR_FIELDS = Object.keys(NO_PRIOR_STATE) as (keyof PriorState)[];

/** It takes no other field: adding one to a copied object costs ten times as much as the copy. */
function priorOf(stored: Partial<PriorState> = {}): PriorState {
  const prior: Record<keyof PriorState, unknown> = { ...NO_PRIOR_STATE };
  for (const name of PRIOR_FIELDS) prior[name] = stored[name] ?? prior[name];
  return prior as PriorState;
}

/** Stores a run's survey of its server, and knows each candidate's place in the store. */
export class SurveyRecorder implements SurveySink {
  readonly #services: Services;
  readonly #db: Store["db"];
  readonly #claim: Claim;
  readonly #target: Target;
  readonly #entries = new Map<Candidate, Entry>();
  readonly #tableEntries = new Map<TableCandidate, TableEntry>();
  /** Of the database that was listed last, if this node measures it. */
  #measured: { listing: Listing; observation: Observation | undefined } | undefined;
  #databaseIds = new Map<number, number>();
  #visited = new Set<number>();
  #clusterId = 0;
  #node: NodeFacts | undefined;
  #isScanned = false;
  #writer: Member | undefined;
  #hasPrimary = false;

  constructor(services: Services, claim: Claim, target: Target) {
    this.#services = services;
    this.#db = services.store.db;
    this.#claim = claim;
    this.#target = target;
  }

  get #readsAnyNode(): boolean {
    return RUN_KIND_TRAITS[this.#claim.kind].readsAnyNode;
  }

  entryOf(candidate: Candidate): Entry {
    const entry = this.#entries.get(candidate);
    if (!entry) throw new Error(`Index ${candidate.index.quotedName} was never listed.`);
    return entry;
  }

  tableEntryOf(candidate: TableCandidate): TableEntry {
    const entry = this.#tableEntries.get(candidate);
    if (!entry) throw new Error(`Table ${candidate.table.quotedName} was never listed.`);
    return entry;
  }

  async unreachable(report: ConnectionReport): Promise<void> {
    await this.#db.$transaction(async (tx) => {
      await recordContact(this.#services, tx, this.#claim.serverId, report, null);
      await confirmClaim(tx, this.#claim);
    });
  }

  async reached(
    report: ConnectionReport,
    node: NodeFacts,
    databases: CatalogDatabase[],
  ): Promise<CatalogDatabase[]> {
    const [db, claim] = [this.#db, this.#claim];
    const filter = this.#target.databases;
    const [cluster, self, watched] = await db.$transaction(async (tx) => {
      const found = await recordContact(this.#services, tx, claim.serverId, report, node);
      const member = found?.members.find(({ serverId }) => serverId === claim.serverId);
      if (!found || !member) throw new LeaseLost();
      await updateHeld(tx, claim, { usageOnly: !member.isScanned && !this.#readsAnyNode });
      const isKnown = await wasListed(tx, found.id);
      const counted = databases.filter(
        (database) => !database.isSetAside || isKnown(database) || filter.include.includes(database.name),
      );
      const included = counted.filter(({ name }) => isIncluded(filter, name));
      if (member.isScanned) await syncDatabases(tx, found.id, counted, included);
      await electWatchers(tx, found.id, { runningServerId: claim.serverId });
      return [found, member, included] as const;
    });
    this.#clusterId = cluster.id;
    this.#node = node;
    this.#isScanned = self.isScanned;
    this.#writer = findWriter(cluster.members, cluster.systemIdentifier);
    this.#hasPrimary = cluster.members.some((one) => one.node?.role === "primary");
    this.#databaseIds = await knownDatabases(db, cluster.id);
    this.#visited = await resumeTally(db, claim);
    await updateHeld(db, claim, { totalCount: this.#visited.size });

    if (claim.indexId !== null) return this.#databaseOfIndex(claim.indexId, watched);
    if (watched.length === 0)
      throw new Problem("invalid", "None of the server's databases matches its patterns.", {
        fix: "Edit the server.",
      });
    const hasNothingToGive =
      !belongs(self, cluster.systemIdentifier) ||
      (!self.isScanned && RUN_KIND_TRAITS[claim.kind].needsScannedNode);
    const elsewhere = await watchedElsewhere(db, cluster.id);
    return hasNothingToGive
      ? []
      : watched.filter(({ oid }) => this.#databaseIds.has(oid) && !elsewhere.has(oid));
  }

  async #databaseOfIndex(indexId: number, watched: CatalogDatabase[]): Promise<CatalogDatabase[]> {
    if (!this.#isScanned && !this.#readsAnyNode)
      throw new Problem("conflict", "Another node of the cluster has taken over the scans.", {
        fix: "Request the snapshot again.",
      });
    const { database } = await getIndex(this.#db, indexId);
    const found = watched.filter(({ name }) => name === database);
    if (found.length === 0) throw new Problem("not-found", "The index's database is no longer watched.");
    return found;
  }

  async refused(database: CatalogDatabase, reason: string): Promise<void> {
    const [databaseId, clusterId] = [this.#databaseIds.get(database.oid) ?? 0, this.#clusterId];
    await this.#db.$transaction(async (tx) => {
      await lockClusters(tx, this.#claim.serverId);
      await confirmClaim(tx, this.#claim);
      if (this.#isScanned) await saveRefusal(tx, databaseId, clusterId, reason);
      // Another login to the same node may get in.
      await electWatchers(tx, clusterId);
      if (await holdDatabase(tx, databaseId, clusterId))
        await noteSkips(tx, this.#claim, [{ name: database.name, skip: { kind: "database", reason } }]);
    });
    if (this.#claim.indexId !== null) throw new Problem("unavailable", reason);
  }

  damaged(damage: PageDamage): Promise<void> {
    return recordDamage(this.#services, this.#claim, this.#databaseIds.get(damage.databaseOid) ?? 0, damage);
  }

  chooseCatalogs(database: CatalogDatabase): Promise<CatalogChoice> {
    return readCatalogChoice(this.#db, this.#databaseIds.get(database.oid) ?? 0);
  }

  /** Gives the ids of the indexes that this node may measure, by OID. Null if it measures none. */
  async #store(tx: Queries, databaseId: number, listing: Listing): Promise<Map<number, number> | null> {
    const { serverId } = this.#claim;
    const [node, isScanned, isWriter] = [this.#node, this.#isScanned, this.#writer?.serverId === serverId];
    if (!node || !(await holdDatabase(tx, databaseId, this.#clusterId))) {
      if (isScanned) await saveRefusal(tx, databaseId, this.#clusterId, null);
      return null;
    }
    const lister = { serverId, node, isScanned, isWriter };
    const continuity = await checkContinuity(tx, databaseId, lister, listing);
    const { counterGap, breakReason, isLagging, promotion } = continuity;
    if (promotion) await failedOver.emit(this.#services, tx, { serverId, databaseId, ...promotion });
    const listedBefore = isScanned ? await saveListed(tx, databaseId, listing) : null;
    const isRecorded = isScanned && !isLagging;
    const ids = isRecorded
      ? await recordListing(this.#services, tx, { databaseId, serverId, breakReason, listedBefore }, listing)
      : await recogniseListing(tx, databaseId, listing.indexes, {
          sameFile: isLagging || this.#readsAnyNode,
        });
    // Saved after any break is recorded, so that this horizon starts the new line and does not end the old one.
    if (isWriter) await savePrimaryReading(tx, databaseId, listing);
    const listed = { ...lister, ...continuity, databaseId, ids, hasPrimary: this.#hasPrimary };
    await recordCollations(this.#services, tx, listed, listing);
    if (listing.checksums) await saveChecksums(tx, databaseId, serverId, listing.checksums);
    const definitions = [...listing.partitionedDefinitions].map(([oid, definition]) => ({
      indexId: ids.get(oid) ?? 0,
      definition,
    }));
    if (isRecorded) await saveDefinitions(tx, definitions);
    const indexes = listing.indexes.flatMap(({ oid, counters }) =>
      counters && ids.has(oid) ? { indexId: ids.get(oid) ?? 0, ...counters } : [],
    );
    const at = new Date();
    await saveUsage(tx, { serverId, at, countersResetAt: listing.countersResetAt, counterGap, indexes });
    await saveTableCounts(tx, { databaseId, serverId, at, wereLost: counterGap === "lost" }, listing);
    if (isUnread(listing, "counters")) await markCountersStale(tx, serverId, databaseId, at);
    return isScanned || this.#readsAnyNode ? ids : null;
  }

  async listed(listing: Listing): Promise<Candidate[]> {
    const [db, claim] = [this.#db, this.#claim];
    const databaseId = this.#databaseIds.get(listing.database.oid) ?? 0;
    const isWriter = this.#writer?.serverId === claim.serverId;
    const [ids, states] = await db.$transaction(async (tx) => {
      await allowSilence(tx, DEAD_AFTER_SECONDS);
      await confirmClaim(tx, claim);
      const found = await this.#store(tx, databaseId, listing);
      // Figures from a standby that lags must not be kept as if they went with the primary's counters.
      const usesWriter = !isWriter && (await hasCaughtUp(tx, databaseId, listing.walPosition));
      const otherWriterId = usesWriter ? (this.#writer?.serverId ?? null) : null;
      return [found, found && (await readStoredStates(tx, databaseId, otherWriterId))] as const;
    });
    if (!ids || !states) return [];
    const observed = [...states.values()].find(({ observedAtMs }) => observedAtMs !== null);
    const observation = observed && {
      countersResetAtMs: observed.countersResetAtMs,
      observedAtMs: observed.observedAtMs,
    };
    this.#measured = { listing, observation };
    const readableOids = new Set(listing.tables.flatMap(({ oid, mayRead }) => (mayRead ? oid : [])));

    const isAskedFor = (oid: number | null): boolean => ids.get(oid ?? 0) === claim.indexId;
    const wanted = listing.indexes.filter(
      ({ oid, parentOid, isPartitioned }) =>
        !isPartitioned &&
        ids.has(oid) &&
        (claim.indexId === null || isAskedFor(oid) || isAskedFor(parentOid)),
    );
    if (claim.indexId !== null && wanted.length === 0)
      throw new Problem("not-found", "The index is no longer in the watched database, or has no partitions.");
    const candidates = wanted.flatMap((index) => {
      const indexId = ids.get(index.oid) ?? 0;
      if (this.#visited.has(indexId)) return [];
      return this.#candidate(
        listing,
        index,
        indexId,
        states.get(indexId),
        readableOids.has(index.owningTableOid),
      );
    });
    await updateHeld(db, claim, { totalCount: { increment: candidates.length } });
    return candidates;
  }

  async listedTables(listing: Listing): Promise<TableCandidate[]> {
    const { kind, indexId } = this.#claim;
    if (this.#measured?.listing !== listing || kind !== "snapshot" || indexId !== null) return [];
    const { database } = listing;
    const { observation } = this.#measured;
    const byOid = await readStoredTableStates(this.#db, this.#databaseIds.get(database.oid) ?? 0);
    return listing.tables.flatMap((table) => {
      const stored = byOid.get(table.oid);
      // A standby that lags may have yet to replay a rewrite.
      if (table.isPartitioned || stored?.fileNode !== table.fileNode) return [];
      const ofPrimary = observation && Object.assign(stored, observation);
      const activity = this.#activity(listing, table.counters, ofPrimary);
      const mark = activity && tableChangeMark(table, activity, `${listing.source} ${listing.checks.length}`);
      const prior = priorOf(stored);
      prior.changedShare = changedShareOf(table, stored.changeMark, activity);
      prior.isUnchanged = this.#isUnchanged(stored, mark, activity);
      const candidate = { database, table, prior };
      this.#tableEntries.set(candidate, { tableId: stored.id, changeMark: mark });
      return candidate;
    });
  }

  #isUnchanged(
    { changeMark, measuredAtMs }: Pick<StoredState, "changeMark" | "measuredAtMs">,
    mark: string | null,
    activity: Activity | null,
  ): boolean {
    const { exact, force, indexId, kind } = this.#claim;
    if (!activity || !mark || !RUN_KIND_TRAITS[kind].defersUnchanged || exact || force || indexId !== null)
      return false;
    const now = { mark, observedAtMs: activity.observedAtMs, nowMs: Date.now() };
    return isUnchanged({ mark: changeMark, measuredAtMs }, now, this.#target.budget.maxAgeHours);
  }

  /** A standby's own counters show no writes, so it goes by the primary's last reading. */
  #activity(
    listing: Listing,
    counters: Pick<TableCounters, "tableWrites" | "tableMaintenance"> | null,
    stored: (Observation & Pick<StoredState, "tableWrites" | "tableMaintenance">) | undefined,
  ): Activity | null {
    const writer = this.#writer;
    const own = counters && {
      tableWrites: counters.tableWrites,
      tableMaintenance: counters.tableMaintenance,
      countersResetAtMs: listing.countersResetAt && Date.parse(listing.countersResetAt),
      observedAtMs: Date.now(),
    };
    const reading = writer?.serverId === this.#claim.serverId ? own : stored;
    if (!writer || !reading || reading.tableWrites === null) return null;
    return {
      epoch: [writer.serverId, writer.node?.startedAt, reading.countersResetAtMs].join(" "),
      tableWrites: reading.tableWrites,
      tableMaintenance: reading.tableMaintenance ?? 0,
      observedAtMs: reading.observedAtMs ?? 0,
    };
  }

  #candidate(
    listing: Listing,
    index: CatalogIndex,
    indexId: number,
    stored: StoredState | undefined,
    mayRead: boolean,
  ): Candidate {
    const activity = this.#activity(listing, index.counters, stored);
    const method: unknown[] = [listing.source, this.#target.checksDeadRows, listing.checks.length];
    // A row sample can tell more of an index once others have scanned it. Our own scans never change that.
    if (mayRead && !isScanned(listing.source))
      method.push(index.counters?.scanCount ? "scanned" : "unscanned");
    const mark = activity && changeMark(index, activity, method.join(" "));
    const prior = priorOf(stored);
    if (stored) {
      const { writesWhenMeasured } = stored;
      if (activity && writesWhenMeasured !== null && activity.tableWrites >= writesWhenMeasured)
        prior.changedShare = (activity.tableWrites - writesWhenMeasured) / Math.max(index.tableRows ?? 1, 1);
      prior.isUnchanged = this.#isUnchanged(stored, mark, activity);
    }
    const candidate = { database: listing.database, index, prior };
    this.#entries.set(candidate, { indexId, changeMark: mark, tableWrites: activity?.tableWrites ?? null });
    return candidate;
  }
}
