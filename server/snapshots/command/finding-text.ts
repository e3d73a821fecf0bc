import { formatSubject } from "../../findings/format.ts";
import type { Action } from "../../findings/model.ts";
import { printable, printableSql } from "../../platform/terminal/terminal.ts";
import type { ScanFinding } from "./look-findings.ts";

/** With a server's name, the subject is given as a path from there. */
export function findingLine(finding: ScanFinding & { serverName?: string }): string {
  const { severity, kind, isSuspected, serverName, database, subjectKind, summary } = finding;
  const parents = serverName ? [serverName, ...(subjectKind === "database" ? [] : [database])] : [];
  const path = [...parents, formatSubject(finding)].join("/");
  return printable(
    `${severity.toUpperCase()} ${kind}${isSuspected ? " (suspected)" : ""} ${path}: ${summary}`,
  );
}

function actionLines({ purpose, statement, lock, undo, undoStatement }: Action): string[] {
  const indented = (text: string | null): string[] =>
    text === null ? [] : printableSql(text).map((line) => `    ${line}`);
  return [
    `Fix: ${purpose}`,
    ...indented(statement),
    `  Lock: ${lock}`,
    `  Undo: ${undo}`,
    ...indented(undoStatement),
  ];
}

export function formatFindings(findings: ScanFinding[]): string {
  const blocks = findings.map((finding) => {
    const { cause, evidence, actions, cautions } = finding;
    const details = [
      `Cause: ${cause}`,
      `Evidence: ${evidence.map(({ label, value }) => `${label}: ${value}`).join("; ")}`,
      ...actions.flatMap(actionLines),
      ...cautions.map((caution) => `Note: ${caution}`),
    ];
    return [findingLine(finding), ...details.map((line) => `  ${printable(line)}`)].join("\n");
  });
  return blocks.join("\n\n");
}
