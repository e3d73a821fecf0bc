import {
  formatBloat,
  formatCoverage,
  formatDensity,
  formatServerSource,
  rebuildEffect,
} from "../catalog/format.ts";
import { accessMethodOf } from "../catalog/model/access-methods.ts";
import type { WatchedDatabase } from "../catalog/model/listing.ts";
import type { Gap } from "../findings/model.ts";
import { formatTable } from "../indexes/format.ts";
import type { WatchedIndex } from "../indexes/model.ts";
import { OPERATION_KIND_LABELS, OPERATION_STATUS_LABELS } from "../maintenance/format.ts";
import type { OperationSummary } from "../maintenance/model/operation.ts";
import { type Content, html } from "../platform/format/markup.ts";
import {
  formatBytes,
  formatCount,
  formatMarginPoints,
  formatPercent,
  UNKNOWN,
} from "../platform/format/quantities.ts";
import { formatAge } from "../platform/format/times.ts";
import { whyBloatIsUnknown } from "../tables/format.ts";
import type { MeasuredTable } from "../tables/model.ts";
import type { ReportFacts } from "./facts.ts";
import { aside, type Column, leftOut, moment, section, table, utc } from "./parts.ts";

const INDEX_NAME: Column<WatchedIndex> = {
  header: "Index",
  cell: (index) => [
    html`<b>${index.name}</b>`,
    aside(`${accessMethodOf(index).label} on ${formatTable(index)}, in ${index.database}`),
  ],
};

function bloat({ latest }: WatchedIndex | MeasuredTable): Content {
  const effect = rebuildEffect(latest);
  if (!effect) return UNKNOWN;
  return [formatBloat(effect), effect.marginBytes > 0 && aside(`± ${formatBytes(effect.marginBytes)}`)];
}

function withPoints(percent: string, marginPoints: number | null = null): Content {
  return [percent, percent !== UNKNOWN && !!marginPoints && aside(formatMarginPoints(marginPoints))];
}

function provenance({ latest, unchangedAt }: WatchedIndex | MeasuredTable, nowMs: number): Content {
  if (!latest) return "not measured";
  return [
    formatCoverage(latest),
    aside(moment(latest.measuredAt, nowMs)),
    unchangedAt && aside(`Still unchanged ${formatAge(unchangedAt, nowMs)}`),
  ];
}

export function indexesSection({ ranked, nowMs }: ReportFacts): Content {
  if (ranked.total === 0) return null;
  const columns: Column<WatchedIndex>[] = [
    { ...INDEX_NAME, cell: (index) => [INDEX_NAME.cell(index), aside(index.latest?.caveat)] },
    { header: "Bloat", isNumeric: true, cell: bloat },
    { header: "Size", isNumeric: true, cell: ({ latest }) => formatBytes(latest?.sizeBytes ?? null) },
    {
      header: "Density",
      isNumeric: true,
      cell: ({ latest }) => withPoints(formatDensity(latest), latest?.densityMarginPoints),
    },
    {
      header: "Fragmentation",
      isNumeric: true,
      cell: ({ latest }) =>
        withPoints(
          formatPercent(latest?.leafFragmentationPercent ?? null),
          latest?.fragmentationMarginPoints,
        ),
    },
    { header: "Source and age", cell: (index) => provenance(index, nowMs) },
  ];
  return section(
    "Indexes",
    ["The indexes with the most bloat come first.", leftOut(ranked)],
    table(columns, ranked.items),
  );
}

export function tablesSection({ tables, nowMs }: ReportFacts): Content {
  if (tables.total === 0) return null;
  const columns: Column<MeasuredTable>[] = [
    {
      header: "Table",
      cell: (one) => [
        html`<b>${one.schema}.${one.name}</b>`,
        aside(`in ${one.database}`),
        aside(whyBloatIsUnknown(one) ?? one.latest?.caveat),
      ],
    },
    { header: "Bloat", isNumeric: true, cell: bloat },
    { header: "Size", isNumeric: true, cell: ({ latest }) => formatBytes(latest?.sizeBytes ?? null) },
    {
      header: "Index size",
      isNumeric: true,
      cell: (one) => one.indexCount > 0 && formatBytes(one.indexBytes),
    },
    { header: "Source and age", cell: (one) => provenance(one, nowMs) },
  ];
  const note =
    "The tables with the most bloat come first. A table's size counts its TOAST table, and not its indexes.";
  return section("Tables", [note, leftOut(tables)], table(columns, tables.items));
}

export function notCheckedSection({ server }: ReportFacts): Content {
  const columns: Column<Gap>[] = [
    {
      header: "What",
      cell: ({ subject, examples }) => [html`<b>${subject}</b>`, aside(examples.join(", "))],
    },
    { header: "Why", cell: ({ reason }) => reason },
  ];
  return section("Not checked", [], table(columns, server.verdict.notChecked));
}

export function databasesSection({ databases, nowMs }: ReportFacts): Content {
  const watched = databases.filter(({ isWatched }) => isWatched);
  if (watched.length === 0) return null;
  const columns: Column<WatchedDatabase>[] = [
    { header: "Database", cell: ({ name, problem }) => [html`<b>${name}</b>`, aside(problem)] },
    {
      header: "Reclaimable",
      isNumeric: true,
      cell: (one) => (one.indexCount !== 0 || one.tableCount !== 0) && formatBytes(one.totalReclaimableBytes),
    },
    { header: "Size", isNumeric: true, cell: (one) => formatBytes(one.databaseBytes) },
    { header: "Indexes", isNumeric: true, cell: ({ indexCount }) => formatCount(indexCount) },
    {
      header: "Source and age",
      cell: ({ source, listedAt }) => [
        source ? formatServerSource(source) : UNKNOWN,
        aside(listedAt && moment(listedAt, nowMs)),
      ],
    },
  ];
  const note = `${formatCount(watched.length)} of ${formatCount(databases.length)} watched.`;
  return section("Databases", [note], table(columns, watched));
}

export function operationsSection({ operations }: ReportFacts): Content {
  if (operations.total === 0) return null;
  const columns: Column<OperationSummary>[] = [
    { header: "Queued", cell: ({ queuedAt }) => html`<time datetime="${queuedAt}">${utc(queuedAt)}</time>` },
    {
      header: "Operation",
      cell: ({ kind, schema, name, database }) => [
        `${OPERATION_KIND_LABELS[kind]} of ${schema}.${name}`,
        aside(`in ${database}`),
      ],
    },
    {
      header: "Outcome",
      cell: ({ status, reason, cleanUp }) => [
        OPERATION_STATUS_LABELS[status],
        aside(reason),
        aside(cleanUp?.summary),
      ],
    },
    {
      header: "Reclaimed",
      isNumeric: true,
      cell: ({ reclaimedBytes }) => reclaimedBytes !== null && formatBytes(reclaimedBytes),
    },
  ];
  const notes = ["The maintenance that Leafwatch ran on this server, newest first.", leftOut(operations)];
  return section("Operations", notes, table(columns, operations.items));
}
