import type { Server } from "../model/server.ts";
import { type ServerState, serverState } from "../model/server-state.ts";
import { formatNames } from "./labels.ts";
import { formatCounted } from "./quantities.ts";

/** Counts of what the newest snapshots could not judge in full. */
export interface Unjudged {
  refusedDatabaseCount: number;
  skippedCount: number;
  unpredictedCount: number;
  estimatedCount: number;
}

const STATE_WORDS: [ServerState, string][] = [
  ["failing", "failing"],
  ["stale", "overdue for a snapshot"],
  ["partial", "only partly measured"],
  ["misplaced", "perhaps in the wrong cluster"],
  ["unmeasured", "not measured yet"],
  ["paused", "paused"],
];

/** A sentence for each state that keeps servers from being measured. */
export function describeServerGaps(servers: Server[], nowMs: number): string[] {
  const states = servers.map((server) => serverState(server, nowMs));
  return STATE_WORDS.flatMap(([state, words]) => {
    const names = servers.filter((_, position) => states[position] === state).map(({ name }) => name);
    return names.length > 0 ? `${formatNames(names, 3)} ${names.length === 1 ? "is" : "are"} ${words}.` : [];
  });
}

/** Where a fault could be without raising a finding, as sentences. None means that silence is good news. */
export function blindSpots(servers: Server[], unjudged: Unjudged, nowMs: number): string[] {
  const postponedCount = servers.reduce((sum, { lastRun }) => sum + (lastRun?.postponedCount ?? 0), 0);
  const counted: [count: number, one: string, many: string, rest: string][] = [
    [unjudged.refusedDatabaseCount, "database", "databases", "could not be entered"],
    [unjudged.skippedCount, "index was", "indexes were", "skipped"],
    [postponedCount, "index waits", "indexes wait", "for the budget"],
    [unjudged.unpredictedCount, "index has", "indexes have", "no prediction"],
    [unjudged.estimatedCount, "index is", "indexes are", "only estimated"],
  ];
  return [
    ...describeServerGaps(servers, nowMs),
    ...counted.flatMap(([count, one, many, rest]) =>
      count > 0 ? `${formatCounted(count, one, many)} ${rest}.` : [],
    ),
  ];
}
