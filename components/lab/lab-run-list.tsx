"use client";

import { useQueryState } from "nuqs";
import type { ReactNode } from "react";
import { describeMachine } from "@/server/lab/format.ts";
import type { LabRunSummary } from "@/server/lab/model.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { Needs } from "../accounts/access.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { useHydrated } from "../live/clock.tsx";
import { Button, ButtonLink } from "../ui/button.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import { Link } from "../ui/link.tsx";
import { Pager } from "../ui/pager.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";
import { CellsBar, LabStatusLabel } from "./lab-status.tsx";
import { labCompareView, labListView } from "./lab-view.ts";
import { describeDone, describeRequest, formatGuess, nameMachine } from "./lab-words.ts";
import { useLabProgress } from "./use-lab-progress.ts";

function LiveProgress({ known }: { known: LabRunSummary }): ReactNode {
  const { run, isSilent } = useLabProgress(known);
  const left = run.progress && `, ${formatGuess(run.progress.remainingMs)} left`;
  return (
    <div className="flex items-center justify-end gap-2">
      <CellsBar run={run} className="w-16" />
      {describeDone(run)}
      {isSilent ? ", no answer" : left}
    </div>
  );
}

const COLUMNS: Column<LabRunSummary>[] = [
  { header: "Status", cell: ({ status }) => <LabStatusLabel status={status} /> },
  { header: "Preset and filters", cell: ({ request }) => describeRequest(request), fill: true },
  {
    header: "Machine",
    from: "lg",
    cell: ({ machine }) => (
      <p title={describeMachine(machine)} className="max-w-72 truncate text-muted">
        {nameMachine(machine)}
      </p>
    ),
  },
  { header: "Started", cell: ({ startedAt }) => <Age at={startedAt} />, from: "md" },
  {
    header: "Progress",
    numeric: true,
    cell: (run) => (run.status === "running" ? <LiveProgress known={run} /> : describeDone(run)),
  },
];

export function LabRunList({ runs }: { runs: Page<LabRunSummary> }): ReactNode {
  const [ticked, setTicked] = useQueryState("ticked", labListView.parameters.ticked);
  const hydrated = useHydrated();
  const [a, b] = ticked.toSorted((first, second) => first - second);
  const name: Column<LabRunSummary> = {
    header: "Run",
    cell: ({ id }) => (
      <div className="flex items-center gap-3">
        {runs.total > 1 && (
          <input
            type="checkbox"
            aria-label={`Compare run ${id}`}
            checked={ticked.includes(id)}
            disabled={!hydrated}
            // A third tick takes the place of the oldest.
            onChange={({ target }) =>
              setTicked(target.checked ? [...ticked.slice(-1), id] : ticked.filter((other) => other !== id))
            }
            className="size-3.5 accent-accent"
          />
        )}
        <Link href={`/lab/${id}`} className="link font-medium">
          Run {id}
        </Link>
      </div>
    ),
  };
  const compare = b ? (
    <ButtonLink variant="primary" href={labCompareView.href("/lab/compare", { a, b })}>
      Compare {a} and {b}
    </ButtonLink>
  ) : (
    <Button disabled>Tick two to compare</Button>
  );
  return (
    <Card
      title="Lab runs"
      actions={
        <>
          {runs.total > 1 && compare}
          {runs.total > 0 && <ExportMenu label="The list of runs" path="/lab-runs" />}
        </>
      }
    >
      {runs.total === 0 ? (
        <CardEmpty>
          No runs yet.{" "}
          <Needs role="admin" otherwise="An admin can start one.">
            Start a quick one above to see what the streaming patch gains on this machine.
          </Needs>{" "}
          Runs of <code className="whitespace-nowrap">leafwatch lab</code> appear here too.
        </CardEmpty>
      ) : (
        <Table label="Lab runs" columns={[name, ...COLUMNS]} rows={runs.items} rowKey={({ id }) => id} />
      )}
      <Pager page={runs} hrefFor={(page) => labListView.href("/lab", { page, ticked })} />
    </Card>
  );
}
