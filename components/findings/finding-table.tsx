"use client";

import { type ChangeEvent, type ReactNode, useRef } from "react";
import { useHydrated } from "@/components/live/clock.tsx";
import { NameLink } from "@/components/ui/link.tsx";
import { FINDING_KIND_LABELS } from "@/server/findings/format.ts";
import type { Finding, FindingFilters } from "@/server/findings/model.ts";
import { hasRole } from "@/server/platform/model/access.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { useRole } from "../accounts/access.tsx";
import { Status } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";
import { SeverityStatus } from "./finding-badges.tsx";
import { IndexPlace, RECLAIMABLE, StateNote, Summary, Suspected } from "./finding-parts.tsx";
import { useSelection } from "./finding-selection.ts";
import { FindingTriage } from "./finding-triage.tsx";
import { SelectionBar } from "./selection-bar.tsx";

function severity(finding: Finding): ReactNode {
  if (finding.state === "closed") return <Status tone="good">Closed</Status>;
  return <SeverityStatus severity={finding.severity} />;
}

function subject(finding: Finding): ReactNode {
  return (
    <div className="wrap-anywhere min-w-0 py-0.5">
      <div className="flex flex-wrap items-baseline gap-x-2">
        <NameLink href={`/findings/${finding.id}`}>
          {FINDING_KIND_LABELS[finding.kind]}: {finding.name}
        </NameLink>
        <span className="sm:hidden">{severity(finding)}</span>
        <Suspected finding={finding} />
        <IndexPlace index={finding} />
      </div>
      <p className="text-muted">
        <Summary finding={finding} />
      </p>
      {finding.state !== "open" && (
        <p className="line-clamp-2 text-xs">
          <StateNote finding={finding} />
        </p>
      )}
    </div>
  );
}

const COLUMNS: Column<Finding>[] = [
  { header: "Severity", from: "sm", cell: severity },
  { ...RECLAIMABLE, from: "md" },
  { header: "Since", numeric: true, from: "lg", cell: ({ openedAt }) => <Age at={openedAt} /> },
];

const TRIAGE: Column<Finding> = {
  header: "Actions",
  numeric: true,
  from: "sm",
  cell: (finding) => <FindingTriage finding={finding} compact />,
};

interface FindingTableProps {
  page: Page<Finding>;
  filters: FindingFilters;
  /** Said in place of a table without rows. */
  empty: ReactNode;
}

export function FindingTable({ page, filters, empty }: FindingTableProps): ReactNode {
  const { items } = page;
  const selection = useSelection(items);
  const lastTickedId = useRef<number>(null);
  const isHydrated = useHydrated();

  /** With Shift, also the rows between this one and the last that was ticked. */
  function tick(finding: Finding, { target, nativeEvent }: ChangeEvent<HTMLInputElement>): void {
    const to = items.indexOf(finding);
    const last = items.findIndex(({ id }) => id === lastTickedId.current);
    const from = last >= 0 && (nativeEvent as MouseEvent).shiftKey ? last : to;
    selection.set(items.slice(Math.min(from, to), Math.max(from, to) + 1), target.checked);
    lastTickedId.current = finding.id;
  }

  const cell = (finding: Finding): ReactNode => (
    <div className="flex gap-3">
      <input
        type="checkbox"
        aria-label={`Select ${FINDING_KIND_LABELS[finding.kind]}: ${finding.name}`}
        className="mt-1 size-4 shrink-0 scroll-mt-24 accent-ink"
        disabled={!isHydrated}
        checked={selection.has(finding)}
        onChange={(event) => tick(finding, event)}
      />
      {subject(finding)}
    </div>
  );
  const columns = [{ header: "Finding", fill: true, cell }, ...COLUMNS];
  if (hasRole(useRole(), "operator")) columns.push(TRIAGE);
  return (
    <>
      <SelectionBar {...{ page, filters, selection }} />
      <Table label="Findings" columns={columns} rows={items} rowKey={({ id }) => id} empty={empty} />
    </>
  );
}
