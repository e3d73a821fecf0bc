import type { ReactNode } from "react";
import { LAB_EXPORT_FORMATS, LAB_WORKLOADS } from "@/server/lab/model/request.ts";
import type { LabRun } from "@/server/lab/model/run.ts";
import { formatCount, formatCounted } from "@/server/platform/format/quantities.ts";
import { type Exportable, ExportMenu } from "../exports/export-menu.tsx";
import { DeadEnd } from "../shell/dead-end.tsx";
import { PageHeader } from "../shell/page-header.tsx";
import { ButtonLink } from "../ui/button.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import { Disclosure } from "../ui/disclosure.tsx";
import { Facts } from "../ui/facts.tsx";
import { Link } from "../ui/link.tsx";
import { Pager } from "../ui/pager.tsx";
import { pageOf } from "../ui/paging.ts";
import { Age } from "../ui/time.tsx";
import { Verdict } from "../ui/verdict.tsx";
import { LabStatusLabel } from "./lab-status.tsx";
import { LAB_CRUMB, type LabCompareView, labCompareHref } from "./lab-view.ts";
import { describeDone, describeRequest, nameMachine } from "./lab-words.ts";
import { MatchTable } from "./match-table.tsx";
import { largerSide, MATCH_KINDS, type Match, type MatchKind, matchCells } from "./run-matching.ts";
import { setupFacts } from "./run-setup.tsx";
import { WorkloadFilter } from "./workload-filter.tsx";

export function NothingToCompare(): ReactNode {
  return (
    <DeadEnd title="Choose two lab runs" actions={<ButtonLink href="/lab">Go to the scan lab</ButtonLink>}>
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
        {run.advice[0] && <p className="mt-1">{run.advice[0]}</p>}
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
    labCompareHref("/lab/compare", { ...view, ...change });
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
        description="The speed-up with its 95% interval, over the median times of baseline and candidate."
        actions={
          <>
            <WorkloadFilter workloads={workloads} />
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
          <CardEmpty>There is no such cell.</CardEmpty>
        ) : (
          <MatchTable runs={{ a, b }} matches={page.items} />
        )}
        <Pager page={page} hrefFor={(number) => hrefWith({ page: number })} />
      </Card>
    </>
  );
}
