import { OPTIONAL_READINGS, type Unread } from "../clusters/model.ts";
import { CORRUPTION, formatChecks } from "../findings/format.ts";
import {
  blindSpotsFirst,
  type CheckedDatabase,
  type FindingCounts,
  type Gap,
  MOST_EXAMPLES,
  statusOf,
  type UnmadeChecks,
  type Verdict,
} from "../findings/model.ts";
import { mergeUnchecked } from "../findings/unchecked.ts";
import { formatCounted, formatNames } from "../platform/format/quantities.ts";
import { ownNode } from "./model/server.ts";
import { type Node, nodeProblem } from "./model/server-state.ts";

// Makes a verdict: of a stored cluster, and in the same way of a database that was measured once.

const MOST_REFUSALS = 20;

function readingGap({ reading, reason }: Unread): Gap {
  const { label, isBlindSpot } = OPTIONAL_READINGS[reading];
  return { scope: "reading", subject: label, examples: [], serverId: null, reason, isBlindSpot };
}

/** What the node that scans a cluster leaves to a later snapshot, or to another server. */
function deferredGaps(node: Node): Gap[] {
  if (ownNode(node)?.isScanned === false) return [];
  const { lastRun, duplicateDatabaseCount } = node;
  const limit = { examples: [], serverId: null, isBlindSpot: false };
  const gaps: Gap[] = [];
  if (lastRun?.postponedCount)
    gaps.push({
      ...limit,
      scope: "indexes",
      subject: `Recent changes to ${formatCounted(lastRun.postponedCount, "index", "indexes")}`,
      reason:
        "The last snapshot postponed measuring them, so findings are based on earlier measurements or estimates.",
    });
  if (duplicateDatabaseCount > 0)
    gaps.push({
      ...limit,
      scope: "database",
      subject: formatCounted(duplicateDatabaseCount, "database"),
      reason: "Another registered server points to the same PostgreSQL instance, and has the findings.",
    });
  return gaps;
}

function nodeGaps(node: Node, isAlone: boolean, nowMs: number): Gap[] {
  const problem = nodeProblem(node, nowMs);
  const readings = (node.report?.unread ?? []).map(readingGap);
  const own: Gap[] = readings.map((gap) => ({ ...gap, examples: isAlone ? [] : [node.name] }));
  if (problem) {
    const { reason, isBlindSpot } = problem;
    own.unshift({ scope: "server", subject: node.name, examples: [], serverId: null, reason, isBlindSpot });
  }
  // The scanned node's refusals are stored with the databases.
  for (const { kind, reason, examples } of node.lastRun?.usageOnly ? node.lastRun.skips : []) {
    const subject = `Index scans on ${node.name}, in ${formatNames(examples, MOST_EXAMPLES)}`;
    if (kind === "database")
      own.push({ scope: "database", subject, examples: [], serverId: null, reason, isBlindSpot: true });
  }
  return own.map((gap) => ({ ...gap, serverId: node.id }));
}

function databaseGap(databases: CheckedDatabase[], reason: string): Gap {
  const names = databases.map(({ name }) => name);
  const [subject, examples] =
    names.length > MOST_EXAMPLES
      ? [formatCounted(names.length, "database"), names.slice(0, MOST_EXAMPLES)]
      : [`${names.length === 1 ? "Database" : "Databases"} ${formatNames(names, MOST_EXAMPLES)}`, []];
  return { scope: "database", subject, examples, serverId: null, reason, isBlindSpot: true };
}

function databaseGaps(databases: CheckedDatabase[]): Gap[] {
  const refused = databases.filter(({ problem }) => problem !== null);
  const unjudged = databases.filter(({ problem, unchecked }) => problem === null && unchecked === null);
  const rest = refused.slice(MOST_REFUSALS);
  return [
    ...refused.slice(0, MOST_REFUSALS).map((database) => databaseGap([database], database.problem ?? "")),
    ...(rest.length > 0 ? [databaseGap(rest, "Leafwatch could not connect to these either.")] : []),
    ...(unjudged.length > 0
      ? [databaseGap(unjudged, "The indexes have not been checked yet. The next snapshot will check them.")]
      : []),
  ];
}

/** One for each reading, however many databases refuse it. */
function readingGaps(databases: CheckedDatabase[], isAlone: boolean): Gap[] {
  const gaps = new Map<string, Gap>();
  for (const { name, unread } of databases) {
    for (const one of unread) {
      const gap = gaps.get(one.reading) ?? readingGap(one);
      if (!isAlone && gap.examples.length < MOST_EXAMPLES) gap.examples.push(name);
      gaps.set(one.reading, gap);
    }
  }
  return [...gaps.values()];
}

function isCorruption({ kinds }: UnmadeChecks): boolean {
  return kinds.includes("corrupt");
}

function relationGaps(
  databases: CheckedDatabase[],
  isAlone: boolean,
  isWanted: (group: UnmadeChecks) => boolean,
): Gap[] {
  const groups = databases.flatMap(({ name, unchecked }) =>
    (unchecked ?? []).filter(isWanted).map((group) => ({
      ...group,
      examples: group.examples.map((index) => (isAlone ? index : `${index} in ${name}`)),
    })),
  );
  return mergeUnchecked(groups).map(({ kinds, count, examples, reason, isBlindSpot }) => {
    const [one, scope] = kinds.includes("table-bloat")
      ? (["table", "tables"] as const)
      : (["index", "indexes"] as const);
    return {
      scope,
      subject: `${formatChecks(kinds)} of ${count === 1 ? examples[0] : formatCounted(count, one, scope)}`,
      examples: count === 1 ? [] : examples,
      ...{ serverId: null, reason, isBlindSpot },
    };
  });
}

/** Until some index has been checked, one gap stands for them all. */
function corruptionGaps(databases: CheckedDatabase[], isAlone: boolean): Gap[] {
  const isJudged = ({ problem, unchecked }: CheckedDatabase): boolean =>
    problem === null && unchecked !== null;
  const judged = databases.filter(isJudged);
  const hasAny = judged.some(({ verifiedCount }) => verifiedCount);
  const gaps = relationGaps(
    judged,
    isAlone,
    (group) => isCorruption(group) && (hasAny || group.reason !== CORRUPTION.reason),
  );
  if (!hasAny && gaps.length === 0) return [CORRUPTION];
  const unseen = databases.filter((database) => !isJudged(database));
  if (!hasAny) gaps.push({ ...CORRUPTION, reason: "No check for corruption has come to a result." });
  else if (unseen.length > 0)
    gaps.push({
      ...databaseGap(unseen, "The indexes there are not known."),
      subject: `Corruption in ${formatCounted(unseen.length, "database")}`,
    });
  return gaps.map((gap) => ({ ...gap, isBlindSpot: false, isCorruption: true }));
}

export interface VerdictInput {
  nodes: Node[];
  /** The watched ones. */
  databases: CheckedDatabase[];
  findingCounts: FindingCounts;
  waitingCount: number;
}

export function makeVerdict(
  { nodes, databases, findingCounts, waitingCount }: VerdictInput,
  nowMs: number,
): Verdict {
  const entered = databases.filter(({ problem }) => problem === null);
  const isAlone = databases.length === 1;
  const readings = readingGaps(entered, isAlone);
  // A node's report also has what the database that it connects to refused.
  const isRepeat = (gap: Gap): boolean =>
    readings.some(({ subject, reason }) => subject === gap.subject && reason === gap.reason);
  const notChecked = blindSpotsFirst([
    ...nodes.flatMap((node) => nodeGaps(node, nodes.length === 1, nowMs)).filter((gap) => !isRepeat(gap)),
    ...databaseGaps(databases),
    ...readings,
    ...relationGaps(entered, isAlone, (group) => !isCorruption(group)),
    ...nodes.flatMap(deferredGaps),
    ...corruptionGaps(databases, isAlone),
  ]);
  return { status: statusOf(findingCounts, notChecked), waitingCount, notChecked };
}
