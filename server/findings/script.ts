import { formatCounted } from "../platform/format/quantities.ts";
import { groupBy } from "../platform/model/grouping.ts";
import { FINDING_KIND_LABELS, formatSubject, formatTriage, isOtherChoice } from "./format.ts";
import type { Action } from "./model.ts";
import {
  comment,
  commentedOut,
  inDatabase,
  lockAndUndo,
  meta,
  PSQL_COMMAND,
  splitStatements,
  toScript,
  withCheckedDrop,
} from "./psql.ts";
import type { ScriptFinding } from "./store/findings.ts";

// Puts the statements of many findings in one script for psql.

function whyCommentedOut(finding: ScriptFinding, action: Action): string | null {
  if (finding.state === "waiting") return "the finding has not opened yet";
  if (finding.state === "dismissed") return "the finding is dismissed";
  if (action.language === "shell") return "it is a command for the shell";
  if (action.blocksWrites) return "it needs a maintenance window";
  if (action.needsDecision) return "it needs your decision";
  return isOtherChoice(action, finding.actions) ? "it is an alternative to a statement above" : null;
}

/** Leaves out what `written` has already. An ANALYZE must run again after CREATE STATISTICS. */
function newStatements({ statement }: Action, written: Set<string>): string[] {
  if (written.has(statement)) return [];
  const needsAnalyze = statement.startsWith("CREATE STATISTICS ");
  const isNeededOnce = (one: string): boolean =>
    /^(REINDEX|VACUUM) /.test(one) || (one.startsWith("ANALYZE ") && !needsAnalyze);
  const statements = splitStatements(statement).filter((one) => !(isNeededOnce(one) && written.has(one)));
  for (const one of [statement, ...statements.filter(isNeededOnce)]) written.add(one);
  return statements;
}

function actionLines(finding: ScriptFinding, action: Action, written: Set<string>): string[] {
  const { purpose, statement, language } = action;
  const why = whyCommentedOut(finding, action);
  const statements = why ? [] : newStatements(action, written);
  if (!why && statements.length === 0) return [comment("Its statement is already given above.")];
  return [
    comment(purpose),
    ...lockAndUndo(action),
    ...(why ? [comment(`Commented out, because ${why}:`), ...commentedOut(statement, language)] : []),
    ...withCheckedDrop(
      statements,
      action.precondition,
      `${formatSubject(finding)}: the finding is out of date`,
    ),
  ];
}

function findingLines(finding: ScriptFinding, dropped: Set<number | null>, written: Set<string>): string[] {
  const { kind, state, summary, actions, cautions, isDrop, isSuspected } = finding;
  const title = `${FINDING_KIND_LABELS[kind]}${isSuspected ? " (suspected)" : ""}: ${formatSubject(finding)}.`;
  if (state === "closed") return [comment(`${title} Left out, because the finding has closed.`)];
  if (!isDrop && (dropped.has(finding.indexId) || dropped.has(finding.parentId)))
    return [comment(`${title} Left out, because this script drops the index.`)];
  return [
    comment(`${title} ${summary}`),
    comment(`Evidence from ${finding.observedAt.slice(0, 16).replace("T", " ")} UTC.`),
    ...(state === "open" ? [] : [comment(`This finding is ${formatTriage(finding)}.`)]),
    ...cautions.map((caution) => comment(`Caution: ${caution}`)),
    ...(actions.length === 0 ? [comment("This finding has no statement.")] : []),
    ...actions.flatMap((action) => actionLines(finding, action, written)),
  ];
}

/**
 * Corruption comes first. Then come drops, to free the space that rebuilds need. An unused index goes after its duplicates, whose drops
 * check that it is there. A rebuild reclaims most after VACUUM.
 */
function turnOf({ kind, isDrop, actions }: ScriptFinding): number {
  if (kind === "corrupt") return -1;
  if (isDrop) return kind === "unused" ? 1 : 0;
  return actions.some(({ effect }) => effect === "vacuum") ? 2 : 3;
}

function databaseLines(database: string, findings: ScriptFinding[]): string[] {
  const isRun = (finding: ScriptFinding): boolean =>
    finding.state !== "closed" && finding.actions.every((action) => !whyCommentedOut(finding, action));
  const dropped = new Set(findings.filter((one) => one.isDrop && isRun(one)).map(({ indexId }) => indexId));
  const written = new Set<string>();
  const lines = findings
    .toSorted((a, b) => turnOf(a) - turnOf(b))
    .flatMap((finding) => ["", ...findingLines(finding, dropped, written)]);
  return inDatabase(database, findings[0]?.systemIdentifier ?? null, lines);
}

/** Copies of a server share its system identifier, so of several servers the user must choose one by a variable. */
function serverLines(serverId: number, findings: ScriptFinding[], isAlone: boolean): string[] {
  const databases = [...groupBy(findings, ({ database }) => database)].flatMap(([database, own]) =>
    databaseLines(database, own),
  );
  const title = comment(`Server: ${findings[0]?.serverName}`);
  if (isAlone) return ["", title, ...databases];
  const variable = `server_${serverId}`;
  return [
    "",
    title,
    [`if :{?${variable}}`, "else", `set ${variable} off`, "endif"].map(meta).join(" "),
    meta(`if :${variable}`),
    ...databases,
    meta("else"),
    meta(`echo Skipped server ${serverId}. To run its part, give psql -v ${variable}=on.`),
    meta("endif"),
  ];
}

/** `findings` come worst first. */
export function writeScript(findings: ScriptFinding[]): string {
  const servers = [...groupBy(findings, ({ serverId }) => serverId)];
  const isAlone = servers.length === 1;
  const header = [
    `Leafwatch: the statements of ${formatCounted(findings.length, "finding")}. Read them before you run them.`,
    `Save this as a file, and run it with psql on ${isAlone ? "the" : "each server's"} primary. It stops at the first error.`,
    ...servers.map(([id, [first]]) =>
      isAlone ? PSQL_COMMAND : `${PSQL_COMMAND} -v server_${id}=on   # ${first?.serverName}`,
    ),
    "It skips a drop if the index, or the one to keep, has changed since the evidence was taken.",
  ];
  return toScript(
    header,
    servers.flatMap(([id, own]) => serverLines(id, own, isAlone)),
  );
}
