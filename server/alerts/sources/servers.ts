import type { ConnectionReport } from "../../clusters/model.ts";
import { lockClusters } from "../../clusters/store/locks.ts";
import { formatGap } from "../../findings/format.ts";
import { blindSpots, type Gap, type Verdict } from "../../findings/model.ts";
import { type Server, scannedInstead } from "../../fleet/model/server.ts";
import { describeFailedConnection, isOverdue, STALE_GRACE_MS } from "../../fleet/model/server-state.ts";
import { formatSpan } from "../../platform/format/times.ts";
import { isWithin } from "../../platform/model/schedule.ts";
import type { Queries, Store } from "../../platform/store/store.ts";
import type { AlertEvent } from "../model/alert.ts";
import { raiseAlerts } from "../raise.ts";
import {
  readServerAlert,
  readSnapshotStates,
  type ServerAlert,
  type SnapshotState,
  saveServerAlert,
} from "../store/watches.ts";

// A server's trouble changes only under its cluster's lock, so each change makes one alert.

const WORDS = {
  "server-unreachable": {
    severity: "critical",
    title: "The server cannot be reached",
    over: "The server answers again",
  },
  "server-stale": { severity: "warning", title: "Snapshots have stopped", over: "Snapshots succeed again" },
  "server-unchecked": {
    severity: "warning",
    title: "Not everything could be checked",
    over: "The missed checks are running again",
  },
} as const;

const REFUSED = {
  severity: "critical",
  title: "The server refuses the connection",
  over: "The server accepts the connection again",
} as const;

function wordsOf({ kind, wasRefused }: ServerAlert): (typeof WORDS)[ServerAlert["kind"]] | typeof REFUSED {
  return wasRefused ? REFUSED : WORDS[kind];
}

const UNLIMITED_RUN_SECONDS = 3600;
const MOST_BLIND_SPOTS = 5;

function eventOf(serverId: number, trouble: ServerAlert): AlertEvent {
  const { kind, detail } = trouble;
  const { severity, title } = wordsOf(trouble);
  return { kind, severity, isResolved: false, title, detail, path: `/servers/${serverId}`, subject: null };
}

async function begin(tx: Queries, serverId: number, trouble: ServerAlert): Promise<void> {
  await raiseAlerts(tx, serverId, [eventOf(serverId, trouble)]);
  await saveServerAlert(tx, serverId, trouble);
}

async function end(tx: Queries, serverId: number, trouble: ServerAlert): Promise<void> {
  const event: AlertEvent = {
    ...eventOf(serverId, trouble),
    ...{ kind: "server-recovered", isResolved: true, title: wordsOf(trouble).over },
    detail: `The problem was first seen ${formatSpan(Math.max(0, Date.now() - Date.parse(trouble.since)))} ago.`,
  };
  await raiseAlerts(tx, serverId, [event]);
  await saveServerAlert(tx, serverId, null);
}

export async function alertContact(tx: Queries, serverId: number, report: ConnectionReport): Promise<void> {
  const trouble = await readServerAlert(tx, serverId);
  const wasUnreachable = trouble?.kind === "server-unreachable";
  if (report.connected && wasUnreachable) await end(tx, serverId, trouble);
  if (report.connected || wasUnreachable) return;
  const detail = describeFailedConnection(report);
  const { checkedAt: since, wasRefused } = report;
  await begin(tx, serverId, { kind: "server-unreachable", since, detail, wasRefused });
}

/** Identifies a blind spot across snapshots, whatever the number of indexes or the figures in its reason. */
function keyOf({ scope, subject, reason }: Gap): string {
  return scope === "indexes" || scope === "tables" ? reason.replace(/\d/g, "") : subject;
}

/**
 * After a whole snapshot. Indexes count only if they were missed `before` it too, since a lock or a spent
 * budget often passes by itself. A server that is down or stale has alerts of its own.
 */
export async function alertBlindSpots(
  tx: Queries,
  before: Pick<Verdict, "notChecked">,
  server: Server,
): Promise<void> {
  const { id, verdict } = server;
  const unseen = ({ notChecked }: typeof before): Gap[] =>
    blindSpots(notChecked).filter(({ scope }) => scope !== "server");
  const earlierKeys = unseen(before).map(keyOf);
  const lasting = unseen(verdict).filter((gap) => earlierKeys.includes(keyOf(gap)));
  await lockClusters(tx, id);
  const trouble = await readServerAlert(tx, id);
  if (trouble && trouble.kind !== "server-unchecked") return;
  if (trouble && unseen(verdict).length === 0) return end(tx, id, trouble);
  const blindSpotKeys = lasting.map(keyOf);
  if (scannedInstead(server) || blindSpotKeys.every((key) => trouble?.blindSpotKeys?.includes(key))) return;
  const detail = lasting.slice(0, MOST_BLIND_SPOTS).map(formatGap).join(" ");
  const since = trouble?.since ?? new Date().toISOString();
  await begin(tx, id, { kind: "server-unchecked", since, detail, blindSpotKeys });
}

function isStale(state: SnapshotState, now: Date): boolean {
  const { budget, snapshotAt, expectedSince, runningSince } = state;
  const mayRunMs = 1000 * (budget.timeLimitSeconds ?? UNLIMITED_RUN_SECONDS) + STALE_GRACE_MS;
  if (runningSince && now.getTime() - runningSince.getTime() < mayRunMs) return false;
  const freshMs = Math.max(snapshotAt?.getTime() ?? 0, expectedSince.getTime());
  return (
    isOverdue(state, freshMs, now.getTime()) && (!budget.allowedHours || isWithin(budget.allowedHours, now))
  );
}

/** Once alerted, it stays true until a snapshot succeeds: neither a new try nor the end of the allowed hours lifts it. */
export function lacksSnapshots(state: SnapshotState, now: Date): boolean {
  const { trouble, snapshotAt } = state;
  const wasAlerted =
    trouble?.kind === "server-stale" && !(snapshotAt && snapshotAt > new Date(trouble.since));
  return wasAlerted || isStale(state, now);
}

type Change = (tx: Queries) => Promise<void>;

function nextChange(state: SnapshotState, now: Date): Change | null {
  const { id, trouble, snapshotAt, error } = state;
  if (trouble?.kind === "server-stale" && snapshotAt && snapshotAt > new Date(trouble.since))
    return (tx) => end(tx, id, trouble);
  const hasStopped = (!trouble || trouble.kind === "server-unchecked") && isStale(state, now);
  if (!hasStopped) return null;
  const age = snapshotAt ? `for ${formatSpan(now.getTime() - snapshotAt.getTime())}` : "yet";
  const detail = `No snapshot has succeeded ${age}. ${error ? `The last one failed: ${error}` : "Look at its runs."}`;
  return (tx) => begin(tx, id, { kind: "server-stale", since: now.toISOString(), detail });
}

/** Finds what no run reports: snapshots that stop or start again. */
export async function watchServers({ db }: Store, now: Date): Promise<void> {
  for (const seen of await readSnapshotStates(db)) {
    if (!nextChange(seen, now)) continue;
    await db.$transaction(async (tx) => {
      await lockClusters(tx, seen.id);
      const [state] = await readSnapshotStates(tx, seen.id);
      if (state) await nextChange(state, now)?.(tx);
    });
  }
}
