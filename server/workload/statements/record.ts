import { readDatabases } from "../../catalog/queries/databases.ts";
import type { Check } from "../../clusters/model.ts";
import type { Link } from "../../platform/connections/link.ts";
import { isStatementError } from "../../platform/connections/session.ts";
import { defineEvent } from "../../platform/feature.ts";
import { isProblem } from "../../platform/model/problem.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { RunTask } from "../../runs/execute-run.ts";
import { confirmClaim } from "../../runs/store/claims.ts";
import { findStatementsView, readingFailed } from "../../sources/statement-access.ts";
import { type NodeState, readNodeState, saveProblem, saveReading } from "../store/readings.ts";
import { diffReadings } from "./diff.ts";
import { type Entry, entryKey, type Reading, statementKey } from "./model.ts";
import { readCounters } from "./queries.ts";
import { readTexts, type Texts, toStatements } from "./read.ts";

/** A reading of this server's statements has been stored, in this transaction. */
export const statementsRecorded = defineEvent<[tx: Queries, serverId: number]>();

/** The rest wait for the next reading. */
const MOST_NEW_TEXTS = 10_000;

/** By server: the entries that are no part of the workload. They are not stored, so a new process reads them once. */
const ignoredEntries = new WeakMap<object, Map<number, Set<string>>>();

type NodeReading = { reading: Reading; texts: Texts["kept"] };

async function readNode(
  link: Link,
  { previous, databaseIds, storedKeys }: NodeState,
  ignored: Set<string>,
): Promise<{ read: NodeReading | null; check: Check }> {
  await link.use({ name: "", isEntry: true });
  const { view, check } = await findStatementsView(link, await readDatabases(link), ({ oid }) =>
    databaseIds.has(oid),
  );
  if (!view) return { read: null, check };
  const whole = await readCounters(link, view, [...databaseIds.keys()]);
  const earlier = new Map(previous?.entries.map((entry) => [entryKey(entry), entry]));
  function isKnown(entry: Entry): boolean {
    const before = earlier.get(entryKey(entry));
    // An entry that was made again may have another text, as after a table or a column was renamed.
    if (!before || before.sinceMs !== entry.sinceMs || previous?.resetAtMs !== whole.resetAtMs) return false;
    return (
      entry.calls === before.calls || (entry.calls > before.calls && storedKeys.has(statementKey(entry)))
    );
  }
  const present = new Set(whole.entries.map(entryKey));
  for (const key of ignored) if (!present.has(key)) ignored.delete(key);
  const unknown = whole.entries.filter((entry) => !isKnown(entry) && !ignored.has(entryKey(entry)));
  const texts = await readTexts(
    link,
    view,
    unknown.sort((a, b) => b.totalMs - a.totalMs).slice(0, MOST_NEW_TEXTS),
  );
  for (const key of texts.ignored) ignored.add(key);
  const entries = whole.entries.filter(
    (entry) => earlier.has(entryKey(entry)) || texts.kept.has(entryKey(entry)),
  );
  const hasBacklog = unknown.length > MOST_NEW_TEXTS;
  return { read: { reading: { ...whole, entries, hasBacklog }, texts: texts.kept }, check };
}

/**
 * Adds what a node has counted since its last reading to its cluster's history. Answers with what kept it from being
 * read, which is stored too and fails no snapshot. The link is left in any database.
 */
export async function recordStatements({ services, claim }: RunTask, link: Link): Promise<Check | null> {
  const { db } = services.store;
  const { serverId } = claim;
  const state = await readNodeState(db, serverId);
  if (!state) return null;
  const byServer = ignoredEntries.get(services.store) ?? new Map<number, Set<string>>();
  const ignored = byServer.get(serverId) ?? new Set();
  ignoredEntries.set(services.store, byServer.set(serverId, ignored));
  const { read, check } = await readNode(link, state, ignored).catch((error: unknown) => {
    if (!isStatementError(error) && !isProblem(error)) throw error;
    return { read: null, check: readingFailed(error) };
  });
  await db.$transaction(async (tx) => {
    await confirmClaim(tx, claim);
    await saveProblem(tx, serverId, check.status === "ok" ? null : check);
    if (!read) return;
    const { counted, baseline } = diffReadings(state.previous, read.reading);
    await saveReading(tx, state, read.reading, {
      counted: toStatements(counted, read.texts),
      baseline: toStatements(baseline, read.texts),
      lifetime: toStatements(read.reading.entries, read.texts),
    });
    await statementsRecorded.emit(services, tx, serverId);
  });
  return read ? null : check;
}
