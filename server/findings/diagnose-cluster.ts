import { randomUUID } from "node:crypto";
import { NO_FIGURES } from "../catalog/model/figures.ts";
import { belongs, findWriter } from "../clusters/membership.ts";
import { clusterOf, type StoredCluster } from "../clusters/store/clusters.ts";
import { forecastStored } from "../forecast/store.ts";
import { defineEvent, type Services } from "../platform/feature.ts";
import { camelCased } from "../platform/model/field-names.ts";
import { DAY_MS, HOUR_MS } from "../platform/model/time.ts";
import type { Queries } from "../platform/store/store.ts";
import type { Skip } from "../runs/model.ts";
import { inForce, type Thresholds } from "../thresholds/model.ts";
import { readClusterThresholds } from "../thresholds/store.ts";
import { diagnose } from "./diagnose.ts";
import { isRelapse, nextStep, wellPast } from "./lifecycle.ts";
import { type FindingKind, PAGE_KINDS } from "./model/finding.ts";
import {
  type CheckResults,
  isRaised,
  isUnchecked,
  type Subject,
  type Surroundings,
} from "./rules/subject.ts";
import { saveChecks } from "./store/checks.ts";
import {
  closeFindings,
  endWaits,
  type Raising,
  raiseFindings,
  readStandings,
  type StoredStanding,
} from "./store/steps.ts";
import { listedDatabaseIds, lockDatabase, readSubjects, type StoredSubject } from "./store/subjects.ts";
import { checksByIndex, countUnchecked } from "./unchecked.ts";

export interface FindingNews {
  indexId: number;
  kind: FindingKind;
  event: "opened" | "worsened" | "closed";
  summary: string;
}

/** Findings of a server have opened, worsened or closed, in this transaction. One round of judging has one `batch`. */
export const findingsChanged =
  defineEvent<[tx: Queries, serverId: number, news: FindingNews[], batch: string]>();
/** No more changes of this batch will follow. */
export const batchEnded = defineEvent<[db: Queries, batch: string]>();

/** Which indexes are judged without regard to their past, as after a change of thresholds. */
export type Afresh = (index: Pick<StoredSubject, "id" | "parentId">) => boolean;

type Judged = StoredSubject & Subject & { standings: StoredStanding[] };

interface Nodes extends Pick<Surroundings, "nodeCount" | "unregisteredStandbys"> {
  serverIds: number[];
  writerId: number | null;
  hasPrimary: boolean;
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
  reason: `Its figures are over ${FIGURES_KEEP_DAYS} days old, since no snapshot has reached it. Raise the budget, or take snapshots more often.`,
};

/** Postponing an index stores no skip, so only the age of its figures shows it. */
function isLongPostponed({ isPartitioned, currentAt }: StoredSubject, listedAt: Date): boolean {
  const ageMs = currentAt === null ? 0 : listedAt.getTime() - Date.parse(currentAt);
  return !isPartitioned && ageMs > FIGURES_KEEP_DAYS * DAY_MS;
}

function toJudged(
  stored: StoredSubject,
  standings: StoredStanding[],
  inherited: Thresholds,
  isAfresh: boolean,
): Judged {
  const open = standings.flatMap(({ isOpen, kind, severity }) =>
    isOpen && !isAfresh ? [[kind, severity]] : [],
  );
  const isOfOldFile = !stored.isPartitioned && (stored.rebuiltAtMs ?? 0) > (stored.measuredAtMs ?? 0);
  return Object.assign(stored, {
    figures: Object.assign({ ...NO_FIGURES }, camelCased((!isOfOldFile && stored.storedFigures) || {})),
    thresholds: stored.overrides ? { ...inherited, ...stored.overrides } : inherited,
    outlook: null,
    open: Object.fromEntries(open),
    standings: isAfresh ? standings.map((standing) => ({ ...standing, closedAtMs: null })) : standings,
  });
}

/** History is read only for the few indexes whose rebuild is in question. */
async function diagnoseWithOutlooks(
  tx: Queries,
  subjects: Judged[],
  surroundings: Surroundings,
): Promise<Map<Judged, CheckResults>> {
  const results = diagnose(subjects, surroundings);
  const inQuestion = subjects.filter(
    (subject) =>
      subject.rebuiltAtMs !== null && !subject.isPartitioned && isRaised(results.get(subject)?.bloat),
  );
  for (const subject of inQuestion)
    subject.outlook = (
      await forecastStored(tx, { id: subject.id, unchangedAt: subject.currentAt }, subject.thresholds)
    ).rebuild;
  return inQuestion.length > 0 ? diagnose(subjects, surroundings) : results;
}

/** A fault that comes back soon has to last only if its figure is near the threshold. */
function dampRelapses(results: Map<Judged, CheckResults>, surroundings: Surroundings): void {
  const nowMs = Date.now();
  const relapses = [...results].flatMap(([{ standings }, own], position) =>
    standings.flatMap((standing) => {
      const result = own[standing.kind];
      return isRelapse(standing, nowMs) && isRaised(result) ? { position, result } : [];
    }),
  );
  if (relapses.length === 0) return;
  const stricter = [...results.keys()].map((subject) => ({
    ...subject,
    thresholds: wellPast(subject.thresholds),
  }));
  const farPast = [...diagnose(stricter, surroundings).values()];
  for (const { position, result } of relapses)
    if (!isRaised(farPast[position]?.[result.kind])) result.mustPersist = true;
}

async function applyResults(
  tx: Queries,
  all: Map<Judged, CheckResults>,
  orphans: StoredStanding[],
  listedAt: string,
): Promise<FindingNews[]> {
  const now = new Date();
  const raisings: Raising[] = [];
  const closings = orphans.flatMap((standing) =>
    standing.isOpen ? { ...standing, reason: "The index was dropped." } : [],
  );
  const waitsEnded = orphans.flatMap(({ id, waitingSinceMs }) => (waitingSinceMs === null ? [] : id));
  for (const [{ id: indexId, standings, thresholds, currentAt, rebuiltAtMs }, results] of all) {
    for (const kind of new Set([
      ...(Object.keys(results) as FindingKind[]),
      ...standings.map((one) => one.kind),
    ])) {
      const standing = standings.find((one) => one.kind === kind);
      // What was found in the old file says nothing of the new one, even if that cannot be judged.
      const isOutdated = PAGE_KINDS.includes(kind) && (rebuiltAtMs ?? 0) > (standing?.observedAtMs ?? 0);
      const given = results[kind] ?? "clear";
      const result = isUnchecked(given) && isOutdated ? "clear" : given;
      const observedAt = PAGE_KINDS.includes(kind) ? (currentAt ?? listedAt) : listedAt;
      const step = nextStep(standing, result, Date.parse(observedAt), thresholds.persistHours * HOUR_MS);
      if (step?.to === "closed" && standing)
        closings.push({
          ...standing,
          reason: isUnchecked(given)
            ? `It can no longer be checked. ${given.reason}`
            : "It is no longer found.",
        });
      if (step?.to === "forgotten" && standing) waitsEnded.push(standing.id);
      if (step?.to !== "open" && step?.to !== "waiting") continue;
      const isOpen = step.to === "open";
      raisings.push({
        indexId,
        diagnosis: step.diagnosis,
        observedAt,
        isOpen,
        event: isOpen ? step.event : null,
      });
    }
  }
  await raiseFindings(tx, raisings, now);
  await closeFindings(tx, closings, now);
  await endWaits(tx, waitsEnded);
  return [
    ...raisings.flatMap(({ indexId, event, diagnosis: { kind, summary } }) =>
      event === "opened" || event === "worsened" ? { indexId, kind, event, summary } : [],
    ),
    ...closings.map(({ indexId, kind, reason }) => ({
      indexId,
      kind,
      event: "closed" as const,
      summary: reason,
    })),
  ];
}

async function diagnoseDatabase(
  tx: Queries,
  databaseId: number,
  cluster: StoredCluster,
  afresh: Afresh,
): Promise<FindingNews[]> {
  const database = await lockDatabase(tx, databaseId);
  if (!database) return [];
  const nodes = describeNodes(cluster);
  const thresholds = inForce(await readClusterThresholds(tx, cluster.id));
  const standings = new Map<number, StoredStanding[]>();
  for (const one of await readStandings(tx, databaseId))
    standings.set(one.indexId, [...(standings.get(one.indexId) ?? []), one]);
  const subjects = (await readSubjects(tx, { ...nodes, databaseId, tinyBytes: thresholds.tinyBytes })).map(
    (stored) => toJudged(stored, standings.get(stored.id) ?? [], thresholds, afresh(stored)),
  );
  for (const subject of subjects) {
    standings.delete(subject.id);
    if (isLongPostponed(subject, database.listedAt)) subject.skip ??= LONG_POSTPONED;
    // Standbys alone cannot show that an index is idle.
    if (!nodes.hasPrimary) subject.idleMs = null;
  }
  const conditions = nodes.writerId === null ? null : database.conditions;
  const surroundings = { ...nodes, conditions, blockBytes: database.blockBytes, hasHistory: true };
  const results = await diagnoseWithOutlooks(tx, subjects, surroundings);
  dampRelapses(results, surroundings);
  const checks = checksByIndex(results);
  await saveChecks(tx, databaseId, checks, countUnchecked(checks));
  return applyResults(tx, results, [...standings.values()].flat(), database.listedAt.toISOString());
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
  for (const databaseId of await listedDatabaseIds(db, cluster.id)) {
    await db.$transaction(async (tx) =>
      findingsChanged.emit(
        services,
        tx,
        scannedId,
        await diagnoseDatabase(tx, databaseId, cluster, afresh),
        batch,
      ),
    );
  }
  await batchEnded.emit(services, db, batch);
}
