import type { ReactNode } from "react";
import { type Exportable, ExportMenu } from "@/components/exports/export-menu.tsx";
import { DeadEnd } from "@/components/shell/dead-end.tsx";
import { PageHeader } from "@/components/shell/page-header.tsx";
import { ButtonLink } from "@/components/ui/button.tsx";
import { Card, CardEmpty } from "@/components/ui/card.tsx";
import { Disclosure } from "@/components/ui/disclosure.tsx";
import { Facts } from "@/components/ui/facts.tsx";
import { Link } from "@/components/ui/link.tsx";
import { Pager } from "@/components/ui/pager.tsx";
import { pageOf } from "@/components/ui/paging.ts";
import { type Column, Table } from "@/components/ui/table.tsx";
import { Age } from "@/components/ui/time.tsx";
import { UrlSelect } from "@/components/ui/url-filters.tsx";
import { Verdict } from "@/components/ui/verdict.tsx";
import {
  CACHE_STATE_LABELS,
  describeData,
  formatComparison,
  formatRunTime,
  headlineOf,
  WORKLOAD_LABELS,
} from "@/server/lab/format.ts";
import {
  LAB_EXPORT_FORMATS,
  LAB_WORKLOADS,
  type LabCell,
  type LabRun,
  type LabRunSummary,
} from "@/server/lab/model.ts";
import { formatCount, formatCounted } from "@/server/platform/format/quantities.ts";
import { LabStatusLabel, OutcomeWord } from "./lab-status.tsx";
import { LAB_CRUMB, type LabCompareView, labCompareView } from "./lab-view.ts";
import { describeDone, describeRequest, nameMachine } from "./lab-words.ts";
import { largerSide, MATCH_KINDS, type Match, type MatchKind, matchCells } from "./run-matching.ts";
import { setupFacts } from "./run-setup.tsx";

function CellName({ cell }: { cell: LabCell }): ReactNode {
  return (
    <>
      <p>
        {WORKLOAD_LABELS[cell.workload]}: {cell.candidate}
      </p>
      <p className="text-muted text-xs">
        {[describeData(cell), CACHE_STATE_LABELS[cell.cache], cell.ioMethod].filter(Boolean).join(" · ")}
      </p>
    </>
  );
}

function Result({ cell, run }: { cell: LabCell | null; run: LabRunSummary }): ReactNode {
  if (cell === null) return <p className="text-muted">not in this run</p>;
  const times = `${formatRunTime(cell.baselineMedianMs)} → ${formatRunTime(cell.candidateMedianMs)}`;
  return (
    <div className="tabular-nums lg:w-64">
      <p>
        {cell.ratio !== null && `${formatComparison(cell)} `}
        <OutcomeWord cell={cell} isRunning={run.status === "running"} />
      </p>
      <p className="whitespace-normal text-muted text-xs">
        {cell.status === "measured" ? times : cell.skipReason}
      </p>
    </div>
  );
}

interface MatchTableProps {
  runs: Record<"a" | "b", LabRunSummary>;
  matches: Match[];
}

function MatchTable({ runs, matches }: MatchTableProps): ReactNode {
  const columns: Column<Match>[] = [
    { header: "Cell", cell: ({ plan }) => <CellName cell={plan} />, fill: true },
    { header: `Run ${runs.a.id}`, cell: ({ a }) => <Result cell={a} run={runs.a} /> },
    { header: `Run ${runs.b.id}`, cell: ({ b }) => <Result cell={b} run={runs.b} /> },
    {
      header: "Larger speed-up",
      cell(match) {
        const side = largerSide(match);
        if (side) return <span className="font-medium">Run {runs[side].id}</span>;
        return match.a?.interval && match.b?.interval && <span className="text-muted">not clear</span>;
      },
    },
  ];
  return <Table label="Cells" columns={columns} rows={matches} rowKey={({ plan }) => plan.key} />;
}

export function NothingToCompare(): ReactNode {
  return (
    <DeadEnd title="Choose two lab runs" actions={<ButtonLink href="/lab">Go to the lab</ButtonLink>}>
      Tick two different runs in the lab's list, then press Compare.
    </DeadEnd>
  );
}

function RunCard({ run }: { run: LabRun }): ReactNode {
  return (
    <Card
      title={`Run ${run.id}`}
      description={nameMachine(run.machine)}
      actions={
        <>
          <LabStatusLabel status={run.status} />
          <ButtonLink href={`/lab/${run.id}`} aria-label={`Open run ${run.id}`}>
            Open
          </ButtonLink>
        </>
      }
    >
      <div className="grow border-t p-4 text-sm">
        <p className="text-muted">
          {describeRequest(run.request)} · {describeDone(run)} · started <Age at={run.startedAt} />
        </p>
        <p className="mt-1">{headlineOf(run)}</p>
        {run.loadWarning && <p className="mt-1 text-warning">{run.loadWarning}</p>}
      </div>
      <Disclosure label="Hardware and versions">
        <div className="px-4 pb-4">
          <Facts facts={setupFacts(run)} narrow />
        </div>
      </Disclosure>
    </Card>
  );
}

interface Compared {
  a: LabRun;
  b: LabRun;
}

function CompareVerdict({ a, b, both }: Compared & { both: Match[] }): ReactNode {
  if (both.length === 0) {
    return (
      <Verdict headline="These runs measured no cell in common.">
        {a.request.selfCheck === b.request.selfCheck
          ? "Cells match when they have the same workload, data, cache state, version and io_method."
          : "One is a self-check, whose cells match only those of another self-check."}
      </Verdict>
    );
  }
  const leads = (["a", "b"] as const).flatMap((side) => {
    const count = both.filter((match) => largerSide(match) === side).length;
    return count === 0 ? [] : [`for run ${{ a, b }[side].id} in ${formatCounted(count, "cell")}`];
  });
  const shared = `the ${formatCounted(both.length, "cell")} that both runs measured`;
  const headline =
    leads.length === 0
      ? `No speed-up clearly differs in ${shared}.`
      : `The speed-up was clearly larger ${leads.join(" and ")}, of the ${formatCount(both.length)} that both measured.`;
  return (
    <Verdict headline={headline}>
      Two speed-ups clearly differ when their 95% intervals do not overlap.
    </Verdict>
  );
}

function cellsOf({ id }: LabRun): Exportable {
  return { label: `Every cell of run ${id}`, path: `/lab-runs/${id}`, formats: LAB_EXPORT_FORMATS };
}

export function LabCompareScreen({ a, b, view }: Compared & { view: LabCompareView }): ReactNode {
  const matches = matchCells(a.cells, b.cells);
  const show = view.show ?? MATCH_KINDS.find((kind) => matches[kind].length > 0) ?? "both";
  const ofWorkload = (kind: MatchKind): Match[] =>
    matches[kind].filter(({ plan }) => (view.workload ?? plan.workload) === plan.workload);
  const page = pageOf(ofWorkload(show), view.page);
  const workloads = LAB_WORKLOADS.filter(
    (workload) =>
      workload === view.workload || [...a.cells, ...b.cells].some((cell) => cell.workload === workload),
  );
  const labels: Record<MatchKind, string> = {
    both: "Measured in both",
    apart: "Clearly different",
    "only-a": `Only in run ${a.id}`,
    "only-b": `Only in run ${b.id}`,
    neither: "Measured in neither",
  };
  const hrefWith = (change: Partial<LabCompareView>): string =>
    labCompareView.href("/lab/compare", { ...view, ...change });
  return (
    <>
      <PageHeader title={`Lab runs ${a.id} and ${b.id}`} trail={[LAB_CRUMB]} />
      <CompareVerdict {...{ a, b }} both={matches.both} />
      <div className="grid gap-5 md:grid-cols-2">
        <RunCard run={a} />
        <RunCard run={b} />
      </div>
      <Card
        title="Cell by cell"
        description="Each cell shows the speed-up with its 95% interval, and below it the median times of the baseline and the candidate."
        actions={
          <>
            <UrlSelect
              name="workload"
              label="Workload"
              allLabel="All workloads"
              options={workloads.map((value) => ({ value, label: WORKLOAD_LABELS[value] }))}
            />
            <ExportMenu {...cellsOf(a)} others={a.id === b.id ? [] : [cellsOf(b)]} />
          </>
        }
      >
        <nav aria-label="Cells to show" className="flex flex-wrap gap-1 px-3 pb-3">
          {MATCH_KINDS.map((kind) => (
            <Link
              key={kind}
              href={hrefWith({ show: kind, page: 1 })}
              scroll={false}
              aria-current={kind === show || undefined}
              className="rounded-md border border-transparent px-2.5 py-1 font-medium text-muted text-sm hover:text-ink aria-[current]:border-line-strong aria-[current]:bg-subtle aria-[current]:text-ink"
            >
              {labels[kind]}{" "}
              <span className="font-normal tabular-nums">({formatCount(ofWorkload(kind).length)})</span>
            </Link>
          ))}
        </nav>
        {page.total === 0 ? (
          <CardEmpty>No cell matches.</CardEmpty>
        ) : (
          <MatchTable runs={{ a, b }} matches={page.items} />
        )}
        <Pager page={page} hrefFor={(number) => hrefWith({ page: number })} />
      </Card>
    </>
  );
}
