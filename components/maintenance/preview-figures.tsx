import type { ReactNode } from "react";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { CodeBlock } from "@/components/ui/code-block.tsx";
import { formatBloatBytes, formatSource } from "@/server/catalog/format.ts";
import type { RebuildOutlook } from "@/server/forecast/model.ts";
import { describeDurationSource } from "@/server/maintenance/format.ts";
import type { OperationPreview, Reading } from "@/server/maintenance/model/operation.ts";
import {
  formatBytes,
  formatCounted,
  formatDuration,
  formatNames,
  UNKNOWN,
} from "@/server/platform/format/quantities.ts";
import { formatSpan } from "@/server/platform/format/times.ts";
import { Stat, Stats } from "../ui/stats.tsx";
import { Age } from "../ui/time.tsx";
import { builtBytes, previewEffect, totalOf } from "./operation-words.ts";

function describeSources(readings: Reading[]): string {
  const sources = [...new Set(readings.map(({ source }) => formatSource(source)))];
  return formatNames(sources, sources.length);
}

function Gain({ preview }: { preview: OperationPreview }): ReactNode {
  const effect = previewEffect(preview);
  return (
    <Stat
      label="Bloat"
      term="bloat"
      value={effect ? formatBloatBytes(effect) : UNKNOWN}
      margin={effect?.marginBytes ? `± ${formatBytes(effect.marginBytes)}` : null}
      note={`Of ${formatBytes(preview.sizeBytes)}`}
    />
  );
}

function formatLasting(outlook: RebuildOutlook | null): string {
  if (outlook?.lastsMs != null) return formatSpan(outlook.lastsMs);
  return outlook?.lastsAtLeastMs != null ? `over ${formatSpan(outlook.lastsAtLeastMs)}` : UNKNOWN;
}

function DurationNote({ preview }: { preview: OperationPreview }): ReactNode {
  const source = describeDurationSource(preview);
  return preview.expectedMs === null ? `There is ${source}` : `Without waits, ${source}`;
}

const DISK_NOTES: Partial<Record<OperationPreview["kind"], string>> = {
  rebuild: "At the peak: the new index and its sort files",
  build: "At the peak: the new index and its sort files",
  "trial-build": "At most, for the sample and its index. Both are temporary",
};

export function PreviewFigures({ preview }: { preview: OperationPreview }): ReactNode {
  const { kind, steps, outlook, expectedMs } = preview;
  if (steps.length === 0) return null;
  const isRebuild = kind === "rebuild";
  const willRelapse = outlook?.willLast === false;
  const footer =
    kind === "build" ? (
      <>
        Checked <Age at={preview.previewedAt} />. The size is the advisor's prediction, for the table as it is
        now.
      </>
    ) : (
      <>
        Measured <Age at={preview.previewedAt} />. Source:{" "}
        {describeSources(steps.map(({ before }) => before))}. {!willRelapse && outlook?.summary}
      </>
    );
  return (
    <Stats footer={footer} caveat={willRelapse ? outlook.summary : null}>
      {isRebuild && <Gain preview={preview} />}
      {kind === "build" && (
        <Stat label="Index size" value={formatBytes(builtBytes(steps, "before"))} note="Predicted" />
      )}
      {kind === "vacuum" && (
        <Stat
          label="Table size"
          value={formatBytes(totalOf(steps, (step) => step.tableBytes))}
          note="VACUUM frees space for reuse, but does not shrink the index"
        />
      )}
      {kind === "summarize" && (
        <Stat
          label="Unsummarized"
          value={formatBytes(totalOf(steps, ({ before }) => before.unsummarizedBytes ?? null))}
          note="Every search reads this part of the table"
        />
      )}
      {kind === "clean-pending-list" && (
        <Stat
          label="Pending list"
          term="pending list"
          value={formatBytes(totalOf(steps, ({ before }) => before.pendingBytes))}
        />
      )}
      <Stat label="Extra disk" value={formatBytes(preview.extraDiskBytes)} note={DISK_NOTES[kind]} />
      {kind !== "trial-build" && (
        <Stat
          label="WAL"
          value={formatBytes(preview.walBytes)}
          note={preview.walBytes !== null && "Before any compression"}
        />
      )}
      <Stat
        label="Expected duration"
        value={formatDuration(expectedMs)}
        note={<DurationNote preview={preview} />}
      />
      {isRebuild && (
        <Stat
          label="Until bloat returns"
          value={formatLasting(outlook)}
          note={
            outlook?.earlierRebuilds
              ? `Based on ${formatCounted(outlook.earlierRebuilds, "earlier rebuild")}`
              : "No earlier rebuild of this index to estimate from"
          }
        />
      )}
    </Stats>
  );
}

export function StatementsCard({
  preview: { kind, steps, database, lock },
}: {
  preview: OperationPreview;
}): ReactNode {
  if (steps.length === 0) return null;
  return (
    <Card
      title={steps.length > 1 ? "Statements" : "Statement"}
      description={
        <span className="wrap-anywhere">
          In the database {database}, on the primary.
          {kind === "trial-build" &&
            " This is an outline: the index is built twice, first on half of the sample."}
        </span>
      }
    >
      <CardBody>
        <CodeBlock language="sql" text={steps.map(({ statement }) => statement).join("\n")} />
        <dl className="flex gap-3 text-sm">
          <dt className="text-muted">Lock</dt>
          <dd>{lock}</dd>
        </dl>
      </CardBody>
    </Card>
  );
}
