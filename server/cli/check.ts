import { formatCounted } from "../format/quantities.ts";
import { SEVERITIES, type Severity } from "../model/finding.ts";
import { describeError, Problem } from "../model/problem.ts";
import { DEFAULT_THRESHOLDS } from "../model/thresholds.ts";
import { findingLine } from "./finding-text.ts";
import { interruptSignal } from "./interrupt.ts";
import { type LookOptions, look } from "./look.ts";
import { judgeLook, type ScanFinding } from "./look-findings.ts";
import { print, printable } from "./terminal.ts";

/** In the order of their exit codes, as monitoring plug-ins have them. */
const STATUSES = ["ok", "warning", "critical", "unknown"] as const;
type Status = (typeof STATUSES)[number];
const MOST_LINES = 50;

export interface CheckOptions extends LookOptions {
  format: "text" | "json";
}

export interface Judgement {
  findings: (ScanFinding & { serverName?: string })[];
  /** What could not be judged, and why. */
  unknowns: string[];
}

async function judgeDatabase(connectionText: string, options: CheckOptions): Promise<Judgement> {
  const seen = await look(connectionText, options, interruptSignal());
  const worthwhileBytes = options.threshold?.bloatBytes ?? DEFAULT_THRESHOLDS.bloatBytes;
  const unknowns = seen.chosen.flatMap((candidate) => {
    const { quotedName, accessMethod, isValid, isPartitioned } = candidate.index;
    const { skip, figures } = seen.outcomeOf(candidate.index);
    if (isPartitioned) return [];
    if (skip?.kind === "error") return `${quotedName}: ${skip.reason}`;
    const mayHideBloat =
      accessMethod === "btree" &&
      isValid &&
      figures?.rebuiltBytes === null &&
      (figures.sizeBytes ?? 0) > worthwhileBytes;
    return mayHideBloat ? `${quotedName}: ${figures.caveat ?? "Its rebuilt size is unknown."}` : [];
  });
  return {
    findings: judgeLook(seen, options.threshold),
    unknowns: seen.failure ? [describeError(seen.failure)] : unknowns,
  };
}

async function judge(connectionText: string | undefined, options: CheckOptions): Promise<Judgement> {
  if (connectionText !== undefined) return judgeDatabase(connectionText, options);
  const { format: _, deadRows, ...given } = options;
  if (Object.keys(given).length > 0 || !deadRows) {
    throw new Problem("invalid", "Those options need a connection.", {
      fix: "The stored fleet has its own budgets and thresholds.",
    });
  }
  return (await import("./check-fleet.ts")).judgeFleet();
}

function toText(status: Status, counts: Record<Severity, number>, { findings, unknowns }: Judgement): string {
  const told = SEVERITIES.filter((severity) => counts[severity] > 0).map(
    (severity) => `${counts[severity]} ${severity}`,
  );
  const [firstUnknown] = unknowns;
  const summary = [
    findings.length > 0 && `${formatCounted(findings.length, "finding")} (${told.join(", ")})`,
    firstUnknown &&
      (unknowns.length === 1 ? printable(firstUnknown) : `${unknowns.length} things could not be judged`),
  ];
  const lines = [
    ...findings.map((finding) =>
      findingLine(finding, finding.serverName ? `${finding.serverName}/${finding.database}/` : ""),
    ),
    ...(unknowns.length > 1 ? unknowns.map((unknown) => `UNKNOWN ${printable(unknown)}`) : []),
  ];
  const shown =
    lines.length > MOST_LINES
      ? [...lines.slice(0, MOST_LINES), `and ${lines.length - MOST_LINES} more`]
      : lines;
  // A bar starts the performance data, wherever it stands.
  const [first, ...rest] = [
    `LEAFWATCH ${status.toUpperCase()}: ${summary.filter(Boolean).join("; ") || "no findings"}`,
    ...shown,
  ].map((line) => line.replaceAll("|", "\\u007c"));
  const data = [
    ...SEVERITIES.map((severity) => `${severity}=${counts[severity]}`),
    `unknown=${unknowns.length}`,
  ];
  return [`${first} | ${data.join(" ")}`, ...rest].join("\n");
}

/** Judges a database, or the stored fleet. Gives the exit code, and never throws: that would read as a warning. */
export async function check(connectionText: string | undefined, options: CheckOptions): Promise<number> {
  const judgement = await judge(connectionText, options).catch(
    (error: unknown): Judgement => ({ findings: [], unknowns: [describeError(error)] }),
  );
  const count = (severity: Severity): number =>
    judgement.findings.filter((finding) => finding.severity === severity).length;
  const counts = { critical: count("critical"), warning: count("warning"), info: count("info") };
  const status: Status =
    (["critical", "warning"] as const).find((severity) => counts[severity] > 0) ??
    (judgement.unknowns.length > 0 ? "unknown" : "ok");
  print(
    options.format === "json"
      ? JSON.stringify({ status, ...judgement }, null, 2)
      : toText(status, counts, judgement),
  );
  return STATUSES.indexOf(status);
}
