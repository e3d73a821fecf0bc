import { findRemains } from "../analysis/operations/leftovers.ts";
import { givesWay } from "../analysis/operations/session-checks.ts";
import { describeSession } from "../format/operations.ts";
import { DEFAULT_LIMITS, type Limits } from "../model/maintenance.ts";
import type { CleanUp, OperationPreview } from "../model/operation.ts";
import { describeError, Problem } from "../model/problem.ts";
import type { Intent, TableIndex } from "../model/situation.ts";
import { endBackend } from "../target/activity.ts";
import { readSizes, readTableIndexes } from "../target/maintained-indexes.ts";
import { readBystanders } from "../target/other-sessions.ts";
import { sizeOnly } from "./measure.ts";
import type { CleanUpSink, Logins } from "./plan.ts";
import { openSite, type Site } from "./site.ts";
import { runWatched } from "./watch.ts";

/** While a drop waits it keeps VACUUM and DDL off the table, so it gives up soon and is tried again later. */
const WAIT_SECONDS = 3;
const TIME_LIMIT_SECONDS = 600;

export interface Cleaned extends CleanUp {
  /** The new index's size, if the rebuild got as far as its swap. */
  swapped: { sizeBytes: number | null } | null;
}

function dropStatement({ quotedName }: TableIndex): string {
  return `DROP INDEX CONCURRENTLY ${quotedName};`;
}

/** A drop waits for every transaction that has touched the table. Where one is plainly in the way, none is tried. */
async function findObstacle({ watcher, session }: Site, { tableOid }: Intent): Promise<string | null> {
  const obstacle = (await readBystanders(watcher, [tableOid], session.backend.pid)).find((other) =>
    other.conflictingLock
      ? !givesWay(other)
      : other.locksTable && (other.transactionMs ?? 0) > 1000 * WAIT_SECONDS,
  );
  return obstacle ? `It waits for ${describeSession(obstacle)}.` : null;
}

async function drop(
  site: Site,
  intent: Intent,
  leftover: TableIndex,
  limits: Limits,
  sink: CleanUpSink,
): Promise<CleanUp> {
  const { quotedName } = leftover;
  const statement = dropStatement(leftover);
  const pending = (why: string): CleanUp => ({
    status: "pending",
    summary: `${quotedName} is still there. ${why}`,
    statement,
  });
  const obstacle = await findObstacle(site, intent);
  if (obstacle) return pending(obstacle);
  const deed = { action: "clean-up", subject: quotedName, statement };
  await sink.did({ ...deed, outcome: "started", detail: null });
  const { ending } = await runWatched(site, {
    ...{ statement, tableOid: intent.tableOid, leftMs: null, observed: async () => undefined },
    limits: {
      ...{
        ...DEFAULT_LIMITS,
        maxLagBytes: null,
        maxLagSeconds: null,
        maxBlockingSeconds: limits.maxBlockingSeconds,
      },
      ...{ maxWaitSeconds: WAIT_SECONDS, timeLimitSeconds: TIME_LIMIT_SECONDS },
    },
  });
  await sink.did({ ...deed, outcome: ending ? "pending" : "succeeded", detail: ending?.reason ?? null });
  return ending
    ? pending(ending.reason ?? "")
    : { status: "done", summary: `The leftover ${quotedName} was dropped.`, statement };
}

async function cleanAt(site: Site, intent: Intent, limits: Limits, sink: CleanUpSink): Promise<Cleaned> {
  const { session, node } = site;
  // OIDs mean nothing on another cluster.
  if (intent.systemIdentifier !== null && node.systemIdentifier !== intent.systemIdentifier)
    throw new Problem("conflict", "The address now leads to another cluster.");
  if (session.login.isStandby || !session.isDirect)
    throw new Problem("conflict", "It needs a direct connection to the primary.");
  if (await endBackend(session, intent.backend)) {
    const statement = `SELECT pg_terminate_backend(${intent.backend.pid});`;
    await sink.did({
      action: "end-backend",
      subject: intent.quotedName,
      statement,
      outcome: "succeeded",
      detail: null,
    });
  }
  const nothingLeft: CleanUp = { status: "done", summary: "Nothing was left behind.", statement: null };
  if (intent.kind !== "rebuild") return { ...nothingLeft, swapped: null };

  const { copy, isSwapped, ours, doubtful } = findRemains(
    intent,
    await readTableIndexes(session, intent.tableOid),
  );
  if (copy && intent.copyOid === null) await sink.intended({ ...intent, copyOid: copy.oid });
  const swapped =
    copy && isSwapped ? { sizeBytes: (await readSizes(session, [copy.oid])).get(copy.oid) ?? null } : null;
  if (ours) return { ...(await drop(site, intent, ours, limits, sink)), swapped };
  if (doubtful.length === 0) return { ...nothingLeft, swapped };
  const names = doubtful.map(({ quotedName }) => quotedName).join(" and ");
  return {
    status: "unsure",
    summary: `Leafwatch cannot tell whether ${names} is its own leftover or another's, and leaves it to you.`,
    statement: doubtful.map(dropStatement).join("\n"),
    swapped,
  };
}

/** One try: it ends the old backend, and drops our leftover and no other. Safe to repeat, from any process. */
export async function cleanUp(
  logins: Logins,
  intent: Intent,
  limits: Limits,
  sink: CleanUpSink,
): Promise<Cleaned> {
  try {
    // A failover may have brought another entry database, so this goes by the real name.
    const site = await openSite(logins, { ...intent.database, isEntry: false, refusal: null });
    return await cleanAt(site, intent, limits, sink).finally(site.close);
  } catch (error) {
    return notYetKnown(intent, error);
  }
}

export function notYetKnown({ quotedName }: Intent, error: unknown): Cleaned {
  const summary = `Leafwatch could not look for leftovers of ${quotedName}. ${describeError(error)}`;
  return { status: "pending", summary, statement: null, swapped: null };
}

/** A step that was interrupted after its swap has taken effect all the same. */
export function settleStep(
  preview: OperationPreview | null,
  { quotedName }: Intent,
  { swapped }: Cleaned,
): void {
  const step = preview?.steps.find((one) => one.quotedName === quotedName);
  if (step?.status === "running") step.status = "interrupted";
  if (step && swapped) step.after ??= sizeOnly(swapped.sizeBytes);
}
