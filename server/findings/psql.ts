import { printable, printableSql } from "../platform/terminal/terminal.ts";
import { literal } from "./actions/sql-text.ts";
import type { Action } from "./model.ts";
import { present } from "./rules/subject.ts";

// Writes scripts for psql, for findings and for a plan. They must be safe in a file, in a pipe and pasted.

const LOCK_TIMEOUT = "5s";
/** An action can hold several statements, and its traits do not say which of them take a brief strong lock. */
const TAKES_STRONG_LOCK =
  /^(DROP INDEX (?!CONCURRENTLY )|CREATE (UNIQUE )?INDEX (?!CONCURRENTLY )|ALTER (TABLE|INDEX) )/;

/** A line break in a name would end the comment, so it is escaped. */
export function comment(text: string): string {
  return `-- ${printable(text)}`;
}

/**
 * A terminal can hand psql a whole paste as one line. Without the closing backslashes, a command would take the
 * next lines as its arguments, and run whatever a name there has in backquotes in the shell.
 */
export function meta(command: string): string {
  return `\\${command} \\\\`;
}

/** A test that is null, or fails with an error, counts as false. */
function onlyIf(conditions: string[], lines: string[], otherwise: string): string[] {
  return [
    meta("set leafwatch_ok false"),
    ...printableSql(`SELECT (${conditions.join("\n  AND ")}`),
    `  ) IS TRUE AS leafwatch_ok ${meta("gset")} ${meta("if :leafwatch_ok")}`,
    ...lines,
    `${meta("else")} ${otherwise} ${meta("endif")}`,
  ];
}

/** The script may be run long after the snapshot. And when it is pasted, psql may carry on after an error. */
export function unlessOutOfDate(precondition: string | undefined, lines: string[], why: string): string[] {
  return onlyIf(
    present(":'LAST_ERROR_SQLSTATE' = '00000'", precondition),
    lines,
    `SELECT ${literal(printable(`${why}, or an earlier statement failed.`))} AS "Skipped";`,
  );
}

/** `message` must hold no name, since it goes between dollar quotes. */
export function stopUnless(condition: string, lines: string[], message: string): string[] {
  return onlyIf([condition], lines, `DO $$ BEGIN RAISE ${literal(message)}; END $$;`);
}

export function stopIf(condition: string, message: string): string[] {
  return stopUnless(`NOT (${condition})`, [], message);
}

export function commentedOut(statement: string, language: Action["language"] = "sql"): string[] {
  const lines = language === "sql" ? printableSql(statement) : [printable(statement)];
  return lines.map((line) => `--   ${line}`);
}

export function lockAndUndo(action: Pick<Action, "lock" | "undo" | "undoStatement">): string[] {
  const { lock, undo, undoStatement } = action;
  return [
    comment(`Lock: ${lock}`),
    comment(`Undo: ${undo}`),
    ...(undoStatement ? commentedOut(undoStatement) : []),
  ];
}

/** Once names and strings are on one line each, a semicolon at the end of a line can only end a statement. */
export function splitStatements(sql: string): string[] {
  return printableSql(sql)
    .join("\n")
    .split(/(?<=;)\n/);
}

/** A concurrent build is left without the time-out, which would cancel it and leave an invalid index. */
export function withLockTimeouts(statements: string[], blocksWrites: boolean): string[] {
  return statements.flatMap((statement) =>
    blocksWrites || TAKES_STRONG_LOCK.test(statement)
      ? [`SET lock_timeout = '${LOCK_TIMEOUT}';`, statement, "RESET lock_timeout;"]
      : [statement],
  );
}

/** A transaction is only ever opened for a drop. */
const STARTS_DROP = /^(BEGIN;|DROP INDEX |ALTER TABLE .* DROP CONSTRAINT )/;

/** What prepares a drop can fail or take long, so the check comes after it. */
export function withCheckedDrop(
  statements: string[],
  precondition: string | undefined,
  why: string,
): string[] {
  const at = statements.findIndex((statement) => STARTS_DROP.test(statement));
  if (at < 0) return withLockTimeouts(statements, false);
  return [
    ...withLockTimeouts(statements.slice(0, at), false),
    ...unlessOutOfDate(precondition, withLockTimeouts(statements.slice(at), false), why),
  ];
}

/** psql reads a name with `=` or a quote in it as more than a name. In a URI, any name is only a name. */
function connectTo(database: string): string {
  if (/^[a-z_][a-z0-9_]*$/.test(database)) return meta(`connect ${database}`);
  const encoded = Buffer.from(database).toString("hex").replace(/../g, "%$&");
  return meta(`connect -reuse-previous=on postgresql:///${encoded}`);
}

/** An interactive psql carries on after a failed \connect, so the lines depend on a check of where it is. */
export function inDatabase(database: string, systemIdentifier: string | null, lines: string[]): string[] {
  const isRightPlace = present(
    `current_database() = ${literal(database)} AND NOT pg_is_in_recovery()`,
    systemIdentifier &&
      `(SELECT system_identifier::text FROM pg_control_system()) = ${literal(systemIdentifier)}`,
  );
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

/** A role or a database may have these set. Only PostgreSQL 17 and later know the second. */
export const NO_TIMEOUTS: string[] = [
  comment("A time-out would cancel a build midway, and leave an invalid index."),
  "SELECT count(set_config(name, '0', false)) AS leafwatch_settings FROM pg_settings",
  `  WHERE name IN ('statement_timeout', 'transaction_timeout') ${meta("gset")}`,
];

export const PSQL_COMMAND = "  psql -X -h HOST -U USER -d DATABASE -f FILE";

export function toScript(header: string[], body: string[]): string {
  const settings = [
    "set ON_ERROR_STOP on",
    "set AUTOCOMMIT on",
    "set LAST_ERROR_SQLSTATE 00000",
    "pset pager off",
  ];
  return `${[...header.map(comment), ...settings.map(meta), ...body].join("\n")}\n`;
}
