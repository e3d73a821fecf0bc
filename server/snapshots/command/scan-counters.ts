import { ROOMY_FILL_FACTOR_PERCENT } from "../../catalog/model/hot-updates.ts";
import type { UnscannedIndex, UnscannedIndexes } from "../../catalog/model/table-counts.ts";
import { describeCounterWindow, UNSCANNED_LIMITS } from "../../findings/format.ts";
import { TRIVIAL_BYTES } from "../../findings/model.ts";
import { listUnscanned } from "../../findings/rules/counters/unscanned.ts";
import { formatBytes, formatCount, formatCounted, formatShare } from "../../platform/format/quantities.ts";
import { type Column, formatTable, printable } from "../../platform/terminal/terminal.ts";
import type { MeasuredDatabase } from "./measure-once.ts";
import type { IndexInput } from "./scan-findings.ts";
import type { ScanTableRow } from "./scan-space.ts";

// What `scan` says from the server's counters, besides findings.

const MOST_ROWS = 20;

/** Of the indexes that were asked for. Null if the server does not count. */
export function findUnscanned(seen: MeasuredDatabase, input: IndexInput): UnscannedIndexes | null {
  const list = listUnscanned(...input);
  const askedOids = new Set(seen.chosen.map(({ index }) => index.oid));
  return (
    list && {
      ...list,
      indexes: list.indexes.flatMap(({ subject, ...index }) => (askedOids.has(subject.oid) ? index : [])),
    }
  );
}

const COLUMNS: Column<UnscannedIndex>[] = [
  { title: "NOT SCANNED", align: "left", cell: ({ schema, name }) => `${schema}.${name}` },
  {
    title: "SIZE",
    align: "right",
    cell: ({ sizeBytes }) => (sizeBytes === null ? "-" : formatBytes(sizeBytes)),
  },
  { title: "INDEX SCANS", align: "right", cell: ({ scanCount }) => formatCount(scanCount) },
  { title: "LAST SCAN", align: "left", cell: ({ lastScanAt }) => lastScanAt?.slice(0, 10) ?? "-" },
  { title: "NOTE", align: "left", cell: ({ isYounger }) => (isYounger ? "younger than the counters" : "") },
];

export function unscannedTable(list: UnscannedIndexes | null, showsAll: boolean): string {
  if (!list || list.indexes.length === 0) return "";
  const { indexes } = list;
  const notable = indexes.filter(({ sizeBytes }) => (sizeBytes ?? 0) >= TRIVIAL_BYTES);
  const shown = showsAll ? indexes : (notable.length > 0 ? notable : indexes).slice(0, MOST_ROWS);
  return [
    `The server's counters show ${formatCounted(indexes.length, "index", "indexes")} as never or long not scanned. ${describeCounterWindow(list)}`,
    formatTable(COLUMNS, shown),
    shown.length < indexes.length &&
      `Not shown: ${formatCounted(indexes.length - shown.length, "smaller index", "smaller indexes")}. --all lists them.`,
    UNSCANNED_LIMITS,
  ]
    .filter(Boolean)
    .join("\n");
}

/** Where the cure is room in the pages, and no drop. */
export function fullPageTables(rows: ScanTableRow[], showsAll: boolean): string {
  const full = rows
    .flatMap(({ quotedName, updates }) => (updates?.cause === "full-pages" ? { quotedName, ...updates } : []))
    .sort((a, b) => b.updateCount - a.updateCount);
  if (full.length === 0) return "";
  const shown = showsAll ? full : full.slice(0, MOST_ROWS);
  return [
    `Few updates of these tables are HOT, because their pages are full. A lower fillfactor, such as ${ROOMY_FILL_FACTOR_PERCENT} in place of 100, leaves room in the pages that are filled from then on.`,
    ...shown.map(
      ({ quotedName, updateCount, hotUpdateCount, fillFactorPercent }) =>
        `  ${printable(quotedName)}: ${formatShare(hotUpdateCount, updateCount)} of ${formatCounted(updateCount, "update")}, with fillfactor ${fillFactorPercent}.`,
    ),
    ...(shown.length < full.length
      ? [`  Not shown: ${formatCounted(full.length - shown.length, "table")}. --all lists them.`]
      : []),
  ].join("\n");
}
