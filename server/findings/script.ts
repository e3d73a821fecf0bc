import { formatCounted } from "../platform/format/quantities.ts";
import { groupBy } from "../platform/model/grouping.ts";
import { printable, printableSql } from "../platform/terminal/terminal.ts";
import { literal } from "./actions/sql-text.ts";
import { FINDING_KIND_LABELS, formatSubject, formatTriage } from "./format.ts";
import type { Action, Finding } from "./model.ts";
import { present } from "./rules/subject.ts";
import type { ScriptFinding } from "./store/findings.ts";

// Puts the statements of many findings in one script for psql. It reads the stored actions, which an older
// release may have written, so it tells statements apart by their SQL.

const LOCK_TIMEOUT = "5s";
/** These end a session or a transaction, drop a replication slot, or turn on what someone has turned off. */
const NEEDS_DECISION =
  /^(SELECT pg_(terminate_backend|drop_replication_slot)\(|ROLLBACK PREPARED |ALTER SYSTEM )|autovacuum_enabled = on\);$/;
/** These block the table for as long as an index is built. */
const BLOCKS_TABLE = /^REINDEX INDEX (?!CONCURRENTLY )| DEFERRABLE( INITIALLY DEFERRED)?;$/;
/** A transaction is only ever opened for a drop. */
const STARTS_DROP = /^(BEGIN;|DROP INDEX |ALTER TABLE .* DROP CONSTRAINT )/;
const TAKES_STRONG_LOCK =
  /^(DROP INDEX (?!CONCURRENTLY )|CREATE (UNIQUE )?INDEX (?!CONCURRENTLY )|ALTER (TABLE|INDEX) )/;

/** A line break in a name would end the comment, so it is escaped. */
function comment(text: string): string {
  return `-- ${printable(text)}`;
}

/**
 * A terminal can hand psql a whole paste as one line. Without the closing backslashes, a command would take the
 * next lines as its arguments, and run whatever a name there has in backquotes in the shell.
 */
function meta(command: string): string {
  return `\\${command} \\\\`;
}

/** A test that fails with an error counts as false. */
function onlyIf(conditions: string[], lines: string[], otherwise: string): string[] {
  return [
    meta("set leafwatch_ok false"),
    ...printableSql(`SELECT ${conditions.join("\n  AND ")}`),
    `  AS leafwatch_ok ${meta("gset")} ${meta("if :leafwatch_ok")}`,
    ...lines,
    `${meta("else")} ${otherwise} ${meta("endif")}`,
  ];
}

function commentedSql(sql: string): string[] {
  return printableSql(sql).map((line) => `--   ${line}`);
}

/** Once names and strings are on one line each, a semicolon at the end of a line can only end a statement. */
function splitStatements(sql: string): string[] {
  return printableSql(sql)
    .join("\n")
    .split(/(?<=;)\n/);
}

/** A concurrent build is left without the time-out, which would cancel it and leave an invalid index. */
function withLockTimeout(statement: string): string[] {
  return TAKES_STRONG_LOCK.test(statement)
    ? [`SET lock_timeout = '${LOCK_TIMEOUT}';`, statement, "RESET lock_timeout;"]
    : [statement];
}

/** The script may be run long after the snapshot. And when it is pasted, psql may carry on after an error. */
function withCheckedDrop(finding: Finding, { precondition }: Action, statements: string[]): string[] {
  const at = statements.findIndex((statement) => STARTS_DROP.test(statement));
  if (at < 0) return statements.flatMap(withLockTimeout);
  const skipped = literal(
    printable(`${formatSubject(finding)}: the finding is out of date, or an earlier statement failed.`),
  );
  return [
    ...statements.slice(0, at).flatMap(withLockTimeout),
    ...onlyIf(
      present(":'LAST_ERROR_SQLSTATE' = '00000'", precondition),
      statements.slice(at).flatMap(withLockTimeout),
      `SELECT ${skipped} AS "Skipped";`,
    ),
  ];
}

function whyCommentedOut(finding: ScriptFinding, { statement, precondition }: Action): string | null {
  if (finding.state === "waiting") return "the finding has not opened yet";
  if (finding.state === "dismissed") return "the finding is dismissed";
  if (finding.isDrop && !precondition)
    return "an older release wrote it (take a snapshot, and copy it again)";
  if (splitStatements(statement).some((one) => BLOCKS_TABLE.test(one)))
    return "it needs a maintenance window";
  return NEEDS_DECISION.test(statement) ? "it needs your decision" : null;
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
  const { purpose, statement, lock, undo, undoStatement } = action;
  const why = whyCommentedOut(finding, action);
  const statements = why ? [] : newStatements(action, written);
  if (!why && statements.length === 0) return [comment("Its statement is already given above.")];
  return [
    ...[purpose, `Lock: ${lock}`, `Undo: ${undo}`].map(comment),
    ...(undoStatement ? commentedSql(undoStatement) : []),
    ...(why ? [comment(`Commented out, because ${why}:`), ...commentedSql(statement)] : []),
    ...withCheckedDrop(finding, action, statements),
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
 * Drops come first, to free the space that rebuilds need. An unused index goes after its duplicates, whose drops
 * check that it is there. A rebuild reclaims most after VACUUM.
 */
function turnOf({ kind, isDrop, actions }: ScriptFinding): number {
  if (isDrop) return kind === "unused" ? 1 : 0;
  return actions.some(({ operation }) => operation === "vacuum") ? 2 : 3;
}

/** psql reads a name with `=` or a quote in it as more than a name. In a URI, any name is only a name. */
function connectTo(database: string): string {
  if (/^[a-z_][a-z0-9_]*$/.test(database)) return meta(`connect ${database}`);
  const encoded = Buffer.from(database).toString("hex").replace(/../g, "%$&");
  return meta(`connect -reuse-previous=on postgresql:///${encoded}`);
}

/** An interactive psql carries on after a failed \connect, so the statements depend on a check of where it is. */
function databaseLines(database: string, findings: ScriptFinding[]): string[] {
  const systemIdentifier = findings[0]?.systemIdentifier;
  const isRun = (finding: ScriptFinding): boolean =>
    finding.state !== "closed" && finding.actions.every((action) => !whyCommentedOut(finding, action));
  const dropped = new Set(findings.filter((one) => one.isDrop && isRun(one)).map(({ indexId }) => indexId));
  const written = new Set<string>();
  const isRightPlace = present(
    `current_database() = ${literal(database)} AND NOT pg_is_in_recovery()`,
    systemIdentifier &&
      `(SELECT system_identifier::text FROM pg_control_system()) = ${literal(systemIdentifier)}`,
  );
  const lines = findings
    .toSorted((a, b) => turnOf(a) - turnOf(b))
    .flatMap((finding) => ["", ...findingLines(finding, dropped, written)]);
  return [
    "",
    comment(`Database: ${database}`),
    connectTo(database),
    meta("encoding UTF8"),
    comment("Go on only if this is the right database, on the right server's primary."),
    ...onlyIf(
      isRightPlace,
      [...lines, ""],
      "DO $$ BEGIN RAISE 'These statements are for another server or database, or this is a standby.'; END $$;",
    ),
  ];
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
      isAlone
        ? "  psql -X -h HOST -U USER -d DATABASE -f FILE"
        : `  psql -X -h HOST -U USER -d DATABASE -f FILE -v server_${id}=on   # ${first?.serverName}`,
    ),
    "It skips a drop if the index, or the one to keep, has changed since the evidence was taken.",
  ];
  const lines = [
    ...header.map(comment),
    ...["set ON_ERROR_STOP on", "set AUTOCOMMIT on", "set LAST_ERROR_SQLSTATE 00000", "pset pager off"].map(
      meta,
    ),
    ...servers.flatMap(([id, own]) => serverLines(id, own, isAlone)),
  ];
  return `${lines.join("\n")}\n`;
}
