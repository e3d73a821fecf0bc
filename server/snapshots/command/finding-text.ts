import type { Action } from "../../findings/model/finding.ts";
import { printable, printableSql } from "../../platform/terminal/terminal.ts";
import type { ScanFinding } from "./look-findings.ts";

export function findingLine(
  { severity, kind, isSuspected, schema, name, summary }: ScanFinding,
  place = "",
): string {
  return printable(
    `${severity.toUpperCase()} ${kind}${isSuspected ? " (suspected)" : ""} ${place}${schema}.${name}: ${summary}`,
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
  if (findings.length === 0) return "No findings.";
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
