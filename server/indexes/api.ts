import { NO_FIGURES, reclaimableBytes } from "../catalog/model/figures.ts";
import type { HorizonPoint } from "../catalog/model/horizon.ts";
import { HISTORY_FIGURES, type HistoryPoint, type IndexEvent } from "../history/model.ts";
import type { HistogramStep, PageMapCell } from "../history/sheets.ts";
import { fieldsOf, sheet, withSummary } from "../platform/exports/sheet.ts";
import type { RangeProbe } from "../probes/model.ts";
import type { JudgedPair } from "../timings/model.ts";
import type { WatchedIndex, WatchedTable } from "./model.ts";

const MAIN_FIGURES = `measuredAt source sizeBytes reclaimableBytes rebuiltBytes rebuiltMarginBytes leafDensityPercent
  densityMarginPoints leafFragmentationPercent fragmentationMarginPoints caveat`;

const RAW_FIGURES = `deadRowBytes sparseLeafBytes freePageBytes unmergedBytes entryCount deadEntryPercent
  sequentialPercent forwardJumpPercent leftDeadLeaves rightDeadLeaves leftWalkCutShort rightWalkCutShort treeLevel
  internalPages leafPages emptyPages deletedPages freePercent freeMarginPoints counts readPath scannedPages
  visitedTablePages pagesHit pagesRead scanMs`;

export const INDEXES = sheet<WatchedIndex>(
  `id serverId serverName database schema name tableSchema table accessMethod ${MAIN_FIGURES} skipReason findings
  scanCount entriesRead observedSince lastUsedAt isUnique isPrimary isValid fillFactorPercent partitionCount parentId
  parentName firstSeenAt unchangedAt droppedAt definition ${RAW_FIGURES}`,
  ({ latest, usage, parent, findings }) => ({
    ...(latest ?? { ...NO_FIGURES, measuredAt: null }),
    ...fieldsOf(usage, ["scanCount", "entriesRead", "observedSince", "lastUsedAt"]),
    ...fieldsOf(parent, ["id", "name"], "parent"),
    findings: findings.map(({ kind, severity }) => `${kind} (${severity})`).join(", "),
  }),
);

/** Without the first few indexes that the list shows under each: those would pass for all of them. */
type TableTotals = Omit<WatchedTable, "indexes">;

export const TABLES = sheet<TableTotals>(
  `serverId serverName database tableSchema table isPartitioned indexCount sizeBytes reclaimableBytes
  leafDensityPercent leafFragmentationPercent scanMs`,
);

/** Where a chart lifts its pen depends on the range that it shows, so that is left out. */
type StoredPoint = Omit<HistoryPoint, "startsSegment">;

export const HISTORY = withSummary(
  sheet<StoredPoint>(`${MAIN_FIGURES} ${RAW_FIGURES}`, (point) => ({
    reclaimableBytes: reclaimableBytes(point),
  })),
  HISTORY_FIGURES,
);

export const INDEX_EVENTS = sheet<IndexEvent>("at kind detail");

export const HORIZONS = withSummary(
  sheet<Omit<HorizonPoint, "startsSegment">>(
    "at ageTransactions holderKind holderName holderXid holderSince holderDetail holderIsActive",
    ({ holder }) => fieldsOf(holder, ["kind", "name", "xid", "since", "detail", "isActive"], "holder"),
  ),
  ["ageTransactions"],
);

const TIMED_SCAN = ["durationMs", "pagesHit", "pagesRead"] as const;

export const TIMINGS = sheet<JudgedPair>(
  `measuredAt first onDurationMs offDurationMs ratio bufferState osCache ioMethod onPagesHit onPagesRead offPagesHit
  offPagesRead`,
  ({ on, off }) => ({ ...fieldsOf(on, TIMED_SCAN, "on"), ...fieldsOf(off, TIMED_SCAN, "off") }),
);

export const PROBES = sheet<RangeProbe>(
  `measuredAt leavesPerThousand rebuiltLeavesPerThousand jumpsPerThousand rebuiltJumpsPerThousand
  tableVisitsPerThousand isWhole stretchCount leafPages entries liveEntries pagesVisited pagesRead scanMs`,
);

export const HISTOGRAMS = sheet<HistogramStep>(
  "measuredAt source fromDensityPercent toDensityPercent leafPages",
);

export const PAGE_MAPS = sheet<PageMapCell>(
  "measuredAt source firstBlock cellPages leafPages internalPages freePages leafDensityPercent",
);
