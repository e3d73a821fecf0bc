import { formatBytes, formatCount, withMargin } from "../../platform/format/quantities.ts";
import { type Column, formatTable, printable } from "../../platform/terminal/terminal.ts";
import {
  formatDiskNeeds,
  formatGapSubject,
  formatHeadline,
  formatLockMode,
  formatProspects,
  STEP_KIND_LABELS,
} from "./format.ts";
import type { LeftOutStep, SpaceAction, SpacePlan, SpaceStep } from "./model.ts";

const MOST_LEFT_OUT = 20;

const SUBJECT: Column<SpaceAction>[] = [
  { title: "Step", align: "left", cell: ({ kind }) => STEP_KIND_LABELS[kind] },
  { title: "Index or table", align: "left", cell: ({ quotedName }) => quotedName },
];

const STEP_COLUMNS: Column<SpaceStep & { number: number }>[] = [
  { title: "#", align: "right", cell: ({ number }) => String(number) },
  ...SUBJECT,
  {
    title: "Reclaimable",
    align: "right",
    cell: (step) => withMargin(step.reclaimableBytes, step.marginBytes, formatBytes),
  },
  { title: "Running total", align: "right", cell: (step) => formatBytes(step.runningTotalBytes) },
  { title: "Extra disk", align: "right", cell: (step) => formatBytes(step.extraDiskBytes) },
  { title: "Lock", align: "left", cell: formatLockMode },
  {
    title: "Undo",
    align: "left",
    cell: ({ undoStatement }) => (undoStatement ? "recreate it" : "not needed"),
  },
];

const LEFT_OUT_COLUMNS: Column<LeftOutStep>[] = [
  ...SUBJECT,
  { title: "Would add", align: "right", cell: (step) => formatBytes(step.reclaimableBytes) },
  { title: "Left out because", align: "left", cell: ({ reason }) => reason },
];

export function formatPlan(plan: SpacePlan, allow: string): string {
  const { steps, leftOut, notMeasured } = plan;
  const more = leftOut.length - MOST_LEFT_OUT;
  const blocks = [
    [formatHeadline(plan), ...formatProspects(plan, allow)],
    steps.length > 0 && [
      formatTable(
        STEP_COLUMNS,
        steps.map((step, at) => ({ ...step, number: at + 1 })),
      ),
    ],
    steps.length > 0 && [
      ...formatDiskNeeds(plan),
      "Nothing was changed. Add --format sql for a script, with each step's statement, cautions and undo.",
    ],
    leftOut.length > 0 && [
      formatTable(LEFT_OUT_COLUMNS, leftOut.slice(0, MOST_LEFT_OUT)),
      ...(more > 0 ? [`and ${formatCount(more)} more, which --format json lists`] : []),
    ],
    notMeasured.length > 0 && [
      "Not measured:",
      ...notMeasured.map((gap) => printable(`  ${formatGapSubject(gap)}: ${gap.reason}`)),
    ],
  ];
  return blocks.flatMap((lines) => (lines ? lines.join("\n") : [])).join("\n\n");
}
