import type { ReactNode } from "react";
import { CodeBlock } from "@/components/ui/code-block.tsx";
import { Fold } from "@/components/ui/fold.tsx";
import { NameLink } from "@/components/ui/link.tsx";
import { Tag } from "@/components/ui/status.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import { formatSource } from "@/server/catalog/format.ts";
import { formatLockMode, STEP_KIND_LABELS } from "@/server/maintenance/space/format.ts";
import type { LeftOutStep, SpaceAction, SpaceStep } from "@/server/maintenance/space/model.ts";
import { formatBytes } from "@/server/platform/format/quantities.ts";

function Subject({ action, number }: { action: SpaceAction; number?: number }): ReactNode {
  const { kind, indexId, tableId, name, schema, database, blocksWrites } = action;
  return (
    <p>
      {number && <span className="mr-1.5 text-muted tabular-nums">{number}.</span>}
      {STEP_KIND_LABELS[kind]}{" "}
      <NameLink href={indexId === null ? `/tables/${tableId}` : `/indexes/${indexId}`}>{name}</NameLink>{" "}
      <span className="text-muted text-xs">
        {database} · {schema}
      </span>{" "}
      {number && blocksWrites && <Tag warning>Blocks writes</Tag>}
    </p>
  );
}

function Details({ step }: { step: SpaceStep }): ReactNode {
  const { summary, purpose, source, statement, lock, undo, undoStatement, cautions } = step;
  return (
    <Fold label={cautions.length > 0 ? "Statement, cautions and undo" : "Statement and undo"}>
      <p>
        {summary} {source && `Source: ${formatSource(source)}.`} {purpose}
      </p>
      <CodeBlock language="sql" text={statement} />
      {cautions.map((caution) => (
        <p key={caution}>Caution: {caution}</p>
      ))}
      <p>Lock: {lock}</p>
      <p>Undo: {undo}</p>
      {undoStatement && <CodeBlock language="sql" text={undoStatement} />}
    </Fold>
  );
}

type Row = SpaceStep & { number: number };

const STEP_COLUMNS: Column<Row>[] = [
  {
    header: "Step",
    fill: true,
    cell: (step) => (
      <div className="wrap-anywhere">
        <Subject action={step} number={step.number} />
        <Details step={step} />
      </div>
    ),
  },
  {
    header: "Lock",
    from: "lg",
    cell: (step) => <span className="text-muted text-xs">{formatLockMode(step)}</span>,
  },
  { header: "Extra disk", numeric: true, from: "md", cell: (step) => formatBytes(step.extraDiskBytes) },
  { header: "Reclaimable", numeric: true, cell: (step) => formatBytes(step.reclaimableBytes) },
  { header: "Running total", numeric: true, from: "sm", cell: (step) => formatBytes(step.runningTotalBytes) },
];

const keyOf = ({ kind, indexId, tableId }: SpaceAction): string => `${kind} ${indexId} ${tableId}`;

/** `offset` is how many steps come before these. */
export function StepsTable({ steps, offset }: { steps: SpaceStep[]; offset: number }): ReactNode {
  const rows = steps.map((step, at) => ({ ...step, number: offset + at + 1 }));
  return <Table label="Steps" columns={STEP_COLUMNS} rows={rows} rowKey={keyOf} />;
}

const LEFT_OUT_COLUMNS: Column<LeftOutStep>[] = [
  {
    header: "Step",
    fill: true,
    cell: (step) => (
      <div className="wrap-anywhere">
        <Subject action={step} />
        <p className="text-muted text-xs">{step.reason}</p>
      </div>
    ),
  },
  { header: "Would add", numeric: true, cell: (step) => formatBytes(step.reclaimableBytes) },
];

export function LeftOutTable({ steps }: { steps: LeftOutStep[] }): ReactNode {
  return (
    <Table label="Steps left out" columns={LEFT_OUT_COLUMNS} rows={steps} rowKey={(_, at) => at} capped />
  );
}
