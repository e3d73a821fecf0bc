import { clearBloatBytes } from "../../catalog/format.ts";
import { reclaimableBytes } from "../../catalog/model/figures.ts";
import { sumUpdates, type TableUpdates } from "../../catalog/model/hot-updates.ts";
import type { CatalogTable } from "../../catalog/model/listing.ts";
import { type TableSpace, UNMEASURED_TABLE } from "../../catalog/model/table-space.ts";
import { sumOf } from "../../findings/rules/counters/counts.ts";
import { formatBytes, formatCount, formatCounted } from "../../platform/format/quantities.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { type Column, formatTable } from "../../platform/terminal/terminal.ts";
import type { MeasuredDatabase } from "./measure-once.ts";
import { bloatShare } from "./scan-table.ts";

// What `scan` says of tables, and of the database as a whole.

/** These names are public: scripts read them from JSON. */
export interface ScanTableRow
  extends Omit<TableSpace, "sizeBytes" | "toastBytes">,
    Pick<CatalogTable, "schema" | "name" | "quotedName" | "fillFactorPercent"> {
  database: string;
  /** For a partition: the quoted name of the table at the top of its tree. */
  partitionOf: string | null;
  /** Null for a table that was locked or dropped. */
  sizeBytes: number | null;
  toastBytes: number | null;
  reclaimableBytes: number | null;
  skipReason: string | null;
  /** Since the counters began. Null on a standby, and where the server does not count. */
  updates: TableUpdates | null;
}

const UNKNOWN_SPACE = { sizeBytes: null, toastBytes: null, ...UNMEASURED_TABLE };

/** Those with pages of their own, so that sizes can be added up. */
export function toTableRows({ listing, chosenTables, spaceOf, skipOf }: MeasuredDatabase): ScanTableRow[] {
  const names = new Map(listing.tables.map(({ oid, quotedName }) => [oid, quotedName]));
  const indexesOn = groupBy(listing.indexes, ({ structure }) => structure.tableOid);
  const { commitCount } = listing.progress;
  return chosenTables.map((table) => {
    const { schema, name, quotedName, fillFactorPercent, parentOid } = table;
    const space = spaceOf(table) ?? UNKNOWN_SPACE;
    const indexScanCount = sumOf(indexesOn.get(table.oid) ?? [], ({ counters }) => counters?.scanCount);
    return {
      database: listing.database.name,
      ...{ schema, name, quotedName, fillFactorPercent },
      partitionOf: names.get(parentOid ?? 0) ?? null,
      ...space,
      reclaimableBytes: reclaimableBytes(space),
      skipReason: skipOf(table)?.reason ?? null,
      updates: listing.conditions && sumUpdates([table], { indexScanCount, commitCount }),
    };
  });
}

export function spaceSummary(rows: ScanTableRow[], databaseBytes: number | null): string {
  const whole = `Database size: ${formatBytes(databaseBytes)}.`;
  if (rows.length === 0) return whole;
  const sum = (bytesOf: (row: ScanTableRow) => number | null): number =>
    rows.reduce((total, row) => total + (bytesOf(row) ?? 0), 0);
  const unknownCount = rows.filter(({ rebuiltBytes }) => rebuiltBytes === null).length;
  const isKnown =
    unknownCount === 0 || rows.some(({ rebuiltBytes, sizeBytes }) => rebuiltBytes !== null && sizeBytes);
  const exception =
    isKnown && unknownCount > 0
      ? `, not counting ${formatCounted(unknownCount, "table")} of unknown bloat`
      : "";
  return [
    `${formatCounted(rows.length - unknownCount, "table")} measured, ${formatCount(unknownCount)} skipped.`,
    `Total size: ${formatBytes(sum(({ sizeBytes }) => sizeBytes))}.`,
    `Reclaimable by rewrites: ${formatBytes(isKnown ? sum(clearBloatBytes) : null)}${exception}.\n${whole}`,
  ].join(" ");
}

const MOST_ROWS = 20;
/** A table with less bloat than either is listed only by `--all`. */
const NOTABLE = { share: 0.1, bytes: 100 * 1024 };

function bytesColumn(title: string, bytesOf: (row: ScanTableRow) => number | null): Column<ScanTableRow> {
  return { title, align: "right", cell: (row) => (bytesOf(row) === null ? "-" : formatBytes(bytesOf(row))) };
}

/** `rows` come with the most bloat first. */
export function bloatedTables(rows: ScanTableRow[], showsAll: boolean): string {
  const bloated = rows.filter(
    (row) => (clearBloatBytes(row) ?? 0) >= Math.max(NOTABLE.bytes, NOTABLE.share * (row.sizeBytes ?? 0)),
  );
  const shown = showsAll ? rows : bloated.slice(0, MOST_ROWS);
  if (shown.length === 0) return "";
  const remarkOf = ({ skipReason, caveat }: ScanTableRow): string | null => skipReason ?? caveat;
  const remarks = [...new Set(shown.flatMap((row) => remarkOf(row) ?? []))];
  const columns: Column<ScanTableRow>[] = [
    { title: "TABLE", align: "left", cell: ({ quotedName }) => quotedName },
    bytesColumn("SIZE", ({ sizeBytes }) => sizeBytes),
    bytesColumn("TOAST", ({ toastBytes }) => toastBytes || null),
    bytesColumn("BLOAT", (row) => row.reclaimableBytes),
    { title: "BLOAT %", align: "right", cell: (row) => bloatShare(row) ?? "-" },
    { title: "SOURCE", align: "left", cell: ({ source }) => source ?? "-" },
    {
      title: "NOTE",
      align: "left",
      cell: (row) => (remarkOf(row) ? `[${remarks.indexOf(remarkOf(row) ?? "") + 1}]` : ""),
    },
  ];
  const notes = [
    shown.length < rows.length &&
      `Not shown: ${formatCounted(rows.length - shown.length, "table")} with less or unknown bloat. --all lists them.`,
    "A table's SIZE counts its TOAST table and no index. Its BLOAT is that size less the predicted size after VACUUM FULL.",
    ...remarks.map((remark, at) => `[${at + 1}] ${remark}`),
  ];
  return [formatTable(columns, shown), "", ...notes.filter(Boolean)].join("\n");
}
