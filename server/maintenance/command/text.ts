import {
  formatBytes,
  formatCount,
  formatCounted,
  formatDuration,
  formatPercent,
  formatShare,
  UNKNOWN,
  withMargin,
} from "../../platform/format/quantities.ts";
import { printable, printableFix, printableSql } from "../../platform/terminal/terminal.ts";
import { resultOf } from "../checks/cost.ts";
import {
  describeDurationSource,
  describeSession,
  OPERATION_KIND_LABELS,
  OPERATION_STATUS_LABELS,
  trialTotals,
  wantsTrial,
} from "../format.ts";
import type {
  CleanUp,
  OperationEnding,
  OperationPreview,
  OperationProgress,
  Reading,
  Step,
} from "../model/operation.ts";

const MOST_STATEMENTS = 5;
const CHECK_WORDS = { ok: "ok", warning: "warning", failed: "FAILED" };

type Row = [label: string, value: string] | false;

function block(rows: Row[]): string {
  const shown = rows.filter((row) => row !== false);
  const width = Math.max(...shown.map(([label]) => label.length));
  return shown.map(([label, value]) => `  ${label.padEnd(width)}  ${printable(value)}`).join("\n");
}

function describeBloat({ gainBytes, gainMarginBytes, sizeBytes }: OperationPreview): string {
  if (gainBytes === null || sizeBytes === null) return UNKNOWN;
  if (gainBytes < 0) return `none: a rebuild would grow the index by ${formatBytes(-gainBytes)}`;
  return `${withMargin(gainBytes, gainMarginBytes, formatBytes)}, ${formatShare(gainBytes, sizeBytes)} of its ${formatBytes(sizeBytes)}`;
}

export function formatPreview(preview: OperationPreview): string {
  const { kind, quotedName, database, steps, leftOutCount, expectedMs, checks } = preview;
  const isRebuild = kind === "rebuild";
  const statements = steps
    .slice(0, MOST_STATEMENTS)
    .map(({ statement }): Row => ["Statement", printableSql(statement).join(" ")]);
  const duration = `${expectedMs === null ? "unknown:" : `about ${formatDuration(expectedMs)},`} ${describeDurationSource(preview)}`;
  const figures = block([
    isRebuild && ["Bloat", describeBloat(preview)],
    (isRebuild || kind === "trial-build") && ["Extra disk", formatBytes(preview.extraDiskBytes)],
    isRebuild && ["WAL", formatBytes(preview.walBytes)],
    kind === "vacuum" &&
      steps.length === 1 && ["Dead entries", formatPercent(steps[0]?.before.deadEntryPercent ?? null)],
    kind === "clean-pending-list" &&
      steps.length === 1 && ["Pending list", formatBytes(steps[0]?.before.pendingBytes ?? null)],
    kind === "summarize" &&
      steps.length === 1 && ["Unsummarized", formatBytes(steps[0]?.before.unsummarizedBytes ?? null)],
    ["Duration", duration],
    wantsTrial(preview) && ["", "leafwatch trial-build predicts the size and the duration from a sample"],
    isRebuild &&
      !preview.isRepair && ["Bloat returns", "unknown: only the dashboard has the history to predict when"],
    ["Lock", preview.lock],
    ...statements,
    steps.length > MOST_STATEMENTS && [
      "",
      `and ${formatCount(steps.length - MOST_STATEMENTS)} more, one after another`,
    ],
    leftOutCount > 0 && [
      "Left out",
      `${formatCounted(leftOutCount, "index", "indexes")} with too little bloat`,
    ],
  ]);
  const verdicts = block(
    checks.map(({ status, summary, fix }) => [
      CHECK_WORDS[status],
      `${summary} ${printableFix(fix ?? "")}`.trim(),
    ]),
  );
  return `${printable(`${OPERATION_KIND_LABELS[kind]}: ${quotedName} in ${database}`)}\n${figures}\n\nChecks\n${verdicts}\n`;
}

export function formatProgress(
  { phase, fraction, waitingFor }: OperationProgress,
  withFraction: boolean,
): string {
  const share = withFraction && fraction !== null ? `, ${formatPercent(100 * fraction, 0)}` : "";
  const others = waitingFor.map((other) =>
    describeSession(withFraction ? other : { ...other, transactionMs: null }),
  );
  return `${phase}${share}${others.length > 0 ? `: waiting for ${others.join(" and ")}` : ""}`;
}

function changesOf({ before, after }: Step): Row[] {
  const change = (
    label: string,
    of: (reading: Reading) => number | null | undefined,
    format: (value: number) => string,
  ): Row => {
    const [was, is] = [of(before), after && of(after)];
    return typeof was === "number" && typeof is === "number" && [label, `${format(was)} -> ${format(is)}`];
  };
  const tenths = (value: number): string => value.toFixed(1);
  return [
    change("Size", ({ sizeBytes }) => sizeBytes, formatBytes),
    change("Leaf density", ({ leafDensityPercent }) => leafDensityPercent, formatPercent),
    change("Dead entries", ({ deadEntryPercent }) => deadEntryPercent, formatPercent),
    change("Pending list", ({ pendingBytes }) => pendingBytes, formatBytes),
    change("Unsummarized", ({ unsummarizedBytes }) => unsummarizedBytes, formatBytes),
    change("Leaf pages per 1,000 entries", ({ probe }) => probe?.leavesPerThousand, tenths),
    change("Jumps per 1,000 entries", ({ probe }) => probe?.jumpsPerThousand, tenths),
  ];
}

function formatTrial(preview: OperationPreview): string | null {
  const trial = trialTotals(preview.steps);
  if (!trial) return null;
  const { rebuiltBytes, rebuiltMarginBytes: gainMarginBytes, expectedMs, sampledRows, tableRows } = trial;
  const gainBytes = preview.sizeBytes === null ? null : preview.sizeBytes - rebuiltBytes;
  return block([
    ["Size after rebuild", withMargin(rebuiltBytes, gainMarginBytes, formatBytes)],
    ["Bloat", describeBloat({ ...preview, gainBytes, gainMarginBytes })],
    ["A rebuild takes", `about ${formatDuration(expectedMs)}`],
    ["Sample", `${formatCount(sampledRows)} of about ${formatCounted(tableRows, "row")}`],
  ]);
}

export function formatOutcome({ status, reason }: OperationEnding, preview: OperationPreview | null): string {
  const verdict = printableFix(`${OPERATION_STATUS_LABELS[status]}. ${reason ?? ""}`.trim());
  const trial = preview && formatTrial(preview);
  if (trial) return `${verdict}\n${trial}`;
  const steps = preview?.steps ?? [];
  const done = steps.filter(({ after }) => after !== null);
  if (done.length === 0) return verdict;
  const { predictedBytes, reclaimedBytes } = resultOf(preview);
  const rows = block([
    steps.length > 1 && ["Partitions", `${formatCount(done.length)} of ${formatCount(steps.length)}`],
    preview?.kind === "rebuild" && [
      "Reclaimed",
      `${formatBytes(reclaimedBytes)} (predicted: ${formatBytes(predictedBytes)})`,
    ],
    ["Took", formatDuration(done.reduce((sum, { durationMs }) => sum + (durationMs ?? 0), 0))],
    ...(steps.length === 1 ? done.flatMap(changesOf) : []),
  ]);
  return `${verdict}\n${rows}`;
}

export function formatCleanUp({ status, summary, statement }: CleanUp): string {
  const lines = {
    done: [summary],
    unsure: [summary, ...(statement ? printableSql(statement) : [])],
    pending: [
      `Clean-up pending. ${summary}`,
      "Finish it later with: leafwatch rebuild CONNECTION --clean-up",
    ],
  };
  return lines[status].map(printable).join("\n");
}
