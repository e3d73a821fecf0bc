import { findWriter } from "../analysis/clusters.ts";
import {
  NO_DISK_GUARD,
  type PolicyCandidate,
  whySkipped,
  windowAround,
} from "../analysis/operations/policy.ts";
import type { Limits, Policy, PolicyChoice, PolicyPlan } from "../model/maintenance.ts";
import { inForce } from "../model/thresholds.ts";
import { mayBeThisMachine } from "../rebuild/free-disk.ts";
import { clusterOf, type StoredCluster } from "../store/clusters.ts";
import { readMaintenance, readPause } from "../store/maintenance.ts";
import { lockOperations, queueOperation } from "../store/operations.ts";
import {
  readPolicyCandidates,
  readPolicyTally,
  readUnguardedAt,
  serversWithPolicy,
} from "../store/policy-candidates.ts";
import type { Queries } from "../store/store.ts";
import { readIndexThresholds } from "../store/thresholds.ts";
import { forecastStored } from "./forecast.ts";
import { type Repeater, repeat } from "./repeat.ts";
import type { Services } from "./services.ts";

const POLL_MS = 3000;
/** A look at every index of a cluster is not worth repeating sooner. */
const RESTING_MS = 60_000;
/** What refused or stopped one rebuild, such as lag, would most likely do the same to the next. */
const SETBACK_MS = 15 * 60_000;
const MOST_CHOICES = 200;
const UNGUARDED = `${NO_DISK_GUARD.summary} ${NO_DISK_GUARD.fix}`;

interface Standing {
  serverId: number;
  cluster: StoredCluster;
  policy: Policy;
  limits: Limits;
  enabled: boolean;
  window: ReturnType<typeof windowAround>;
  now: Date;
}

async function readStanding(db: Queries, serverId: number, now: Date): Promise<Standing | null> {
  const { policy, limits, enabled } = await readMaintenance(db, serverId);
  const cluster = policy && (await clusterOf(db, serverId));
  return policy && cluster
    ? { serverId, cluster, policy, limits, enabled, window: windowAround(policy.window, now), now }
    : null;
}

async function whyIdle(
  db: Queries,
  { serverId, cluster, policy, limits, enabled, window, now }: Standing,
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
  const { isBusy, startedCount, setbackAt } = await readPolicyTally(
    db,
    serverId,
    policy.dryRun,
    window.opensAt,
  );
  if (isBusy) return "Another operation, or its clean-up, is not over yet.";
  if (startedCount >= policy.maxPerWindow) return "It has reached its cap for this window.";
  return setbackAt && now.getTime() - setbackAt.getTime() < SETBACK_MS
    ? "Its last rebuild did not succeed, so it waits a quarter of an hour."
    : null;
}

async function judge(
  db: Queries,
  candidate: PolicyCandidate,
  { policy, limits, window, now }: Standing,
): Promise<PolicyChoice> {
  const { indexId, database, schema, name, sizeBytes, gainBytes, rebuiltAt, unchangedAt } = candidate;
  let skipReason = whySkipped(candidate, policy, limits, window.opensAt, now);
  if (skipReason === null && rebuiltAt) {
    const thresholds = inForce(await readIndexThresholds(db, indexId));
    const { rebuild } = await forecastStored(
      db,
      { id: indexId, unchangedAt: unchangedAt?.toISOString() ?? null },
      thresholds,
    );
    if (rebuild.willLast === false) skipReason = rebuild.summary;
  }
  return { indexId, database, schema, name, sizeBytes, gainBytes, skipReason };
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
  const standing = await readStanding(db, serverId, now);
  const needsSizeLimit = await isFreeDiskHidden(db, serverId);
  if (!standing)
    return { idleReason: "This server has no policy.", needsSizeLimit, window: null, choices: [] };
  const { cluster, policy, limits, window } = standing;
  const isUnguarded = needsSizeLimit && limits.maxIndexBytes === null;
  const choices: PolicyChoice[] = [];
  for (const candidate of (await readPolicyCandidates(db, cluster.id, policy)).slice(0, MOST_CHOICES))
    choices.push(await judge(db, candidate, standing));
  if (isUnguarded) for (const choice of choices) choice.skipReason ??= "The policy needs a size limit.";
  return {
    idleReason: isUnguarded ? UNGUARDED : await whyIdle(db, standing),
    needsSizeLimit,
    window: { opensAt: window.opensAt.toISOString(), closesAt: window.closesAt.toISOString() },
    choices,
  };
}

/** Queues the best rebuild. False if there is none. */
async function queueNext({ store: { db } }: Services, standing: Standing): Promise<boolean> {
  const { serverId, cluster, policy, window } = standing;
  for (const candidate of await readPolicyCandidates(db, cluster.id, policy)) {
    if ((await judge(db, candidate, standing)).skipReason !== null) continue;
    await db.$transaction(async (tx) => {
      // Another worker may have made the same choice meanwhile.
      await lockOperations(tx);
      if ((await whyIdle(tx, standing)) !== null) return;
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

/** `resting` remembers, by server, which policy last found nothing to do, and until when. */
export async function applyPolicies(
  services: Services,
  now: Date,
  resting = new Map<number, { policy: string; untilMs: number }>(),
): Promise<void> {
  const { db } = services.store;
  for (const serverId of await serversWithPolicy(db)) {
    const standing = await readStanding(db, serverId, now);
    if (!standing || now < standing.window.opensAt) continue;
    const policy = JSON.stringify(standing.policy);
    const rest = resting.get(serverId);
    if ((rest?.policy === policy && now.getTime() < rest.untilMs) || (await whyIdle(db, standing))) continue;
    if (!(await queueNext(services, standing)))
      resting.set(serverId, { policy, untilMs: now.getTime() + RESTING_MS });
  }
}

export function startPolicies(services: Services): Repeater {
  const resting = new Map();
  return repeat("Applying the policies", POLL_MS, services.log, () =>
    applyPolicies(services, new Date(), resting),
  );
}
