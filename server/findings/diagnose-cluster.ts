import { randomUUID } from "node:crypto";
import { readChecksums } from "../catalog/store/checksums.ts";
import { settleCollations } from "../catalog/store/collations.ts";
import { settleTableDamage } from "../catalog/store/damage.ts";
import { readTableStates, type TableState } from "../catalog/store/table-states.ts";
import { belongs, findWriter } from "../clusters/membership.ts";
import { clusterOf, type StoredCluster } from "../clusters/store/clusters.ts";
import { forecastStored } from "../forecast/store.ts";
import type { Services } from "../platform/feature.ts";
import { camelCased } from "../platform/model/field-names.ts";
import { groupBy } from "../platform/model/grouping.ts";
import { DAY_MS } from "../platform/model/time.ts";
import type { Queries } from "../platform/store/store.ts";
import type { Skip } from "../runs/model.ts";
import { inForce, type Thresholds } from "../thresholds/model.ts";
import { readClusterThresholds } from "../thresholds/store.ts";
import { diagnose } from "./diagnose.ts";
import { diagnoseWorkload } from "./diagnose-workload.ts";
import { batchEnded, findingsChanged, recordResults, type SubjectResults } from "./lifecycle.ts";
import type { FindingKind } from "./model.ts";
import { type ClusterNodes, type IndexFacts, ruleInput, tableRuleInput } from "./rule-input.ts";
import { checksumFailures } from "./rules/corruption/checksum-failures.ts";
import { outdatedVersions } from "./rules/corruption/collation-changed.ts";
import { damagedTable } from "./rules/corruption/damaged-table.ts";
import { yieldOnTables } from "./rules/corruption/precedence.ts";
import { listUnscanned } from "./rules/counters/unscanned.ts";
import { type CheckResults, isRaised, type RuleContext, type Subject } from "./rules/subject.ts";
import { diagnoseTables } from "./rules/table-bloat.ts";
import { saveChecks, saveTableChecks } from "./store/checks.ts";
import { readCounted, saveUnscanned } from "./store/counters.ts";
import { listedDatabaseIds, lockDatabase, readSubjects, type StoredSubject } from "./store/diagnosis.ts";
import { type FindingNews, readStoredFindings, type StoredFinding } from "./store/lifecycle.ts";
import { checksByIndex, countUnchecked, countUncheckedTables, countVerified } from "./unchecked.ts";

/** Which indexes are judged without regard to their earlier findings, as after a change of thresholds. */
type Afresh = (index: Pick<StoredSubject, "id" | "parentId">) => boolean;

/** What an index's or a table's earlier findings bring to bear. */
interface Past extends Pick<Subject, "open"> {
  /** The kinds of those that closed only a short while ago. */
  relapses: FindingKind[];
}

type StoredFacts = StoredSubject & IndexFacts & Past;
type Judged = StoredFacts & Subject;

interface Nodes extends ClusterNodes {
  serverIds: number[];
  writerId: number | null;
}

function describeNodes({ members, systemIdentifier }: StoredCluster): Nodes {
  const nodes = members.filter((member) => belongs(member, systemIdentifier));
  const live = nodes.filter(({ isReachable }) => isReachable);
  const streaming = live.reduce((sum, { node }) => sum + (node?.standbyCount ?? 0), 0);
  return {
    serverIds: nodes.map(({ serverId }) => serverId),
    writerId: findWriter(members, systemIdentifier)?.serverId ?? null,
    hasPrimary: nodes.some(({ node }) => node?.role === "primary"),
    nodeCount: nodes.length,
    unregisteredStandbys: live.some(({ node }) => node?.standbyCount === null)
      ? null
      : Math.max(0, streaming - live.filter(({ node }) => node?.role === "standby").length),
  };
}

/** Long enough for an index that gets its turn once a week. */
const FIGURES_KEEP_DAYS = 8;
const LONG_POSTPONED: Skip = {
  kind: "limit",
  reason: `The last measurement is over ${FIGURES_KEEP_DAYS} days old, because no snapshot has reached it since. Raise the budget, or take snapshots more often.`,
};

/** Postponing an index stores no skip, so only the age of its figures shows it. */
function isLongPostponed({ isPartitioned, currentAt }: StoredSubject | TableState, listedAt: Date): boolean {
  const ageMs = currentAt === null ? 0 : listedAt.getTime() - Date.parse(currentAt);
  return !isPartitioned && ageMs > FIGURES_KEEP_DAYS * DAY_MS;
}

/** A figure that passes its threshold again this soon may only be hovering round it. */
const RELAPSE_MS = 7 * DAY_MS;

const NO_PAST: Past = { open: {}, relapses: [] };

function pastOf(findings: StoredFinding[]): Past {
  if (findings.length === 0) return NO_PAST;
  return {
    open: Object.fromEntries(
      findings.filter(({ isOpen }) => isOpen).map(({ kind, severity }) => [kind, severity]),
    ),
    relapses: findings.flatMap(({ kind, closedAtMs }) =>
      closedAtMs !== null && Date.now() - closedAtMs < RELAPSE_MS ? kind : [],
    ),
  };
}

function skipOf(stored: StoredSubject | TableState, listedAt: Date): Skip | null {
  return stored.skip ?? (isLongPostponed(stored, listedAt) ? LONG_POSTPONED : null);
}

function toFacts(stored: StoredSubject, findings: StoredFinding[], listedAt: Date): StoredFacts {
  const isOfOldFile = !stored.isPartitioned && (stored.rebuiltAtMs ?? 0) > (stored.measuredAtMs ?? 0);
  return Object.assign(stored, pastOf(findings), {
    figures: isOfOldFile ? null : camelCased(stored.storedFigures ?? {}),
    skip: skipOf(stored, listedAt),
  });
}

/** History is read only for the few indexes whose rebuild is in question. */
async function diagnoseWithOutlooks(
  tx: Queries,
  subjects: Judged[],
  context: RuleContext,
): Promise<Map<Judged, CheckResults>> {
  const results = diagnose(subjects, context);
  const inQuestion = subjects.filter(
    (subject) =>
      subject.rebuiltAtMs !== null && !subject.isPartitioned && isRaised(results.get(subject)?.bloat),
  );
  for (const subject of inQuestion)
    subject.outlook = (
      await forecastStored(tx, { id: subject.id, unchangedAt: subject.currentAt }, subject.thresholds)
    ).rebuild;
  return inQuestion.length > 0 ? diagnose(subjects, context) : results;
}

/** A figure that passes these too is no longer near its threshold. They lie a quarter higher, and under 100%. */
function wellPast(thresholds: Thresholds): Thresholds {
  const share = (percent: number): number => percent + Math.min(percent, 100 - percent) / 4;
  return {
    ...thresholds,
    bloatPercent: share(thresholds.bloatPercent),
    deadPercent: share(thresholds.deadPercent),
    scatteredPercent: share(thresholds.scatteredPercent),
    deadEdgeLeaves: 1.25 * thresholds.deadEdgeLeaves,
  };
}

/** A fault that comes back soon, with a figure near its threshold, must last before it opens again. */
function dampRelapses<One extends Past & Pick<Subject, "thresholds">>(
  results: Map<One, CheckResults>,
  judge: (subjects: One[]) => Map<One, CheckResults>,
): void {
  const relapses = [...results].flatMap(([subject, own], position) =>
    subject.relapses.flatMap((kind) => (isRaised(own[kind]) ? { position, result: own[kind] } : [])),
  );
  if (relapses.length === 0) return;
  const stricter = [...results.keys()].map((subject) => ({
    ...subject,
    thresholds: wellPast(subject.thresholds),
  }));
  const farPast = [...judge(stricter).values()];
  for (const { position, result } of relapses)
    if (!isRaised(farPast[position]?.[result.kind])) result.mustPersist = true;
}

async function diagnoseDatabase(
  tx: Queries,
  { databaseId, hasSharedCatalogs }: { databaseId: number; hasSharedCatalogs: boolean },
  cluster: StoredCluster,
  afresh: Afresh,
): Promise<FindingNews[]> {
  const database = await lockDatabase(tx, databaseId);
  if (!database) return [];
  const nodes = describeNodes(cluster);
  const thresholds = inForce(await readClusterThresholds(tx, cluster.id));
  const findings = await readStoredFindings(tx, databaseId);
  const byIndex = groupBy(findings, ({ indexId }) => indexId);
  const indexes = await readSubjects(tx, { ...nodes, databaseId, tinyBytes: thresholds.tinyBytes });
  const { blockBytes, listedAt } = database;
  const collationState = await settleCollations(tx, databaseId, nodes.serverIds, indexes);
  const states = await readTableStates(tx, databaseId);
  const counted = await readCounted(tx, databaseId, nodes, states);
  const [subjects, context] = ruleInput(
    {
      conditions: nodes.writerId === null ? null : database.conditions,
      blockBytes,
      collationState,
      counted,
      thresholds,
      nodes,
    },
    indexes.map((index) => toFacts(index, afresh(index) ? [] : (byIndex.get(index.id) ?? []), listedAt)),
  );

  const results = await diagnoseWithOutlooks(tx, subjects, context);
  dampRelapses(results, (stricter) => diagnose(stricter, context));

  const byTable = groupBy(findings, ({ tableId }) => tableId);
  // A table has its server's thresholds, so it is judged afresh when an index without any of its own would be.
  const isAfresh = afresh({ id: 0, parentId: null });
  const [tables, tableContext] = tableRuleInput(
    { ...database, thresholds },
    states.map((table) =>
      Object.assign(table, pastOf((!isAfresh && byTable.get(table.id)) || []), {
        skip: skipOf(table, listedAt),
      }),
    ),
    [subjects, context],
  );
  const tableResults = diagnoseTables(tables, tableContext);
  dampRelapses(tableResults, (stricter) => diagnoseTables(stricter, tableContext));

  const damageById = await settleTableDamage(tx, databaseId);
  for (const table of tables) {
    const damage = damageById.get(table.id);
    if (damage)
      tableResults.set(table, { ...tableResults.get(table), "damaged-table": damagedTable(table, damage) });
  }
  await diagnoseWorkload(tx, { clusterId: cluster.id, databaseId, listedAt }, results, [
    tables,
    tableResults,
  ]);
  yieldOnTables(
    tables.filter(({ id }) => damageById.has(id)),
    results,
    tableResults,
  );

  const checks = checksByIndex(results);
  const unchecked = [...countUnchecked(checks), ...countUncheckedTables(tableResults)];
  await saveChecks(tx, databaseId, checks, unchecked, countVerified(results));
  await saveTableChecks(tx, tableResults);
  await saveUnscanned(tx, databaseId, listUnscanned(subjects, context));
  const ofIndexes = Array.from(
    results,
    ([{ id, thresholds, currentAt, rebuiltAtMs }, own]): SubjectResults => ({
      indexId: id,
      tableId: null,
      results: own,
      persistHours: thresholds.persistHours,
      currentAt,
      rebuiltAtMs,
    }),
  );
  const ofTables = Array.from(
    tableResults,
    ([{ id, currentAt, rewrittenAtMs }, own]): SubjectResults => ({
      indexId: null,
      tableId: id,
      results: own,
      persistHours: thresholds.persistHours,
      currentAt,
      rebuiltAtMs: rewrittenAtMs,
    }),
  );
  const checksums = await readChecksums(tx, databaseId, nodes.serverIds);
  const ofDatabase: SubjectResults = {
    ...{ indexId: null, tableId: null, persistHours: 0, currentAt: null, rebuiltAtMs: null },
    results: {
      "checksum-failures": checksumFailures(checksums, hasSharedCatalogs, Date.now()),
      "collation-version": outdatedVersions(subjects, context),
    },
  };
  return recordResults(tx, { id: databaseId, listedAt, findings }, [...ofIndexes, ...ofTables, ofDatabase]);
}

/** Judges what is stored of a server's cluster, and opens and closes its findings. It contacts no server. */
export async function diagnoseCluster(
  services: Services,
  serverId: number,
  afresh: Afresh = () => false,
): Promise<void> {
  const { db } = services.store;
  const cluster = await clusterOf(db, serverId);
  if (!cluster) return;
  const scannedId = cluster.members.find(({ isScanned }) => isScanned)?.serverId ?? serverId;
  const batch = randomUUID();
  const databaseIds = await listedDatabaseIds(db, cluster.id);
  const firstId = Math.min(...databaseIds);
  for (const databaseId of databaseIds) {
    await db.$transaction(async (tx) =>
      findingsChanged.emit(
        services,
        tx,
        scannedId,
        await diagnoseDatabase(
          tx,
          { databaseId, hasSharedCatalogs: databaseId === firstId },
          cluster,
          afresh,
        ),
        batch,
      ),
    );
  }
  await batchEnded.emit(services, db, batch);
}
