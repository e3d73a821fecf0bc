import {
  type IntegrityCheck,
  isFullCheck,
  NO_INTEGRITY_STATUS,
  statusAfter,
} from "../../catalog/model/integrity.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import { fromJson, toIso, toNullableJson } from "../../platform/store/columns.ts";
import type { IntegrityState } from "../../platform/store/generated/client.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { CheckProgress } from "../check-index.ts";
import type { NodeIntegrity, PastCheck } from "../model.ts";

// Each index's checks on each node: what they add up to, and the last few.

const CHECKS_KEPT = 5;
/** Longer than the gap between weekly runs. After that, the pieces are too old to make one check with new ones. */
const PROGRESS_KEEPS_MS = 8 * DAY_MS;

export interface StateKey {
  indexId: number;
  serverId: number;
}

type IsCurrent = (fileNode: number | bigint | null, at: Date | string | null) => boolean;

/** Tells whether something is of the index's present file, with no break in history since. */
async function currencyOf(db: Queries, id: number): Promise<IsCurrent> {
  const index = await db.index.findUnique({ where: { id }, select: { fileNode: true, brokenAt: true } });
  return (fileNode, at) =>
    at !== null &&
    Number(fileNode) === Number(index?.fileNode) &&
    new Date(at) > (index?.brokenAt ?? new Date(0));
}

function currentProgress(
  state: IntegrityState | null | undefined,
  isCurrent: IsCurrent,
): CheckProgress | null {
  const progress = fromJson<CheckProgress | null>(state?.progress ?? null);
  const isFresh = progress && Date.now() - Date.parse(progress.savedAt) < PROGRESS_KEEPS_MS;
  return isFresh && isCurrent(progress.fileNode, progress.startedAt) ? progress : null;
}

export async function readProgress(db: Queries, key: StateKey): Promise<CheckProgress | null> {
  const state = await db.integrityState.findUnique({ where: { indexId_serverId: key } });
  return state?.progress ? currentProgress(state, await currencyOf(db, key.indexId)) : null;
}

export async function saveProgress(
  tx: Queries,
  key: StateKey,
  progress: CheckProgress | null,
): Promise<void> {
  const data = { progress: toNullableJson(progress) };
  await tx.integrityState.upsert({
    where: { indexId_serverId: key },
    create: { ...key, ...data },
    update: data,
  });
}

/** A check that is saved again, having gone on after its first fault, replaces itself. */
async function addToHistory(
  tx: Queries,
  { indexId, serverId }: StateKey,
  check: IntegrityCheck,
): Promise<void> {
  await tx.$executeRaw`
    WITH trimmed AS (
      DELETE FROM integrity_checks WHERE (index_id, server_id) = (${indexId}, ${serverId}) AND started_at IN (
        SELECT started_at FROM integrity_checks WHERE (index_id, server_id) = (${indexId}, ${serverId})
          AND started_at <> ${check.startedAt}::timestamptz ORDER BY checked_at DESC OFFSET ${CHECKS_KEPT - 1})
    )
    INSERT INTO integrity_checks (index_id, server_id, started_at, checked_at, report)
    VALUES (${indexId}, ${serverId}, ${check.startedAt}::timestamptz, ${check.checkedAt}::timestamptz, ${JSON.stringify(check)}::json)
    ON CONFLICT (index_id, server_id, started_at) DO UPDATE SET checked_at = excluded.checked_at, report = excluded.report`;
}

/** `endsFullCheck`: no full check is due or under way any more. */
export async function saveCheck(
  tx: Queries,
  key: StateKey,
  check: IntegrityCheck,
  endsFullCheck: boolean,
): Promise<void> {
  const where = { indexId_serverId: key };
  const stored = await tx.integrityState.findUnique({ where });
  const isKept = stored && (await currencyOf(tx, key.indexId))(stored.fileNode, stored.checkedAt);
  const kept = isKept && Number(stored.fileNode) === check.fileNode ? stored : null;
  const { corruption, passedAt, fullPassAt, uncheckedReason } = statusAfter(
    {
      ...NO_INTEGRITY_STATUS,
      corruption: fromJson(kept?.corruption ?? null),
      passedAt: toIso(kept?.passedAt ?? null),
      fullPassAt: toIso(kept?.fullPassAt ?? null),
    },
    check,
  );
  const lastPass =
    check.result === "passed" ? check : fromJson<IntegrityCheck | null>(kept?.lastPass ?? null);
  const data = {
    ...{ fileNode: check.fileNode, checkedAt: check.checkedAt, passedAt, fullPassAt, uncheckedReason },
    corruption: toNullableJson(corruption),
    lastPass: toNullableJson(lastPass),
    isPassFull: lastPass !== null && isFullCheck(lastPass),
    passMethods: lastPass?.methods.map(({ method }) => method) ?? [],
    ...(check.result === "corrupt" && { progress: toNullableJson(null) }),
    ...(endsFullCheck && { isDue: false, progress: toNullableJson(null) }),
  };
  await tx.integrityState.upsert({
    where,
    create: { ...key, ...data },
    update: data,
    select: { isDue: true },
  });
  await addToHistory(tx, key, check);
}

export async function readIndexChecks(
  db: Queries,
  indexId: number,
  members: { serverId: number; name: string }[],
): Promise<{ nodes: NodeIntegrity[]; history: PastCheck[] }> {
  const isCurrent = await currencyOf(db, indexId);
  const states = await db.integrityState.findMany({ where: { indexId } });
  const rows = await db.pastIntegrityCheck.findMany({ where: { indexId }, orderBy: { checkedAt: "desc" } });
  const history = rows.map(({ report }): PastCheck => {
    const check = fromJson<IntegrityCheck>(report);
    return { ...check, isCurrent: isCurrent(check.fileNode, check.checkedAt) };
  });
  const nodes = members.map(({ serverId, name }): NodeIntegrity => {
    const state = states.find((one) => one.serverId === serverId);
    const kept = state && isCurrent(state.fileNode, state.checkedAt) ? state : null;
    const lastPass = fromJson<IntegrityCheck | null>(kept?.lastPass ?? null);
    const corruption = fromJson<IntegrityCheck | null>(kept?.corruption ?? null);
    const newest = kept && rows.find((row) => row.serverId === serverId);
    return {
      ...{ serverId, serverName: name, lastPass, corruption, isDue: state?.isDue ?? false },
      latest: newest ? fromJson(newest.report) : (corruption ?? lastPass),
      fullCheckFraction: currentProgress(state, isCurrent)?.fraction ?? null,
    };
  });
  return { nodes, history };
}
