import { formatChangeOfSize, type RebuildEffect, rebuildEffect } from "@/server/catalog/format.ts";
import type { OperationKind } from "@/server/findings/model.ts";
import { trialTotals } from "@/server/maintenance/format.ts";
import type {
  Guard,
  Operation,
  OperationPreview,
  OperationSummary,
  Step,
} from "@/server/maintenance/model/operation.ts";
import { formatBytes, formatCounted, formatPercent } from "@/server/platform/format/quantities.ts";

/** A kind as the object of "preview" or "start". */
export const KIND_OBJECTS: Record<OperationKind, string> = {
  rebuild: "the rebuild",
  vacuum: "the VACUUM",
  "clean-pending-list": "cleaning the list",
  "trial-build": "the trial build",
  summarize: "summarizing",
  build: "the build",
};

const GUARD_CAUSES: Record<Guard, string> = {
  lag: "a standby fell too far behind",
  blocking: "it was blocking another session",
  xmin: "it had held back the xmin horizon too long",
  waiting: "it had waited too long",
  window: "it reached its stop time",
  time: "it reached its time limit",
  watcher: "Leafwatch could no longer monitor it",
  check: "a check failed between two steps",
  pause: "maintenance was paused",
};

/** Null unless every part is known. */
export function totalOf(steps: Step[], read: (step: Step) => number | null): number | null {
  const parts = steps.map(read);
  if (parts.length === 0 || parts.includes(null)) return null;
  return parts.reduce<number>((sum, part) => sum + (part ?? 0), 0);
}

/** Of a build: the size that was predicted, or with `after` the size that it came to. */
export function builtBytes(steps: Step[], side: "before" | "after"): number | null {
  const built = steps.filter(({ purpose }) => !purpose);
  return totalOf(built, ({ before, after }) =>
    side === "before" ? before.rebuiltBytes : (after?.sizeBytes ?? null),
  );
}

export function previewEffect(preview: OperationPreview): RebuildEffect | null {
  const { sizeBytes, gainBytes, gainMarginBytes } = preview;
  if (sizeBytes === null || gainBytes === null) return null;
  return rebuildEffect({
    sizeBytes,
    rebuiltBytes: sizeBytes - gainBytes,
    rebuiltMarginBytes: gainMarginBytes,
  });
}

function describeRebuild(effect: RebuildEffect | null): string {
  if (!effect) return "The bloat of this index is unknown";
  if (effect.kind === "shrinks") return `A rebuild would reclaim ${formatChangeOfSize(effect)}`;
  if (effect.kind === "grows") return `A rebuild would grow the index by ${formatChangeOfSize(effect)}`;
  return effect.kind === "unclear"
    ? "Any bloat is within the margin of error"
    : "A rebuild would reclaim nothing";
}

function describeBenefit(preview: OperationPreview): string {
  const { kind, steps } = preview;
  if (preview.isRepair) return "A rebuild would replace the index with a new one, built from its table";
  if (kind === "build") {
    const bytes = builtBytes(steps, "before");
    return bytes === null
      ? "The build would attach the indexes that the partitions already have"
      : `The build would add an index of about ${formatBytes(bytes)}, while reads and writes continue`;
  }
  if (kind === "rebuild") return describeRebuild(previewEffect(preview));
  if (kind === "trial-build")
    return "A trial build on a sample of the table would predict the size and the duration of a rebuild";
  if (kind === "summarize") {
    const bytes = totalOf(steps, ({ before }) => before.unsummarizedBytes ?? null);
    if (bytes === 0) return "At most the last range of the table lacks a summary";
    return `Summarizing would read the ${bytes === null ? "part" : formatBytes(bytes)} of the table without a summary`;
  }
  if (kind === "clean-pending-list") {
    const bytes = totalOf(steps, ({ before }) => before.pendingBytes);
    return `Cleaning would move ${bytes === null ? "the" : `${formatBytes(bytes)} of`} pending entries into the index`;
  }
  const percent = steps.length === 1 ? (steps[0]?.before.deadEntryPercent ?? null) : null;
  return `VACUUM would remove the entries of dead tuples${percent === null ? "" : `, ${formatPercent(percent)} of this index's entries`}`;
}

export function describePreview(preview: OperationPreview): string {
  const count = (status: string): number => preview.checks.filter((check) => check.status === status).length;
  const readiness = preview.canStart
    ? `It can start${count("warning") > 0 ? `, with ${formatCounted(count("warning"), "warning")}` : ""}.`
    : `It cannot start${count("failed") > 0 ? `: ${formatCounted(count("failed"), "check")} failed` : ""}.`;
  return preview.steps.length === 0 ? readiness : `${describeBenefit(preview)}. ${readiness}`;
}

/** "12.0 MB", or "grew 8 kB". */
export function formatReclaimed(bytes: number | null): string {
  return bytes !== null && bytes < 0 ? `grew ${formatBytes(-bytes)}` : formatBytes(bytes);
}

export function formatPredicted(bytes: number | null): string {
  return bytes !== null && bytes < 0 ? `growth of ${formatBytes(-bytes)}` : formatBytes(bytes);
}

export function describeReclaimed({ reclaimedBytes, predictedBytes }: OperationSummary): string | null {
  if (reclaimedBytes === null) return null;
  const effect =
    reclaimedBytes < 0
      ? `grew the index by ${formatBytes(-reclaimedBytes)}`
      : `reclaimed ${formatBytes(reclaimedBytes)}`;
  return predictedBytes === null ? effect : `${effect}, against ${formatPredicted(predictedBytes)} predicted`;
}

export function trialEffect({ steps, sizeBytes }: OperationPreview): RebuildEffect | null {
  const trial = trialTotals(steps);
  return trial && rebuildEffect({ ...trial, sizeBytes });
}

function describeSuccess(operation: Operation): string {
  const steps = operation.preview?.steps ?? [];
  if (operation.preview?.isRepair)
    return "The index was rebuilt from its table. A new check will show whether it is sound.";
  if (operation.kind === "rebuild") return `The rebuild ${describeReclaimed(operation) ?? "has finished"}.`;
  if (operation.kind === "build")
    return "The index was built. The next snapshots will show what it does to the statements.";
  if (operation.kind === "summarize") {
    const before = totalOf(steps, (step) => step.before.unsummarizedBytes ?? null);
    const after = totalOf(steps, (step) => step.after?.unsummarizedBytes ?? null);
    return before === null || after === null
      ? "The new ranges were summarized."
      : `The unsummarized part of the table went from ${formatBytes(before)} to ${formatBytes(after)}.`;
  }
  if (operation.kind === "trial-build") {
    const effect = operation.preview && trialEffect(operation.preview);
    return effect ? `${describeRebuild(effect)}.` : "The trial build has finished.";
  }
  if (operation.kind === "clean-pending-list") {
    const before = totalOf(steps, (step) => step.before.pendingBytes);
    const after = totalOf(steps, (step) => step.after?.pendingBytes ?? null);
    return before === null || after === null
      ? "The pending list was cleaned."
      : `The pending list went from ${formatBytes(before)} to ${formatBytes(after)}.`;
  }
  // The first sentence of its reason is the verdict, and the rest says why.
  if (operation.reason) return operation.reason.replace(/(?<=\.) .*/s, "");
  const before = steps[0]?.before.deadEntryPercent ?? null;
  const after = steps[0]?.after?.deadEntryPercent ?? null;
  return steps.length > 1 || before === null || after === null
    ? "VACUUM has finished."
    : `VACUUM reduced dead entries from ${formatPercent(before)} to ${formatPercent(after)}.`;
}

export function describeOperation(operation: Operation): string {
  const { status, guard, progress, cancelRequested, preview } = operation;
  switch (status) {
    case "queued":
      return cancelRequested
        ? "It is being cancelled."
        : "It is queued. Each server runs one operation at a time.";
    case "running":
      if (cancelRequested) return "It is being cancelled.";
      return progress?.waitingFor.length
        ? `It is waiting for ${formatCounted(progress.waitingFor.length, "other transaction")}.`
        : "It is running.";
    case "succeeded":
      return describeSuccess(operation);
    case "refused":
      return "It was refused, and nothing was changed.";
    case "stopped":
      return guard ? `A guard stopped it, because ${GUARD_CAUSES[guard]}.` : "A guard stopped it.";
    case "cancelled":
      return operation.reason?.startsWith("It was cancelled") ? operation.reason : "It was cancelled.";
    case "failed":
      return "It failed.";
    case "reported":
      return `This was a dry run, so nothing was changed.${preview?.steps.length ? ` ${describeBenefit(preview)}.` : ""}`;
  }
}

/** "Building index: scanning table (40%)". */
export function describePhase({ status, progress, cancelRequested }: OperationSummary): string {
  if (cancelRequested && progress?.phase !== "cleaning up") return "Cancelling";
  if (!progress) return status === "queued" ? "Waiting for its turn" : "Starting";
  const { phase, fraction } = progress;
  const percent = fraction === null ? "" : ` (${Math.floor(100 * fraction)}%)`;
  return `${phase.charAt(0).toUpperCase()}${phase.slice(1)}${percent}`;
}
