import type { ReactNode } from "react";
import { METHOD_NAMES } from "@/server/catalog/format.ts";
import type { CheckOutcome, Fault, IntegrityCheck } from "@/server/catalog/model/integrity.ts";
import { formatCheck, formatFaultKinds, formatMethods } from "@/server/integrity/format.ts";
import type { NodeIntegrity } from "@/server/integrity/model.ts";
import { formatCount, formatDuration, formatNames, UNKNOWN } from "@/server/platform/format/quantities.ts";
import { Status, type Tone } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";

const RESULTS: Record<CheckOutcome, { tone: Tone; label: string }> = {
  passed: { tone: "good", label: "Passed" },
  corrupt: { tone: "danger", label: "Corrupt" },
  unchecked: { tone: "neutral", label: "Not checked" },
};

export function ResultStatus({ result = "unchecked" }: { result: CheckOutcome | undefined }): ReactNode {
  return <Status tone={RESULTS[result].tone}>{RESULTS[result].label}</Status>;
}

/** The check that says what is known: a fault outlasts a later sample, and a pass a later time-out. */
export function standingCheck({ corruption, lastPass, latest }: NodeIntegrity): IntegrityCheck | null {
  return corruption ?? lastPass ?? latest;
}

/** Reasons are worded for the terminal too, with a command in backticks. */
export function WithCommands({ text }: { text: string }): ReactNode {
  return text.split(/`(leafwatch [^`]*)`/).map((part, at) =>
    at % 2 === 1 ? (
      <code key={part} className="text-[0.925em]">
        {part}
      </code>
    ) : (
      part
    ),
  );
}

/** When a check was made, and how. */
export function CheckBasis({ check }: { check: IntegrityCheck }): ReactNode {
  const methods = formatMethods(check);
  if (check.result === "unchecked")
    return (
      <>
        Tried <Age at={check.checkedAt} />.
      </>
    );
  return (
    <>
      Checked <Age at={check.checkedAt} />, in {formatDuration(check.scanMs)}. {methods && `${methods}.`}
    </>
  );
}

function describePlaces({ places }: Fault): string {
  const of = (file: "index" | "table"): string[] => {
    const blocks = [...new Set(places.flatMap((place) => (place.file === file ? place.block : [])))];
    return blocks.length > 0
      ? [
          `${file} ${blocks.length > 1 ? "blocks" : "block"} ${formatNames(blocks.sort((a, b) => a - b).map(String), 8)}`,
        ]
      : [];
  };
  return [...of("index"), ...of("table")].join("; ");
}

const FAULT_COLUMNS: Column<Fault>[] = [
  {
    header: "Fault",
    fill: true,
    cell: (fault) => (
      <>
        <p className="font-medium first-letter:uppercase">{formatFaultKinds([fault.kind])}</p>
        <p className="text-muted text-xs">
          Found by {METHOD_NAMES[fault.method]}
          {fault.places.length > 0 && `, first in ${describePlaces(fault)}`}.
        </p>
      </>
    ),
  },
  { header: "Seen", numeric: true, cell: ({ count }) => formatCount(count) },
  {
    header: "Estimated in all",
    numeric: true,
    cell: ({ estimatedCount }) => (estimatedCount === null ? UNKNOWN : formatCount(estimatedCount)),
  },
];

export function FaultTable({ faults }: { faults: Fault[] }): ReactNode {
  return <Table label="Faults" columns={FAULT_COLUMNS} rows={faults} rowKey={(_, position) => position} />;
}

export function CheckSummary({ check }: { check: IntegrityCheck }): ReactNode {
  return (
    <div className="wrap-anywhere flex max-w-4xl flex-col gap-1">
      <p className="text-pretty font-medium text-[15px]">
        <WithCommands text={formatCheck(check)} />
      </p>
      <p className="text-pretty text-muted text-sm">
        <CheckBasis check={check} />{" "}
        <WithCommands text={check.notes.filter((note) => !check.reason?.includes(note)).join(" ")} />
      </p>
    </div>
  );
}
