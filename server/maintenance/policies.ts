import { isDeepStrictEqual } from "node:util";
import { findWriter } from "../clusters/membership.ts";
import { clusterOf, type StoredCluster } from "../clusters/store/clusters.ts";
import { lockClusters } from "../clusters/store/locks.ts";
import { forecastStored } from "../forecast/store.ts";
import type { Services, Stoppable } from "../platform/feature.ts";
import { repeat } from "../platform/queue/repeat.ts";
import type { Queries } from "../platform/store/store.ts";
import { inForce } from "../thresholds/model.ts";
import { readIndexThresholds } from "../thresholds/store.ts";
import type { Limits, Policy, PolicyChoice, PolicyPlan } from "./model/settings.ts";
import { mayBeThisMachine } from "./operation/connections.ts";
import {
  isBackingOff,
  NO_DISK_GUARD,
  type PolicyCandidate,
  turnsLeft,
  whyRevoked,
  whySkipped,
  windowAround,
} from "./policy-rules.ts";
import { cancelOperations, queueOperation } from "./store/operations.ts";
import {
  isClusterBusy,
  readPolicyAttempts,
  readPolicyCandidates,
  readPolicyOperations,
  readSettingsChangedAt,
  readUnguardedAt,
  serversWithPolicy,
} from "./store/policies.ts";
import { readMaintenance, readPause } from "./store/settings.ts";

const POLL_MS = 3000;
/** Going through every index of a cluster is not worth repeating sooner. */
const IDLE_MS = 60_000;
const MOST_CHOICES = 200;
const UNGUARDED = `${NO_DISK_GUARD.summary} ${NO_DISK_GUARD.fix}`;

interface PolicyState {
  serverId: number;
  cluster: StoredCluster;
  policy: Policy;
  limits: Limits;
  enabled: boolean;
  window: ReturnType<typeof windowAround>;
  now: Date;
}

async function readPolicyState(db: Queries, serverId: number, now: Date): Promise<PolicyState | null> {
  const { policy, limits, enabled } = await readMaintenance(db, serverId);
  const cluster = policy && (await clusterOf(db, serverId));
  return policy && cluster
    ? { serverId, cluster, policy, limits, enabled, window: windowAround(policy.window, now), now }
    : null;
}

async function whyIdle(
  db: Queries,
  { serverId, cluster, policy, limits, enabled, window, now }: PolicyState,
): Promise<string | null> {
  if (!enabled && !policy.dryRun) return "Maintenance is not enabled for this server.";
  if ((await readPause(db)).paused) return "All maintenance is paused.";
  const writer = findWriter(cluster.members, cluster.systemIdentifier);
  if (writer?.serverId !== serverId)
    return "This server was not its cluster's primary when it was last contacted.";
  if (writer.paused) return "This server is paused.";
  if (now < window.opensAt) return "Its window is closed.";
  // One refusal in each window tells the user, and notices if the disk has come into sight.
  const unguardedAt = limits.maxIndexBytes === null && (await readUnguardedAt(db, serverId));
  if (unguardedAt && unguardedAt >= window.opensAt) return UNGUARDED;
  if (await isClusterBusy(db, serverId)) return "Another operation, or its clean-up, is not over yet.";
  const attempts = await readPolicyAttempts(db, cluster.id, policy.dryRun, window.opensAt);
  if (turnsLeft(policy, attempts) === 0)
    return `${policy.dryRun ? "The dry run" : "It"} has reached its maximum number of rebuilds for this window.`;
  return isBackingOff(attempts, await readSettingsChangedAt(db, serverId), now)
    ? "Its last rebuild did not succeed, so it waits a quarter of an hour."
    : null;
}

async function findSkipReason(
  db: Queries,
  candidate: PolicyCandidate,
  { policy, limits, window, now }: PolicyState,
): Promise<string | null> {
  const { indexId, rebuiltAt, unchangedAt } = candidate;
  const skipReason = whySkipped(candidate, policy, limits, window.opensAt, now);
  if (skipReason !== null || !rebuiltAt) return skipReason;
  const thresholds = inForce(await readIndexThresholds(db, indexId));
  const { rebuild } = await forecastStored(
    db,
    { id: indexId, unchangedAt: unchangedAt?.toISOString() ?? null },
    thresholds,
  );
  return rebuild.willLast === false ? rebuild.summary : null;
}

/** Lists what a live policy would do, also for a dry run: an index that it has reported is still to be rebuilt. */
async function listChoices(db: Queries, state: PolicyState, isUnguarded: boolean): Promise<PolicyChoice[]> {
  const { cluster, policy, window } = state;
  let turns = turnsLeft(policy, await readPolicyAttempts(db, cluster.id, false, window.opensAt));
  const choices: PolicyChoice[] = [];
  for (const candidate of await readPolicyCandidates(db, cluster.id, { ...policy, dryRun: false })) {
    const isFull = choices.length >= MOST_CHOICES;
    if (isFull && (turns === 0 || isUnguarded)) break;
    const skipReason =
      (await findSkipReason(db, candidate, state)) ?? (isUnguarded ? "The policy needs a size limit." : null);
    if (isFull && skipReason !== null) continue;
    const { indexId, database, schema, name, sizeBytes, gainBytes } = candidate;
    const isOverCap = skipReason === null && turns === 0;
    choices.push({ indexId, database, schema, name, sizeBytes, gainBytes, skipReason, isOverCap });
    if (skipReason === null && !isOverCap) turns -= 1;
  }
  return choices;
}

/** Known beforehand for another machine. On this one, only the checks of a rebuild can tell. */
async function isFreeDiskHidden(db: Queries, serverId: number): Promise<boolean> {
  const { login } = await readMaintenance(db, serverId);
  const own = (await clusterOf(db, serverId))?.members.find((member) => member.serverId === serverId);
  return (
    !mayBeThisMachine(login?.host ?? own?.address.host ?? "") ||
    (await readUnguardedAt(db, serverId)) !== null
  );
}

export async function planPolicy(db: Queries, serverId: number, now: Date): Promise<PolicyPlan> {
  const state = await readPolicyState(db, serverId, now);
  const needsSizeLimit = await isFreeDiskHidden(db, serverId);
  if (!state) return { idleReason: "This server has no policy.", needsSizeLimit, window: null, choices: [] };
  const { limits, window } = state;
  const isUnguarded = needsSizeLimit && limits.maxIndexBytes === null;
  return {
    idleReason: isUnguarded ? UNGUARDED : await whyIdle(db, state),
    needsSizeLimit,
    window: { opensAt: window.opensAt.toISOString(), closesAt: window.closesAt.toISOString() },
    choices: await listChoices(db, state, isUnguarded),
  };
}

/** Queues the best rebuild. False if there is none. */
async function queueNext({ store: { db } }: Services, state: PolicyState): Promise<boolean> {
  const { serverId, cluster, policy, window } = state;
  for (const candidate of await readPolicyCandidates(db, cluster.id, policy)) {
    if ((await findSkipReason(db, candidate, state)) !== null) continue;
    await db.$transaction(async (tx) => {
      // Meanwhile a user may have changed the policy, or another worker made the same choice.
      await lockClusters(tx, serverId);
      const current = await readPolicyState(tx, serverId, state.now);
      if (!current || !isDeepStrictEqual(current.policy, policy) || (await whyIdle(tx, current))) return;
      await queueOperation(tx, {
        ...{ kind: "rebuild", trigger: "policy", actor: "policy", serverId, indexId: candidate.indexId },
        ...{
          isDryRun: policy.dryRun,
          minGainPercent: policy.minGainPercent,
          stopAt: window.closesAt.toISOString(),
        },
      });
    });
    return true;
  }
  return false;
}

/** Cancels what a server's policy has started and no longer allows. */
export async function stopRevoked(tx: Queries, serverId: number, actor: string, now: Date): Promise<void> {
  const { policy, limits } = await readMaintenance(tx, serverId);
  for (const operation of await readPolicyOperations(tx, serverId)) {
    const cause = whyRevoked(operation, policy, limits, now);
    if (cause) await cancelOperations(tx, { id: operation.id }, actor, cause);
  }
}

/** `idle` remembers, by server, which policy last found nothing to do, and when. */
export async function applyPolicies(
  services: Services,
  now: Date,
  idle = new Map<number, { policy: string; atMs: number }>(),
): Promise<void> {
  const { db } = services.store;
  // Saving the settings does this at once. Here it catches other changes, such as a dismissal or a paused server.
  for (const { serverId } of await readPolicyOperations(db, null))
    await db.$transaction((tx) => stopRevoked(tx, serverId, "policy", now));
  for (const serverId of await serversWithPolicy(db)) {
    const state = await readPolicyState(db, serverId, now);
    if (!state || now < state.window.opensAt) continue;
    const policy = JSON.stringify(state.policy);
    const last = idle.get(serverId);
    const wasIdle = last?.policy === policy && Math.abs(now.getTime() - last.atMs) < IDLE_MS;
    if (wasIdle || (await whyIdle(db, state))) continue;
    if (!(await queueNext(services, state))) idle.set(serverId, { policy, atMs: now.getTime() });
  }
}

export function startPolicies(services: Services): Stoppable {
  const idle = new Map();
  return repeat("Applying the policies", POLL_MS, services.log, () =>
    applyPolicies(services, new Date(), idle),
  );
}
