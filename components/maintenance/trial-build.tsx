import type { ReactNode } from "react";
import { Notice } from "@/components/ui/notice.tsx";
import { Stat, Stats } from "@/components/ui/stats.tsx";
import { Age } from "@/components/ui/time.tsx";
import { formatBloatBytes } from "@/server/catalog/format.ts";
import { trialTotals } from "@/server/maintenance/format.ts";
import type { Operation, OperationPreview } from "@/server/maintenance/model/operation.ts";
import {
  formatBytes,
  formatCount,
  formatCounted,
  formatDuration,
  UNKNOWN,
} from "@/server/platform/format/quantities.ts";
import { trialEffect } from "./operation-words.ts";
import { PreviewButton } from "./preview-button.tsx";

export function TrialOffer({ indexId }: { indexId: number }): ReactNode {
  return (
    <Notice tone="neutral" title="A trial build can predict the size and the duration of a rebuild">
      <div className="flex flex-wrap items-center justify-between gap-2">
        It builds the index on a temporary sample of the table, blocks no writes, and leaves nothing behind.
        <PreviewButton indexId={indexId} kind="trial-build">
          Trial build…
        </PreviewButton>
      </div>
    </Notice>
  );
}

interface TrialFiguresProps {
  operation: Operation;
  preview: OperationPreview;
}

export function TrialFigures({ operation: { finishedAt }, preview }: TrialFiguresProps): ReactNode {
  const trial = trialTotals(preview.steps);
  if (!trial || finishedAt === null) return null;
  const effect = trialEffect(preview);
  const margin = `± ${formatBytes(trial.rebuiltMarginBytes)}`;
  const footer = (
    <>
      Ended <Age at={finishedAt} />. The sample and its index were rolled back, and the index itself is
      unchanged.
    </>
  );
  return (
    <Stats footer={footer}>
      <Stat label="Size after rebuild" value={formatBytes(trial.rebuiltBytes)} margin={margin} />
      <Stat
        label="Bloat"
        term="bloat"
        value={effect ? formatBloatBytes(effect) : UNKNOWN}
        note={`Of ${formatBytes(preview.sizeBytes)}`}
      />
      <Stat label="A rebuild should take" value={formatDuration(trial.expectedMs)} note="Without waits" />
      <Stat
        label="Rows in the sample"
        value={formatCount(trial.sampledRows)}
        note={`Of about ${formatCounted(trial.tableRows, "row")}`}
      />
    </Stats>
  );
}
