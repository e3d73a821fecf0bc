import type { ReactNode } from "react";
import { formatBloatBytes, formatSource, rebuildEffect } from "@/server/catalog/format.ts";
import type { OperationKind } from "@/server/findings/model.ts";
import type { OperationPreview, Reading, Step } from "@/server/maintenance/model/operation.ts";
import {
  formatBytes,
  formatCounted,
  formatDuration,
  formatPercent,
  formatShare,
  UNKNOWN,
} from "@/server/platform/format/quantities.ts";
import { Card } from "../ui/card.tsx";
import { Link } from "../ui/link.tsx";
import { Status, type Tone } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { formatReclaimed } from "./operation-words.ts";

type Row = Step & { number: number };

const STATUSES: Record<Step["status"], { tone: Tone; label: string }> = {
  waiting: { tone: "neutral", label: "Not started" },
  running: { tone: "active", label: "Running" },
  done: { tone: "good", label: "Done" },
  interrupted: { tone: "warning", label: "Interrupted" },
};

/** The figure that each kind is meant to improve. */
const AIMS: Record<
  Exclude<OperationKind, "trial-build" | "build">,
  { header: string; format: (reading: Reading) => string }
> = {
  rebuild: { header: "Leaf density", format: (reading) => formatPercent(reading.leafDensityPercent) },
  vacuum: { header: "Dead entries", format: (reading) => formatPercent(reading.deadEntryPercent) },
  "clean-pending-list": { header: "Pending list", format: (reading) => formatBytes(reading.pendingBytes) },
  summarize: { header: "Unsummarized", format: (reading) => formatBytes(reading.unsummarizedBytes ?? null) },
};

const PREDICTED: Column<Row> = {
  header: "Predicted",
  numeric: true,
  cell: ({ before }) => {
    const effect = rebuildEffect(before);
    return effect ? formatBloatBytes(effect) : UNKNOWN;
  },
  margin: ({ before }) => {
    const effect = rebuildEffect(before);
    return effect?.kind === "shrinks" ? formatShare(effect.changeBytes, effect.sizeBytes) : null;
  },
};

const RECLAIMED: Column<Row> = {
  header: "Reclaimed",
  numeric: true,
  from: "sm",
  cell: ({ before, after }) =>
    after &&
    formatReclaimed(
      before.sizeBytes === null || after.sizeBytes === null ? null : before.sizeBytes - after.sizeBytes,
    ),
};

const STATUS: Column<Row> = {
  header: "Status",
  cell: ({ status }) => <Status tone={STATUSES[status].tone}>{STATUSES[status].label}</Status>,
};

const TRIAL: Column<Row> = {
  header: "Size after rebuild",
  numeric: true,
  cell: ({ trial }) => trial && formatBytes(trial.rebuiltBytes),
  margin: ({ trial }) => (trial ? `± ${formatBytes(trial.rebuiltMarginBytes)}` : null),
};

function aimColumn(kind: keyof typeof AIMS): Column<Row> {
  const { header, format } = AIMS[kind];
  return {
    header,
    numeric: true,
    from: kind === "rebuild" ? "lg" : undefined,
    cell: ({ before, after }) => (after ? `${format(before)} → ${format(after)}` : format(before)),
  };
}

const PURPOSES = { attach: "Attach the partitions' indexes to", analyze: "ANALYZE" };

function buildColumns(isRun: boolean): Column<Row>[] {
  const size = (header: string, read: (step: Row) => number | null): Column<Row> => ({
    header,
    numeric: true,
    cell: (step) => !step.purpose && read(step) !== null && formatBytes(read(step)),
  });
  return [
    { header: "Step", numeric: true, from: "sm", cell: ({ number }) => number },
    {
      header: "Index",
      fill: true,
      cell: ({ quotedName, purpose }) => (
        <span className="wrap-anywhere">{purpose ? `${PURPOSES[purpose]} ${quotedName}` : quotedName}</span>
      ),
    },
    ...(isRun ? [STATUS] : []),
    { ...size("Predicted", ({ before }) => before.rebuiltBytes), from: "sm" },
    ...(isRun ? [size("Size", ({ after }) => after?.sizeBytes ?? null)] : []),
  ];
}

function columnsFor(kind: OperationKind, hrefFor: StepTableProps["hrefFor"]): Column<Row>[] {
  if (kind === "build") return buildColumns(hrefFor !== undefined);
  const columns: (Column<Row> | false | undefined)[] = [
    { header: "Step", numeric: true, from: "sm", cell: ({ number }) => number },
    {
      header: "Partition",
      fill: true,
      cell: ({ quotedName, number, after }) =>
        hrefFor && after ? (
          <Link className="link wrap-anywhere" href={hrefFor(number)}>
            {quotedName}
          </Link>
        ) : (
          <span className="wrap-anywhere">{quotedName}</span>
        ),
    },
    hrefFor && STATUS,
    { header: "Size", numeric: true, from: "sm", cell: ({ before }) => formatBytes(before.sizeBytes) },
    kind === "rebuild" && { ...PREDICTED, from: hrefFor && "md" },
    kind === "rebuild" && hrefFor && RECLAIMED,
    kind === "trial-build" ? hrefFor && TRIAL : aimColumn(kind),
    hrefFor
      ? {
          header: "Took",
          numeric: true,
          from: "lg",
          cell: ({ durationMs }) => durationMs !== null && formatDuration(durationMs),
        }
      : { header: "Source", from: "md", cell: ({ before }) => formatSource(before.source) },
  ];
  return columns.filter((column) => !!column);
}

interface StepTableProps {
  preview: OperationPreview;
  /** Given once the steps are being run: where one of them is compared before and after. */
  hrefFor?: (step: number) => string;
  actions?: ReactNode;
}

export function StepTable({ preview, hrefFor, actions }: StepTableProps): ReactNode {
  const { kind, steps, leftOutCount } = preview;
  if (steps.length + leftOutCount < 2) return null;
  const description = [
    `${formatCounted(steps.length, "step")}${steps.length > 1 ? ", one after another" : ""}.`,
    kind === "build" &&
      steps.some(({ purpose }) => purpose === "attach") &&
      "If it is interrupted, the finished indexes stay, and the next build uses them.",
    leftOutCount > 0 &&
      `${formatCounted(leftOutCount, "partition is", "partitions are")} skipped for having too little bloat.`,
  ];
  return (
    <Card
      title={kind === "build" ? "Steps" : "Partitions"}
      description={description.filter(Boolean).join(" ")}
      actions={actions}
    >
      {steps.length > 0 && (
        <Table
          label="Steps"
          columns={columnsFor(kind, hrefFor)}
          rows={steps.map((step, position) => ({ ...step, number: position + 1 }))}
          rowKey={({ number }) => number}
          capped
        />
      )}
    </Card>
  );
}
