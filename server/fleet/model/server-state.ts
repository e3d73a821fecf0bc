import type { ConnectionReport } from "../../clusters/model.ts";
import { CORRUPTION } from "../../findings/format.ts";
import {
  blindSpots,
  blindSpotsFirst,
  type Gap,
  type NotChecked,
  statusOf,
  sumFindingCounts,
  type Verdict,
} from "../../findings/model.ts";
import { earliestAllowed, nextTick } from "../../platform/model/schedule.ts";
import { isInFuture } from "../../platform/model/time.ts";
import { ownNode, type Server } from "./server.ts";

export const STALE_GRACE_MS = 60_000;

type Scheduled = Pick<Server, "schedule" | "budget">;

/** A tick outside the allowed hours waits for them. */
function nextDue({ schedule, budget: { allowedHours } }: Scheduled, after: Date): Date | null {
  const tick = nextTick(schedule, after);
  return tick && earliestAllowed(allowedHours, tick);
}

/** Two scheduled snapshots in a row should have come since `freshMs`, with time to spare for a slow one. A time in the future is never fresh. */
export function isOverdue(server: Scheduled, freshMs: number, nowMs: number): boolean {
  if (isInFuture(freshMs, nowMs)) return true;
  const first = nextDue(server, new Date(freshMs));
  const second = first && nextDue(server, first);
  return second !== null && nowMs > second.getTime() + STALE_GRACE_MS;
}

export const SERVER_STATES = {
  failing: { tone: "danger", label: "Failing" },
  stale: { tone: "warning", label: "Stale" },
  partial: { tone: "warning", label: "Partly checked" },
  misplaced: { tone: "warning", label: "Check its cluster" },
  unmeasured: { tone: "neutral", label: "Not measured yet" },
  paused: { tone: "neutral", label: "Paused" },
  current: { tone: "good", label: "Up to date" },
} as const;

/** Listed above from the most urgent to the least. */
export type ServerState = keyof typeof SERVER_STATES;

/** A server, before its cluster's verdict has been made. */
export type Node = Omit<Server, "verdict">;

/** Why a node's snapshots may not show it as it is now. */
export interface NodeProblem extends NotChecked {
  state: Exclude<ServerState, "partial" | "current">;
}

/** A worker queues a due snapshot within a second, so one that is due for this long shows that none is running. */
const NO_WORKER_MS = 10 * 60_000;

function lacksSnapshots(node: Node, nowMs: number): boolean {
  const { measuredAt, lastRun, activeRuns, createdAt } = node;
  // A long snapshot is not late while its figures keep coming. Measuring one index renews no other.
  const isAtWork = activeRuns.some(({ kind, indexId }) => kind === "snapshot" && indexId === null);
  const isRenewed = isAtWork && measuredAt && !isInFuture(Date.parse(measuredAt), nowMs);
  const times = [lastRun?.finishedAt ?? createdAt, ...(isRenewed ? [measuredAt] : [])];
  return isOverdue(node, Math.max(...times.map(Date.parse)), nowMs);
}

export function describeFailedConnection({ checks }: ConnectionReport): string {
  return checks.flatMap(({ summary, fix }) => [summary, fix ?? []].flat()).join(" ");
}

export function nodeProblem(node: Node, nowMs: number): NodeProblem | null {
  const { report, lastRun, paused, nextSnapshotAt } = node;
  const blind = (state: NodeProblem["state"], reason: string): NodeProblem => ({
    state,
    reason,
    isBlindSpot: true,
  });
  if (report?.connected === false) return blind("failing", describeFailedConnection(report));
  if (lastRun?.status === "failed") return blind("failing", lastRun.error ?? "Its last snapshot failed.");
  if (paused && lastRun) {
    return lacksSnapshots(node, nowMs)
      ? blind("paused", "It is paused, and its figures are out of date. Resume it, or remove it.")
      : {
          state: "paused",
          reason: "It is paused, so changes since its last snapshot are unknown.",
          isBlindSpot: false,
        };
  }
  if (nextSnapshotAt && nowMs - Date.parse(nextSnapshotAt) > NO_WORKER_MS)
    return blind("stale", "Its snapshot is overdue. Start `leafwatch serve` or a worker.");
  if (lastRun?.finishedAt && isInFuture(Date.parse(lastRun.finishedAt), nowMs))
    return blind("stale", "Its last snapshot is dated in the future, so its age is unknown. Take another.");
  if (!paused && lacksSnapshots(node, nowMs))
    return blind("stale", "At least two scheduled snapshots have not arrived. Its recent runs may show why.");
  const warning = ownNode(node)?.warning;
  if (warning) return blind("misplaced", warning);
  return lastRun ? null : blind(paused ? "paused" : "unmeasured", "It has not been measured yet.");
}

export function serverState(server: Server, nowMs: number): ServerState {
  const problem = nodeProblem(server, nowMs);
  if (problem) return problem.state;
  // A cluster's databases and indexes count against the node that scans them.
  const isOwn = (serverId: number | null): boolean =>
    serverId === null ? ownNode(server)?.isScanned !== false : serverId === server.id;
  return blindSpots(server.verdict.notChecked).some(({ serverId }) => isOwn(serverId))
    ? "partial"
    : "current";
}

/** The nodes of one cluster, the scanned one first. */
export type ClusterRows = [Server, ...Server[]];

function byCluster(servers: Server[]): ClusterRows[] {
  const clusters = new Map<number, ClusterRows>();
  for (const server of servers) {
    const nodes = clusters.get(server.cluster.id);
    if (!nodes) clusters.set(server.cluster.id, [server]);
    else if (ownNode(server)?.isScanned) nodes.unshift(server);
    else nodes.push(server);
  }
  return [...clusters.values()];
}

/** A cluster ranks as its most urgent node does. */
export function clustersMostUrgentFirst(servers: Server[], nowMs: number): ClusterRows[] {
  const order = Object.keys(SERVER_STATES);
  const rankOf = (nodes: ClusterRows): number =>
    Math.min(...nodes.map((node) => order.indexOf(serverState(node, nowMs))));
  const ranked = byCluster(servers).map((nodes) => ({ nodes, rank: rankOf(nodes) }));
  return ranked.sort((a, b) => a.rank - b.rank).map(({ nodes }) => nodes);
}

/** The clusters' verdicts as one. Each gap names its server. */
export function fleetVerdict(servers: Server[]): Verdict {
  const clusters = byCluster(servers).map(([scanned]) => scanned);
  const counts = sumFindingCounts(clusters.map(({ findingCounts }) => findingCounts));
  let waitingCount = 0;
  const isProduct = ({ scope }: Gap): boolean => scope === "product";
  const isCheckedNowhere = clusters.every(({ verdict }) => verdict.notChecked.some(isProduct));
  const notChecked: Gap[] = isCheckedNowhere ? [CORRUPTION] : [];
  for (const { id, name, verdict } of clusters) {
    waitingCount += verdict.waitingCount;
    for (const gap of verdict.notChecked.filter((one) => !(isCheckedNowhere && isProduct(one)))) {
      const subject = gap.scope === "server" ? gap.subject : `${name}: ${gap.subject}`;
      notChecked.push({
        ...gap,
        scope: isProduct(gap) ? "indexes" : gap.scope,
        subject,
        serverId: gap.serverId ?? id,
      });
    }
  }
  return { status: statusOf(counts, notChecked), waitingCount, notChecked: blindSpotsFirst(notChecked) };
}
