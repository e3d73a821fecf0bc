import type { ReactNode } from "react";
import type { Finding } from "@/server/findings/model.ts";
import { formatTable } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatBytes, formatCount } from "@/server/platform/format/quantities.ts";
import { groupBy } from "@/server/platform/model/grouping.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { findingsHref } from "../findings/finding-view.ts";
import { ButtonLink } from "../ui/button.tsx";
import { Card, CardBody } from "../ui/card.tsx";
import { type Fact, Facts } from "../ui/facts.tsx";
import { NameLink } from "../ui/link.tsx";
import { Tag } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { countIndexes } from "./coverage-words.ts";

/** The evidence that is about the change, and not about one index. */
const SHARED_LABELS = ["Collation", "Version", "Sort order", "Case mapping", "Noticed"];
const MOST_CHANGES = 4;

function sharedFacts({ evidence }: Finding): Fact[] {
  return evidence.flatMap(({ label, value }): Fact[] =>
    SHARED_LABELS.includes(label) ? [[label, value]] : [],
  );
}

/** One upgrade changes a collation in every database, and harms indexes in several ways. Its worst finding stands for it. */
function changeOf(finding: Finding): string {
  const standbyCause = finding.causeKind.startsWith("standby-") && finding.cause;
  return JSON.stringify([standbyCause, sharedFacts(finding).filter(([label]) => label !== "Noticed")]);
}

const COLUMNS: Column<WatchedIndex>[] = [
  {
    header: "Index",
    fill: true,
    cell: ({ id, name, isUnique }) => (
      <span className="wrap-anywhere">
        <NameLink href={`/indexes/${id}`}>{name}</NameLink> {isUnique && <Tag warning>unique</Tag>}
      </span>
    ),
  },
  { header: "Table", from: "md", cell: formatTable },
  { header: "Database", from: "sm", cell: ({ database }) => database },
  { header: "Size", numeric: true, cell: ({ latest }) => formatBytes(latest?.sizeBytes ?? null) },
];

interface CollationCardProps {
  serverId: number;
  findings: Finding[];
  /** Those that the findings are about, with a partitioned index for its partitions. */
  indexes: Page<WatchedIndex>;
}

/** Every index has a finding of its own. This tells them as the one event that they are. */
export function CollationCard({ serverId, findings, indexes }: CollationCardProps): ReactNode {
  if (findings.length === 0) return null;
  const changes = [...groupBy(findings, changeOf)];
  return (
    <Card
      title="Changed collations"
      description="Each of these indexes stays in doubt until it passes a full check or is rebuilt. Unique ones come first, since they may have let duplicates in."
      actions={
        <ButtonLink href={findingsHref({ server: serverId, kind: "collation-changed" })}>
          See the findings
        </ButtonLink>
      }
      footer={[
        indexes.total > indexes.items.length &&
          `The first ${formatCount(indexes.items.length)} of ${countIndexes(indexes.total)}.`,
        changes.length > MOST_CHANGES && "The findings tell of further changes.",
        "Refresh a collation's version last: that ends the server's warning, and mends nothing.",
      ]
        .filter(Boolean)
        .join(" ")}
    >
      {changes.slice(0, MOST_CHANGES).map(
        ([change, [first]]) =>
          first && (
            <CardBody key={change}>
              <Facts facts={sharedFacts(first)} />
              <p className="max-w-4xl text-pretty text-muted text-sm">{first.cause}</p>
            </CardBody>
          ),
      )}
      <Table
        capped
        label="Indexes in doubt"
        columns={COLUMNS}
        rows={indexes.items.toSorted((a, b) => Number(b.isUnique) - Number(a.isUnique))}
        rowKey={({ id }) => id}
      />
    </Card>
  );
}
