import { formatGap } from "../../findings/format.ts";
import { blindSpots, countBySeverity, VERDICT_STATUSES, type Verdict } from "../../findings/model.ts";
import { listFindings } from "../../findings/store/findings.ts";
import { fleetVerdict } from "../../fleet/model/server-state.ts";
import { allServers } from "../../fleet/store/servers.ts";
import type { Features } from "../../platform/feature.ts";
import { formatCounted } from "../../platform/format/quantities.ts";
import { EVERYTHING } from "../../platform/model/paging.ts";
import { describeError, Problem } from "../../platform/model/problem.ts";
import { interruptSignal } from "../../platform/terminal/interrupt.ts";
import { print, printable, withProgress } from "../../platform/terminal/terminal.ts";
import { withStore } from "../../platform/terminal/with-store.ts";
import { findingLine, foldCollationChanges, type PlacedFinding } from "./findings-text.ts";
import { type MeasureOptions, measureOnce } from "./measure-once.ts";
import { judgeDatabase } from "./scan-findings.ts";

const MOST_LINES = 50;

export interface CheckOptions extends MeasureOptions {
  format: "text" | "json";
}

/** These names are public. */
interface CheckReport extends Pick<Verdict, "status" | "notChecked"> {
  findings: PlacedFinding[];
  waiting: PlacedFinding[];
  /** The blind spots, in words. */
  unknowns: string[];
}

function toReport(
  { status, notChecked }: Verdict,
  findings: PlacedFinding[],
  waiting: PlacedFinding[],
): CheckReport {
  return { status, findings, unknowns: blindSpots(notChecked).map(formatGap), waiting, notChecked };
}

async function checkDatabase(connectionText: string, options: CheckOptions): Promise<CheckReport> {
  const { findings, verdict } = judgeDatabase(
    await measureOnce(connectionText, options, interruptSignal()),
    options.threshold,
  );
  return toReport(verdict, findings, []);
}

/** From the store alone. */
async function checkFleet(
  features: Features,
  { format: _, deadRows, ...given }: CheckOptions,
): Promise<CheckReport> {
  if (Object.keys(given).length > 0 || !deadRows) {
    throw new Problem("invalid", "Those options need a connection.", {
      fix: "Registered servers use their stored budgets and thresholds.",
    });
  }
  return withStore(features, async ({ store: { db } }) => {
    const servers = await withProgress("Reading the verdicts", allServers(db));
    if (servers.length === 0)
      throw new Problem("not-found", "No server is registered.", { fix: "Add one, or give a connection." });
    const open = await listFindings(db, { ...EVERYTHING, state: "open" });
    const waiting = await listFindings(db, { ...EVERYTHING, state: "waiting" });
    return toReport(fleetVerdict(servers), open.items, waiting.items);
  });
}

function firstFew(lines: string[]): string[] {
  return lines.length > MOST_LINES
    ? [...lines.slice(0, MOST_LINES), `and ${lines.length - MOST_LINES} more`]
    : lines;
}

function toText({ status, findings, unknowns, waiting, notChecked }: CheckReport): string {
  const counts = Object.entries(countBySeverity(findings));
  const told = counts.flatMap(([severity, count]) => (count > 0 ? `${count} ${severity}` : []));
  const summary = [
    findings.length > 0 && `${formatCounted(findings.length, "finding")} (${told.join(", ")})`,
    unknowns.length > 1 ? `${unknowns.length} things could not be checked` : unknowns[0],
    waiting.length > 0 && `${formatCounted(waiting.length, "finding")} waiting to open`,
  ];
  const { shown, folded } = foldCollationChanges(findings);
  // A bar starts the performance data, wherever it stands.
  const [first, ...rest] = [
    `LEAFWATCH ${status.toUpperCase()}: ${summary.filter(Boolean).join("; ") || "no findings"}`,
    ...firstFew(shown.map(findingLine)),
    ...firstFew(folded),
    ...firstFew(unknowns.length > 1 ? unknowns.map((unknown) => `UNKNOWN ${unknown}`) : []),
    ...firstFew(waiting.map((finding) => `WAITING ${findingLine(finding)}`)),
    ...firstFew(notChecked.flatMap((gap) => (gap.isBlindSpot ? [] : `NOT CHECKED ${formatGap(gap)}`))),
  ].map((line) => printable(line).replaceAll("|", "\\u007c"));
  const data = [...counts.map(([severity, count]) => `${severity}=${count}`), `unknown=${unknowns.length}`];
  return [`${first} | ${data.join(" ")}`, ...rest].join("\n");
}

/** Judges a database, or the stored fleet. Gives the exit code, and never throws: that would read as a warning. */
export async function check(
  features: Features,
  connectionText: string | undefined,
  options: CheckOptions,
): Promise<number> {
  const report = await (connectionText === undefined
    ? checkFleet(features, options)
    : checkDatabase(connectionText, options)
  ).catch(
    (error: unknown): CheckReport => ({
      status: "unknown",
      findings: [],
      unknowns: [describeError(error)],
      waiting: [],
      notChecked: [],
    }),
  );
  print(options.format === "json" ? JSON.stringify(report, null, 2) : toText(report));
  return VERDICT_STATUSES.indexOf(report.status);
}
