import { formatSubject, isOtherChoice } from "../../findings/format.ts";
import { type Action, SHOWN_OF_COLLATION_CHANGE } from "../../findings/model.ts";
import { formatCounted, formatNames } from "../../platform/format/quantities.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { printable, printableCommand } from "../../platform/terminal/terminal.ts";
import type { ScanFinding } from "./scan-findings.ts";

export type PlacedFinding = ScanFinding & { serverName?: string };

/** With a server's name, the subject is given as a path from there. */
export function findingLine(finding: PlacedFinding): string {
  const { severity, kind, isSuspected, serverName, database, subjectKind, summary } = finding;
  const parents = serverName ? [serverName, ...(subjectKind === "database" ? [] : [database])] : [];
  const path = [...parents, formatSubject(finding)].join("/");
  return printable(
    `${severity.toUpperCase()} ${kind}${isSuspected ? " (suspected)" : ""} ${path}: ${summary}`,
  );
}

function actionLines(action: Action, _: number, actions: Action[]): string[] {
  const { purpose, statement, language, lock, undo, undoStatement } = action;
  const indented = (text: string | null): string[] =>
    text === null ? [] : printableCommand({ language, text }).map((line) => `    ${line}`);
  return [
    `${isOtherChoice(action, actions) ? "Or" : "Fix"}: ${purpose}`,
    ...indented(statement),
    `  Lock: ${lock}`,
    `  Undo: ${undo}`,
    ...indented(undoStatement),
  ];
}

const MOST_IN_FULL = 10;
const MOST_FOLDED_NAMES = 20;

/** A changed collation is one event, however many indexes it touches. The first few of each database stand for it. */
export function foldCollationChanges<One extends PlacedFinding>(
  findings: One[],
): { shown: One[]; folded: string[] } {
  const changes = findings.filter(({ kind }) => kind === "collation-changed");
  const rests = [...groupBy(changes, ({ serverName, database }) => `${serverName}/${database}`).values()]
    .map((own) => own.slice(SHOWN_OF_COLLATION_CHANGE))
    .filter(({ length }) => length > 0);
  const hidden = new Set(rests.flat());
  const folded = rests.map((rest) => {
    const [{ severity, serverName, database }] = rest as [One];
    const count = formatCounted(rest.length, "more index", "more indexes");
    const names = formatNames(rest.map(formatSubject), MOST_FOLDED_NAMES);
    return printable(
      `${severity.toUpperCase()} collation-changed ${count} in ${serverName ? `${serverName}/` : ""}${database}: ${names}.`,
    );
  });
  return { shown: findings.filter((finding) => !hidden.has(finding)), folded };
}

/** In a long list, findings that are only info get a line each. */
export function formatFindings(all: ScanFinding[], showsAll: boolean): string {
  const { shown: findings, folded } = showsAll ? { shown: all, folded: [] } : foldCollationChanges(all);
  const isBrief = ({ severity }: ScanFinding): boolean =>
    severity === "info" && !showsAll && findings.length > MOST_IN_FULL;
  const briefLines = findings.filter(isBrief).map(findingLine);
  const blocks = findings
    .filter((finding) => !isBrief(finding))
    .map((finding) => {
      const { cause, evidence, actions, cautions } = finding;
      const details = [
        `Cause: ${cause}`,
        "Evidence:",
        ...evidence.map(({ label, value }) => `  ${label}: ${value}`),
        ...actions.flatMap(actionLines),
        ...cautions.map((caution) => `Note: ${caution}`),
      ];
      return [findingLine(finding), ...details.map((line) => `  ${printable(line)}`)].join("\n");
    });
  blocks.push(...folded.map((line) => `${line}\nFor the steps of these, add --index NAME or --format json.`));
  if (briefLines.length > 0)
    blocks.push([...briefLines, "For the causes and fixes of these, add --all or --index NAME."].join("\n"));
  return blocks.join("\n\n");
}
