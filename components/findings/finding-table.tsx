"use client";

import type { ReactNode } from "react";
import { NameLink } from "@/components/ui/link.tsx";
import { FINDING_KIND_LABELS } from "@/server/findings/format.ts";
import type { Finding } from "@/server/findings/model.ts";
import { hasRole } from "@/server/platform/model/access.ts";
import { useRole } from "../accounts/access.tsx";
import { Status } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";
import { SeverityStatus } from "./finding-badges.tsx";
import { AT_STAKE, IndexPlace, StateNote, Summary, Suspected } from "./finding-parts.tsx";
import { FindingTriage } from "./finding-triage.tsx";

function severity(finding: Finding): ReactNode {
  if (finding.state === "closed") return <Status tone="good">Closed</Status>;
  return <SeverityStatus severity={finding.severity} />;
}

function subject(finding: Finding): ReactNode {
  return (
    <div className="wrap-anywhere py-0.5">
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
  { header: "Finding", fill: true, cell: subject },
  { header: "Severity", from: "sm", cell: severity },
  { ...AT_STAKE, from: "md" },
  { header: "Raised", numeric: true, from: "lg", cell: ({ openedAt }) => <Age at={openedAt} /> },
];

const TRIAGE: Column<Finding> = {
  header: "Set aside",
  numeric: true,
  cell: (finding) => <FindingTriage finding={finding} compact />,
};

export function FindingTable({ findings }: { findings: Finding[] }): ReactNode {
  const columns = hasRole(useRole(), "operator") ? [...COLUMNS, TRIAGE] : COLUMNS;
  return <Table label="Findings" columns={columns} rows={findings} rowKey={({ id }) => id} />;
}
