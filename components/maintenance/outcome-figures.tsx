import type { ReactNode } from "react";
import { Stat, Stats } from "@/components/ui/stats.tsx";
import { Age } from "@/components/ui/time.tsx";
import type { Operation, OperationPreview } from "@/server/maintenance/model/operation.ts";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatShare,
} from "@/server/platform/format/quantities.ts";
import { builtBytes, formatPredicted, formatReclaimed, totalOf } from "./operation-words.ts";

interface OutcomeFiguresProps {
  operation: Operation;
  preview: OperationPreview;
}

/** What the steps that took effect gave and cost, against what the preview said. */
export function OutcomeFigures({ operation, preview }: OutcomeFiguresProps): ReactNode {
  const { reclaimedBytes, predictedBytes, finishedAt } = operation;
  const steps = preview.steps.filter(({ after }) => after !== null);
  if (steps.length === 0 || finishedAt === null) return null;
  // The preview's totals are for all of its steps, so they say nothing of a part.
  const isWhole = steps.length === preview.steps.length;
  const sizeBytes = totalOf(steps, ({ before }) => before.sizeBytes);
  const waitedMs = totalOf(steps, (step) => step.waitedMs);
  const shareOf = (bytes: number | null): string | null =>
    sizeBytes === null || bytes === null || bytes < 0
      ? null
      : `${formatShare(bytes, sizeBytes)} of ${formatBytes(sizeBytes)}`;
  const duration = [
    isWhole &&
      (preview.expectedMs === null
        ? "Its duration was not predicted"
        : `Expected ${formatDuration(preview.expectedMs)}`),
    waitedMs && `${formatDuration(waitedMs)} spent waiting`,
  ];
  const footer = (
    <>
      Ended <Age at={finishedAt} />.
      {!isWhole && ` These cover ${formatCount(steps.length)} of ${formatCount(preview.steps.length)} steps.`}{" "}
      The WAL figure includes what other sessions wrote during that time.
    </>
  );
  return (
    <Stats footer={footer}>
      {operation.kind === "build" && (
        <Stat
          label="Space added"
          value={formatBytes(builtBytes(steps, "after"))}
          note={`Predicted ${formatBytes(builtBytes(steps, "before"))}`}
        />
      )}
      {operation.kind === "rebuild" && (
        <>
          <Stat label="Reclaimed" value={formatReclaimed(reclaimedBytes)} note={shareOf(reclaimedBytes)} />
          <Stat
            label="Predicted"
            term="bloat"
            value={formatPredicted(predictedBytes)}
            margin={isWhole && preview.gainMarginBytes ? `± ${formatBytes(preview.gainMarginBytes)}` : null}
            note={shareOf(predictedBytes)}
          />
        </>
      )}
      <Stat
        label={steps.length > 1 ? "The statements took" : "The statement took"}
        value={formatDuration(totalOf(steps, (step) => step.durationMs))}
        note={duration.filter(Boolean).join(" · ")}
      />
      <Stat
        label="WAL written"
        value={formatBytes(totalOf(steps, (step) => step.walBytes))}
        note={isWhole && preview.walBytes !== null && `Expected ${formatBytes(preview.walBytes)}`}
      />
    </Stats>
  );
}
