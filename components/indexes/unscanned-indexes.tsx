"use client";

import type { ReactNode } from "react";
import { describeCounterWindow, UNSCANNED_LIMITS } from "@/server/findings/format.ts";
import type { DatabaseUnscanned } from "@/server/findings/model.ts";
import { formatBytes, formatCount, formatCounted } from "@/server/platform/format/quantities.ts";
import { useHydrated } from "../live/clock.tsx";
import { Card } from "../ui/card.tsx";
import { FoldedSection } from "../ui/fold.tsx";
import { NameLink } from "../ui/link.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";

const MOST_DATABASES = 5;

const COLUMNS: Column<DatabaseUnscanned["indexes"][number]>[] = [
  {
    header: "Index",
    fill: true,
    cell: ({ id, name, tableSchema, table, isYounger }) => (
      <span className="wrap-anywhere">
        <NameLink href={`/indexes/${id}`}>{name}</NameLink>{" "}
        <span className="text-muted text-xs">
          on {tableSchema}.{table}
          {isYounger && " · younger than the counters"}
        </span>
      </span>
    ),
  },
  { header: "Size", numeric: true, cell: ({ sizeBytes }) => formatBytes(sizeBytes) },
  { header: "Index scans", numeric: true, from: "sm", cell: ({ scanCount }) => formatCount(scanCount) },
  {
    header: "Last scan",
    numeric: true,
    cell: ({ scanCount, lastScanAt }) =>
      lastScanAt ? (
        <Age at={lastScanAt} />
      ) : (
        <span className="text-muted">{scanCount > 0 ? "long ago" : "none"}</span>
      ),
  },
];

/** It needs no history, so it is there from the first snapshot. */
export function UnscannedIndexes({ databases }: { databases: DatabaseUnscanned[] }): ReactNode {
  const listed = databases.filter(({ count }) => count > 0).sort((a, b) => b.sizeBytes - a.sizeBytes);
  const count = listed.reduce((sum, one) => sum + one.count, 0);
  const sizeBytes = listed.reduce((sum, one) => sum + one.sizeBytes, 0);
  // The tables start folded, so they are left to the browser.
  const shown = useHydrated() ? listed.slice(0, MOST_DATABASES) : [];
  if (count === 0) return null;
  return (
    <FoldedSection
      title="Not scanned"
      note={`The server's counters show ${formatCounted(count, "index", "indexes")} (${formatBytes(sizeBytes)}) as never or long not scanned.`}
    >
      {shown.map((list) => (
        <Card
          key={list.database}
          title={`Not scanned in ${list.database}`}
          description={`${describeCounterWindow(list)}${list.indexes.length < list.count ? ` The largest ${list.indexes.length} of ${formatCount(list.count)} are listed.` : ""}`}
        >
          <Table
            capped
            label={`Not scanned in ${list.database}`}
            columns={COLUMNS}
            rows={list.indexes}
            rowKey={({ id }) => id}
          />
        </Card>
      ))}
      <p className="text-muted text-xs">
        {listed.length > MOST_DATABASES &&
          `Only the ${MOST_DATABASES} databases with the most such space are shown. `}
        {UNSCANNED_LIMITS}
      </p>
    </FoldedSection>
  );
}
