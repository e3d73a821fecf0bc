import { readDatabaseName } from "../../catalog/queries/databases.ts";
import type { NodeFacts } from "../../clusters/model.ts";
import { readNodeFacts } from "../../clusters/queries/node.ts";
import { withLink } from "../../platform/connections/link.ts";
import { errorCode, isProblem, Problem } from "../../platform/model/problem.ts";
import { givesWay } from "../checks/session-checks.ts";
import { describeSession } from "../format.ts";
import type { CleanUp } from "../model/operation.ts";
import type { Intent, TableIndex } from "../model/server-state.ts";
import { DEFAULT_LIMITS } from "../model/settings.ts";
import { endBackend } from "../queries/activity.ts";
import { readSizes, readTableIndexes } from "../queries/indexes.ts";
import { readConcurrentSessions } from "../queries/other-sessions.ts";
import { type OperationConnections, openConnections } from "./connections.ts";
import { findLeftovers, findUnfinishedBuild, type Leftovers } from "./leftovers.ts";
import type { Cleaned, CleanUpTerms, Logins, OperationSink } from "./plan.ts";
import { runWatched } from "./watch.ts";

/** While a drop waits it keeps VACUUM off the table, so the first try gives up soon. */
export const FIRST_WAIT_SECONDS = 3;
/** Later ones wait longer, or transactions that overlap would keep the leftover there for ever. */
const LONGEST_WAIT_SECONDS = 60;
const TIME_LIMIT_SECONDS = 600;
const NO_SUCH_DATABASE = "3D000";

function dropStatement({ quotedName }: TableIndex): string {
  return `DROP INDEX CONCURRENTLY ${quotedName};`;
}

/** A drop waits for every transaction that has touched the table. Where one is plainly in the way, none is tried. */
async function findObstacle(
  { watcher, session }: OperationConnections,
  { tableOid }: Intent,
  waitSeconds: number,
): Promise<string | null> {
  const obstacle = (await readConcurrentSessions(watcher, [tableOid], session.backend.pid)).find((other) =>
    other.conflictingLock
      ? !givesWay(other)
      : other.locksTable && (other.transactionMs ?? 0) > 1000 * waitSeconds,
  );
  return obstacle ? `It waits for ${describeSession(obstacle)}.` : null;
}

async function drop(
  connections: OperationConnections,
  intent: Intent,
  leftover: TableIndex,
  { limits, waitSeconds, signal }: CleanUpTerms,
  sink: OperationSink,
): Promise<CleanUp> {
  const { quotedName } = leftover;
  const statement = dropStatement(leftover);
  const pending = (why: string): CleanUp => ({
    status: "pending",
    summary: `${quotedName} is still there. ${why}`,
    statement,
  });
  const maxWaitSeconds = Math.min(Math.max(waitSeconds, FIRST_WAIT_SECONDS), LONGEST_WAIT_SECONDS);
  const obstacle = await findObstacle(connections, intent, maxWaitSeconds);
  if (obstacle) return pending(obstacle);
  // The drop goes by name. After a long freeze, that name could be another rebuild's copy.
  await connections.session.endIfFrozen();
  const entry = { action: "clean-up", subject: quotedName, statement } as const;
  await sink.audit({ ...entry, outcome: "started", detail: null });
  const { ending } = await runWatched(
    connections,
    {
      ...{ statement, tableOid: intent.tableOid, leftMs: null, observed: async () => undefined },
      limits: {
        ...DEFAULT_LIMITS,
        maxLagBytes: null,
        maxLagSeconds: null,
        maxBlockingSeconds: limits.maxBlockingSeconds,
        maxWaitSeconds,
        timeLimitSeconds: TIME_LIMIT_SECONDS,
      },
    },
    signal,
  );
  await sink.audit({ ...entry, outcome: ending ? "pending" : "succeeded", detail: ending?.reason ?? null });
  return ending
    ? pending(ending.reason ?? "")
    : { status: "done", summary: `The leftover ${quotedName} was dropped.`, statement };
}

/** On another cluster, the intent's OIDs would name other objects. */
function isAnotherCluster(node: NodeFacts, { systemIdentifier }: Intent): boolean {
  return ![null, systemIdentifier].includes(node.systemIdentifier) && systemIdentifier !== null;
}

function onAnotherCluster({ quotedName }: Intent): Cleaned {
  const summary = `This address now belongs to a different cluster. If the earlier one still exists, look there for an invalid copy of ${quotedName}.`;
  return { status: "unsure", summary, statement: null, swapped: null };
}

async function lookForLeftovers(
  { session, watcher }: OperationConnections,
  intent: Intent,
): Promise<Leftovers> {
  const indexes = await readTableIndexes(session, intent.tableOid);
  if (intent.kind === "rebuild") return findLeftovers(intent, indexes, Date.now());
  // Our backend is gone, so whoever holds the table now may be building an index of that name.
  const others = await readConcurrentSessions(watcher, [intent.tableOid], session.backend.pid);
  const isContested = others.some(({ conflictingLock, autovacuum }) => conflictingLock && !autovacuum);
  const waitedForTable = intent.waitedForTable || isContested;
  return findUnfinishedBuild({ ...intent, waitedForTable }, indexes, Date.now());
}

async function cleanAt(
  connections: OperationConnections,
  intent: Intent,
  terms: CleanUpTerms,
  sink: OperationSink,
): Promise<Cleaned> {
  const { session, node } = connections;
  if (isAnotherCluster(node, intent)) return onAnotherCluster(intent);
  if (node.systemIdentifier === null && intent.systemIdentifier !== null)
    throw new Problem("conflict", "The server's system identifier can no longer be read.");
  if (session.login.isStandby || !session.isDirect)
    throw new Problem("conflict", "It needs a direct connection to the primary.");
  if (await endBackend(session, intent.backend)) {
    const statement = `SELECT pg_terminate_backend(${intent.backend.pid});`;
    await sink.audit({
      action: "end-backend",
      subject: intent.quotedName,
      statement,
      outcome: "succeeded",
      detail: null,
    });
  }
  const nothingLeft: CleanUp = { status: "done", summary: "Nothing was left behind.", statement: null };
  if (intent.kind !== "rebuild" && intent.kind !== "build") return { ...nothingLeft, swapped: null };

  const { copy, isSwapped, ours, doubtful } = await lookForLeftovers(connections, intent);
  if (copy && intent.copyOid === null) await sink.intended({ ...intent, copyOid: copy.oid });
  const swapped =
    copy && isSwapped ? { sizeBytes: (await readSizes(session, [copy.oid])).get(copy.oid) ?? null } : null;
  if (ours) return { ...(await drop(connections, intent, ours, terms, sink)), swapped };
  if (doubtful.length === 0) return { ...nothingLeft, swapped };
  const names = doubtful.map(({ quotedName }) => quotedName).join(" and ");
  return {
    status: "unsure",
    summary: `Leafwatch cannot tell whether ${names} was left by its own ${intent.kind} or by someone else's, so it has dropped nothing.`,
    statement: doubtful.map(dropStatement).join("\n"),
    swapped,
  };
}

/** Null if that name now leads nowhere, or to another database. */
async function connectToDatabase(
  logins: Logins,
  { oid, name }: Intent["database"],
): Promise<OperationConnections | null> {
  // A failover may have brought another entry database, so this goes by the real name.
  const connections = await openConnections(logins, { oid, name, isEntry: false, refusal: null }).catch(
    (error: unknown) => {
      if (errorCode(isProblem(error) ? error.cause : error) === NO_SUCH_DATABASE) return null;
      throw error;
    },
  );
  if (!connections || connections.session.login.databaseOid === oid) return connections;
  await connections.close();
  return null;
}

/** One try: it ends the old backend, and drops our leftover and no other. Safe to repeat, from any process. */
export async function tryCleanUp(intent: Intent, terms: CleanUpTerms, sink: OperationSink): Promise<Cleaned> {
  const { logins } = terms;
  let connections = await connectToDatabase(logins, intent.database);
  if (!connections) {
    const { oid } = intent.database;
    const { node, name } = await withLink(logins.monitor, new AbortController().signal, async (link) => ({
      node: await readNodeFacts(link),
      name: await readDatabaseName(link, oid),
    }));
    if (isAnotherCluster(node, intent)) return onAnotherCluster(intent);
    if (name === null)
      return { status: "done", summary: "Its database has been dropped.", statement: null, swapped: null };
    connections = await connectToDatabase(logins, { oid, name });
  }
  if (!connections) throw new Problem("conflict", "The maintenance login does not reach its database.");
  return cleanAt(connections, intent, terms, sink).finally(connections.close);
}
