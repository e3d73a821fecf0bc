import type { ReactNode } from "react";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatCount, formatCounted } from "@/server/platform/format/quantities.ts";
import type { IndexStatements, ServedStatement } from "@/server/workload/model.ts";
import type { StoredProof } from "@/server/workload/proof/model.ts";
import { indexTabHref } from "../indexes/index-tabs.ts";
import { Card } from "../ui/card.tsx";
import { TextLink } from "../ui/link.tsx";
import { Pager } from "../ui/pager.tsx";
import { pageOf } from "../ui/paging.ts";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";
import { Verdict } from "../ui/verdict.tsx";
import { describeRegression } from "./proofs.tsx";
import { HIDDEN_TEXT, STATEMENT_COLUMNS, StatementLink } from "./statement-table.tsx";
import { advisorHref, pagedView } from "./workload-view.ts";
import { describeWindow } from "./workload-words.ts";

const ROWS_PER_PAGE = 10;

const COLUMNS: Column<ServedStatement>[] = [
  { header: "Statement", fill: true, cell: (one) => <StatementLink {...one} /> },
  STATEMENT_COLUMNS.time,
  STATEMENT_COLUMNS.calls,
  STATEMENT_COLUMNS.mean,
  {
    header: "If it were dropped",
    from: "md",
    cell: ({ fallback, isFallbackKnown }) =>
      fallback ? (
        <TextLink href={indexTabHref(fallback.id, "statements")}>{fallback.name}</TextLink>
      ) : (
        <span className="text-muted">{isFallbackKnown ? "no other index would serve it" : "unknown"}</span>
      ),
  },
];

interface ServedProps {
  index: WatchedIndex;
  served: IndexStatements;
}

export function ServedVerdict({ index, served, proof }: ServedProps & { proof?: StoredProof }): ReactNode {
  const { isOn, plannedAt, total } = served;
  if (proof?.verdict === "regressed") return <Verdict headline={`${describeRegression(proof)}.`} />;
  const advisor = <TextLink href={advisorHref(index.serverId)}>Advisor</TextLink>;
  if (index.droppedAt) return <Verdict headline="This index has been dropped, and serves no statement." />;
  if (plannedAt === null)
    return (
      <Verdict headline="It is unknown which statements this index serves.">
        {isOn ? (
          <>The {advisor} has not planned this database's statements yet.</>
        ) : (
          <>Turn on the {advisor} to see them.</>
        )}
      </Verdict>
    );
  const createdAt = proof?.change === "created" ? proof.changedAt : index.firstSeenAt;
  if (plannedAt < createdAt && total === 0)
    return (
      <Verdict
        headline={
          proof?.verdict === "improved"
            ? "Statements have become cheaper with this index."
            : "It is not yet known which statements this index serves."
        }
      >
        It is newer than the plans. The next run of the {advisor} lists its statements.
      </Verdict>
    );
  return (
    <Verdict
      headline={
        total > 0
          ? `This index serves ${formatCounted(total, "statement")}.`
          : "No planned statement scans this index."
      }
    >
      The {advisor} made the plans <Age at={plannedAt} />. A generic plan can differ from the real one, and
      constraints use indexes too, so only the count of index scans can show that an index is unused.
    </Verdict>
  );
}

export function ServedStatements({ index, served, page }: ServedProps & { page: number }): ReactNode {
  const { statements, total, window } = served;
  if (statements.length === 0 || index.droppedAt) return null;
  const shown = pageOf(statements, page, ROWS_PER_PAGE);
  const notes = [
    window && `From pg_stat_statements, counted ${describeWindow(window)}.`,
    total > statements.length && `Only the ${formatCount(statements.length)} with the most time are listed.`,
    statements[0]?.isTextHidden && HIDDEN_TEXT,
  ];
  return (
    <Card title="Statements that it serves" footer={notes.filter(Boolean).join(" ")}>
      <Table label="Statements" columns={COLUMNS} rows={shown.items} rowKey={({ id }) => id} />
      <Pager
        page={shown}
        hrefFor={(page) => pagedView.href(indexTabHref(index.id, "statements"), { page })}
      />
    </Card>
  );
}
