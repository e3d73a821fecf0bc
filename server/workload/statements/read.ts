import { setImmediate as nextTurn } from "node:timers/promises";
import type { CatalogDatabase } from "../../catalog/model/listing.ts";
import { readDatabases } from "../../catalog/queries/databases.ts";
import type { Check } from "../../clusters/model.ts";
import type { Link } from "../../platform/connections/link.ts";
import { isStatementError, OWN_MARK, type Session } from "../../platform/connections/session.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { Problem } from "../../platform/model/problem.ts";
import { findStatementsView, readingFailed, type StatementsView } from "../../sources/statement-access.ts";
import { type Statement, sumCounters, type Workload } from "../model.ts";
import { safeText } from "../sql/safe-text.ts";
import { type Entry, entryKey, statementKey } from "./model.ts";
import { MOST_TEXT_CHARACTERS, readCounters, readRawTexts } from "./queries.ts";

/** The parser holds the event loop, and a worker has heartbeats to send. */
const TEXTS_PER_TURN = 20;
const COMMENTS = /\/\*.*?\*\/|--[^\n]*/gs;
const QUERY_START = /^[\s(]*(select|insert|update|delete|merge|with|values|table)\b/i;
/** On 14 and 15 we plan with PREPARE, whose text ends before the mark. */
const OWN_PREPARE = /\bPREPARE\s+"?leafwatch/;

/** Null for a query whose text cannot be kept. Undefined for what is no part of the workload. */
async function textToKeep(rawText: string): Promise<string | null | undefined> {
  if (rawText.includes(OWN_MARK) || OWN_PREPARE.test(rawText)) return undefined;
  const safe = rawText.length > MOST_TEXT_CHARACTERS ? null : await safeText(rawText);
  if (safe?.refusal === null) return safe.text;
  // Not even the id of a utility statement is kept: it can be a hash of its text, with the password.
  return safe?.refusal !== "utility" && QUERY_START.test(rawText.slice(0, 2000).replace(COMMENTS, " "))
    ? null
    : undefined;
}

export interface Texts {
  /** By `entryKey`. */
  kept: Map<string, string | null>;
  /** Utility statements, and our own. An entry that is in neither has been evicted meanwhile. */
  ignored: string[];
}

/** No raw text leaves this function. */
export async function readTexts(session: Session, view: StatementsView, entries: Entry[]): Promise<Texts> {
  const rawTexts = await readRawTexts(session, view, entries);
  const texts: Texts = { kept: new Map(), ignored: [] };
  for (const [at, key] of entries.map(entryKey).entries()) {
    if (at % TEXTS_PER_TURN === 0) await nextTurn();
    const rawText = rawTexts.get(key);
    if (rawText === undefined) continue;
    const text = rawText === null ? undefined : await textToKeep(rawText);
    if (text === undefined) texts.ignored.push(key);
    else texts.kept.set(key, text);
  }
  return texts;
}

export type NodeStatement = Statement & { databaseOid: number };

/** Sums each statement's entries. The most time comes first. */
export function toStatements(entries: Entry[], texts: Texts["kept"]): NodeStatement[] {
  const byTime = (a: { totalMs: number }, b: { totalMs: number }): number => b.totalMs - a.totalMs;
  return [...groupBy(entries.toSorted(byTime), statementKey).values()]
    .map((same) => {
      const { databaseOid, queryId } = same[0] as Entry;
      return {
        ...{ databaseOid, queryId, ...sumCounters(same) },
        text: same.map((entry) => texts.get(entryKey(entry))).find(Boolean) ?? null,
        roles: [...new Set(same.map(({ role }) => role))],
      };
    })
    .sort(byTime);
}

export function accessProblem({ summary, fix, commands }: Check): Problem {
  return new Problem("unavailable", summary, {
    fix: [fix, ...commands.map(({ text }) => text)].join(" ").trim() || undefined,
  });
}

export interface NodeWorkload extends Workload {
  /** A warning if the reading is incomplete, as when this role sees only its own statements. */
  check: Check;
}

/**
 * One database's statements, as one node has counted them since its last reset. It throws a `Problem` that says what
 * is missing. The view may be in another database, and the link is left in the one that was asked about.
 */
export async function readWorkload(link: Link, database: CatalogDatabase): Promise<NodeWorkload> {
  try {
    await link.use({ name: "", isEntry: true });
    const { view, check } = await findStatementsView(link, await readDatabases(link));
    if (!view) throw accessProblem(check);
    const { entries, atMs, resetAtMs } = await readCounters(link, view, [database.oid]);
    const { kept } = await readTexts(link, view, entries);
    const since = resetAtMs === null ? null : new Date(resetAtMs).toISOString();
    return {
      window: { basis: "cumulative", since, until: new Date(atMs).toISOString() },
      statements: toStatements(
        entries.filter((entry) => kept.has(entryKey(entry))),
        kept,
      ),
      check,
    };
  } catch (error) {
    throw isStatementError(error) ? accessProblem(readingFailed(error)) : error;
  } finally {
    await link.use(database);
  }
}
