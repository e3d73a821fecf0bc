import type { ReactNode } from "react";
import { RECLAIMABLE } from "@/components/findings/finding-parts.tsx";
import { subjectHref } from "@/components/findings/finding-view.ts";
import { NameLink } from "@/components/ui/link.tsx";
import type { Finding } from "@/server/findings/model.ts";
import { formatCounted, withUnbrokenSizes } from "@/server/platform/format/quantities.ts";
import { groupBy } from "@/server/platform/model/grouping.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { FindingBadges, SeverityStatus } from "../findings/finding-badges.tsx";
import { IndexPlace, Suspected } from "../findings/finding-parts.tsx";
import { Card } from "../ui/card.tsx";
import { Link } from "../ui/link.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { FixLink } from "./fix-link.tsx";

const LISTED_INDEXES = 5;

/** A subject's worst finding, with all of its findings. */
type Row = Finding & { all: Finding[] };

function subject(row: Row): ReactNode {
  return (
    <div className="wrap-anywhere py-0.5">
      <div className="flex flex-wrap items-baseline gap-x-2">
        <NameLink href={subjectHref(row)}>{row.name}</NameLink>
        <FindingBadges findings={row.all} />
        <Suspected finding={row} />
        <IndexPlace index={row} />
      </div>
      <p className="text-muted">{withUnbrokenSizes(row.summary)}</p>
    </div>
  );
}

const COLUMNS: Column<Row>[] = [
  { header: "Index or table", fill: true, cell: subject },
  { header: "Severity", from: "md", cell: ({ severity }) => <SeverityStatus severity={severity} /> },
  { ...RECLAIMABLE, from: "sm" },
  { header: "Fix", cell: (row) => <FixLink finding={row} /> },
];

/** `findings` is the head of the `total` open ones, worst first. */
export function WorstFindings({ findings, total }: { findings: Finding[]; total: number }): ReactNode {
  const bySubject = groupBy(findings, ({ serverId, database, schema, name }) =>
    JSON.stringify([serverId, database, schema, name]),
  );
  const rows = [...bySubject.values()]
    .flatMap((all) => (all[0] ? { ...all[0], all } : []))
    .slice(0, LISTED_INDEXES);
  return (
    <Card
      title="Worst findings"
      description="From all servers, by severity and then by reclaimable space."
      actions={
        <>
          <ExportMenu
            label="Every open finding"
            path="/findings"
            others={[{ label: "Every index, on all servers", path: "/indexes" }]}
          />
          <Link className="link text-sm" href="/findings">
            {formatCounted(total, "open finding")}
          </Link>
        </>
      }
    >
      <Table label="Worst findings" columns={COLUMNS} rows={rows} rowKey={({ id }) => id} />
    </Card>
  );
}
