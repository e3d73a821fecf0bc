import { ownNode } from "./nodes.ts";
import type { Server } from "./server.ts";
import { isOverdue } from "./staleness.ts";

export const SERVER_STATES = {
  failing: { tone: "danger", label: "Failing" },
  stale: { tone: "warning", label: "Stale" },
  partial: { tone: "warning", label: "Partly measured" },
  misplaced: { tone: "warning", label: "Check its cluster" },
  unmeasured: { tone: "neutral", label: "Not measured yet" },
  paused: { tone: "neutral", label: "Paused" },
  current: { tone: "good", label: "Up to date" },
} as const;

/** Listed above from the most urgent to the least. */
export type ServerState = keyof typeof SERVER_STATES;

function isStale(server: Server, nowMs: number): boolean {
  const { measuredAt, lastRun, createdAt } = server;
  const completedAt = lastRun?.status === "cancelled" ? null : lastRun?.finishedAt;
  const freshMs = Math.max(...[measuredAt, completedAt].map((at) => Date.parse(at ?? createdAt)));
  return isOverdue(server, freshMs, nowMs);
}

export function serverState(server: Server, nowMs: number): ServerState {
  if (server.paused) return "paused";
  if (server.lastRun?.status === "failed") return "failing";
  if (isStale(server, nowMs)) return "stale";
  if (server.lastRun?.status === "partial") return "partial";
  if (ownNode(server)?.warning) return "misplaced";
  if (server.measuredAt === null && server.lastRun?.status !== "succeeded") return "unmeasured";
  return "current";
}

export function needsAttention(state: ServerState): boolean {
  return SERVER_STATES[state].tone === "danger" || SERVER_STATES[state].tone === "warning";
}

/** The nodes of one cluster, the scanned one first. */
export type ClusterRows = [Server, ...Server[]];

/** A cluster ranks as its most urgent node does. */
export function clustersMostUrgentFirst(servers: Server[], nowMs: number): ClusterRows[] {
  const order = Object.keys(SERVER_STATES);
  const clusters = new Map<number, ClusterRows>();
  for (const server of servers) {
    const nodes = clusters.get(server.cluster.id);
    if (!nodes) clusters.set(server.cluster.id, [server]);
    else if (ownNode(server)?.isScanned) nodes.unshift(server);
    else nodes.push(server);
  }
  return [...clusters.values()]
    .map((nodes) => ({
      nodes,
      rank: Math.min(...nodes.map((node) => order.indexOf(serverState(node, nowMs)))),
    }))
    .sort((a, b) => a.rank - b.rank)
    .map(({ nodes }) => nodes);
}
