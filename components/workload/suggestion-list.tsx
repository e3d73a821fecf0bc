import { Hammer, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import {
  formatBytes,
  formatCount,
  formatCounted,
  formatDuration,
} from "@/server/platform/format/quantities.ts";
import type { StoredSuggestion } from "@/server/workload/model.ts";
import { ActionDetails } from "../findings/finding-advice.tsx";
import { PreviewButton } from "../maintenance/preview-button.tsx";
import { PANEL } from "../ui/card.tsx";
import { type Fact, Facts } from "../ui/facts.tsx";
import { FoldedSection } from "../ui/fold.tsx";
import { TextLink } from "../ui/link.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { StatementLink } from "./statement-table.tsx";
import {
  describeIndex,
  describeWindow,
  describeWrites,
  formatAddedTime,
  formatMean,
  formatWorkloadShare,
} from "./workload-words.ts";

const BASES = {
  hypopg: ["Confirmed by HypoPG", "The server's planner chose a hypothetical copy of the index."],
  estimate: ["Estimate", "From Leafwatch's cost model. The server's planner has not confirmed it."],
} as const;

const SIZE_SOURCES = { rows: "From a row sample.", estimate: "From the column statistics." };

export function noted(value: string, note: ReactNode): ReactNode {
  return (
    <>
      <span className="block font-semibold">{value}</span>
      <span className="text-muted text-xs">{note}</span>
    </>
  );
}

function factsOf({ benefit, window, sizeBytes, sizeSource, writeCost }: StoredSuggestion): Fact[] {
  const share = `${formatWorkloadShare(benefit.workloadPercent)} of the database's time ${describeWindow(window)}.`;
  const [basis, meaning] = BASES[benefit.basis];
  return [
    ["Would save", noted(formatDuration(benefit.savedMs), share)],
    ["Cost in writes", noted(formatAddedTime(writeCost.addedMs), describeWrites(writeCost))],
    ["Size", noted(formatBytes(sizeBytes), sizeSource && SIZE_SOURCES[sizeSource])],
    ["Basis", noted(basis, meaning)],
  ];
}

function nowAndThen(now: number, then: number | null, format: (value: number) => string): string {
  return then === null ? format(now) : `${format(now)} → ${format(then)}`;
}

const HELPED: Column<StoredSuggestion["statements"][number]>[] = [
  { header: "Statement that it helps", fill: true, cell: (one) => <StatementLink {...one} /> },
  { header: "Calls", numeric: true, from: "md", cell: ({ calls }) => formatCount(calls) },
  {
    header: "Time per call",
    numeric: true,
    from: "sm",
    cell: (one) => nowAndThen(one.msPerCall, one.predictedMsPerCall, formatDuration),
  },
  {
    header: "Blocks per call",
    numeric: true,
    from: "lg",
    cell: (one) => nowAndThen(one.blocksPerCall, one.predictedBlocksPerCall, formatMean),
  },
  { header: "Saving", numeric: true, cell: ({ savedPercent }) => formatWorkloadShare(savedPercent) },
];

function SuggestionBody({ suggestion }: { suggestion: StoredSuggestion }): ReactNode {
  const { statements, cautions, actions, database, tableId, findingId } = suggestion;
  return (
    <article aria-label={`Suggestion: ${describeIndex(suggestion)}`} className={`${PANEL} wrap-anywhere`}>
      <div className="p-4">
        <Facts facts={factsOf(suggestion)} />
      </div>
      <Table
        capped
        label={`Statements that ${suggestion.quotedName} helps in ${database}`}
        columns={HELPED}
        rows={statements}
        rowKey={({ queryId }) => queryId}
      />
      <div className="flex flex-col gap-2 border-t px-4 py-3">
        {cautions.map((caution) => (
          <p key={caution} className="flex gap-2 text-sm">
            <TriangleAlert className="mt-0.5 size-4 shrink-0 text-warning" role="img" aria-label="Caution:" />
            {caution}
          </p>
        ))}
        <ol className="flex flex-col gap-3">
          {actions.map((action, position) => (
            <li key={action.statement} className="flex flex-col gap-2">
              <div className="flex flex-wrap items-center justify-between gap-x-6 gap-y-2">
                <p className="min-w-0 grow basis-96 font-medium text-sm">
                  {actions.length > 1 && `${position + 1}. `}
                  {action.purpose} <span className="font-normal text-muted">Database: {database}</span>
                </p>
                {position === 0 && (
                  <PreviewButton kind="build" suggestionId={suggestion.id} icon={<Hammer />}>
                    Preview the build
                  </PreviewButton>
                )}
              </div>
              <ActionDetails action={action} />
            </li>
          ))}
        </ol>
      </div>
      <p className="flex flex-wrap gap-x-6 border-t px-4 py-1.5 text-muted text-xs leading-6">
        <span className="grow">Figures are measured → predicted, with all of the advice followed.</span>
        <TextLink href={`/tables/${tableId}`}>Its table</TextLink>
        {findingId !== null && <TextLink href={`/findings/${findingId}`}>Its finding</TextLink>}
      </p>
    </article>
  );
}

function summarize({ benefit, statements, sizeBytes, database, index }: StoredSuggestion): string {
  const saving = `Would save ${formatDuration(benefit.savedMs)} in ${formatCounted(statements.length, "statement")}`;
  const replaced =
    index.replaces?.length && `Replaces ${formatCounted(index.replaces.length, "index", "indexes")}`;
  return [database, saving, sizeBytes !== null && formatBytes(sizeBytes), replaced, BASES[benefit.basis][0]]
    .filter(Boolean)
    .join(" · ");
}

interface SuggestionListProps {
  suggestions: StoredSuggestion[];
  opensFirst?: boolean;
}

export function SuggestionList({ suggestions, opensFirst }: SuggestionListProps): ReactNode {
  return suggestions.map((suggestion, position) => (
    <FoldedSection
      key={suggestion.id}
      title={<code className="text-sm">{describeIndex(suggestion)}</code>}
      note={summarize(suggestion)}
      isOpen={opensFirst && position === 0}
    >
      <SuggestionBody suggestion={suggestion} />
    </FoldedSection>
  ));
}

/** Folded, for the page of a statement. */
export function SuggestedIndexes({ suggestions }: SuggestionListProps): ReactNode {
  if (suggestions.length === 0) return null;
  return (
    <section aria-label="Suggested indexes" className="flex flex-col gap-2">
      <h2 className="font-semibold">Suggested indexes</h2>
      <SuggestionList suggestions={suggestions} />
    </section>
  );
}
