import { formatSource } from "../../catalog/format.ts";
import type { TableSpace } from "../../catalog/model/table-space.ts";
import { formatBytes, formatCounted, formatShare, withMargin } from "../../platform/format/quantities.ts";
import { hasUnwritableName, UNWRITABLE_NAME } from "../../platform/format/sql-text.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { type Advice, noStatement } from "../actions/drop.ts";
import { type BloatedTable, rewriteCautions, rewriteTables, vacuumTables } from "../actions/tables.ts";
import { causeInCatalog } from "./catalogs.ts";
import { describeCorruptIndex, holdBack, touchesTable } from "./corruption/precedence.ts";
import { checkForeignKeys } from "./counters/foreign-keys.ts";
import { findHoldback, type Holdback, holdbackEvidence, type Vacuumed } from "./holdback.ts";
import {
  blindSpot,
  type CheckResult,
  type CheckResults,
  evidence,
  isRaised,
  isUnchecked,
  knownLimit,
  present,
  type Raised,
  type RuleContext,
  reaches,
  severityOf,
  type TableContext,
  type TableSubject,
  type Unchecked,
} from "./subject.ts";
import {
  type BloatParts,
  describeCause,
  isExplained,
  isWorkingSpace,
  mainCause,
  partsOf,
  sumParts,
} from "./table-causes.ts";

const KIND = "table-bloat";
/** A default sample's margin is far below this share of the size. */
const WIDE_MARGIN_SHARE = 0.05;
/** A smaller part of the bloat is not worth a step of its own. */
const NOTABLE_SHARE = 0.1;
/** Keeps an open finding from changing its severity back and forth. */
const LENIENCY = 1.15;

const NOT_MEASURED = knownLimit("Not measured yet. A later snapshot will measure it, as the budget allows.");
const SMALL_SAMPLE = knownLimit(
  "The sample was too small to tell whether the table is bloated. Raise the page budget, or run an exact scan.",
);
export const MAY_BE_LOADING = knownLimit(
  "The table has grown by rows that a row sample cannot see, and an open transaction may be loading them. Measure it again once that has ended.",
);

/** A table whose bloat reaches the thresholds. */
interface Measured {
  table: TableSubject;
  space: TableSpace;
  parts: BloatParts;
}

function isBloat(table: TableSubject, bloatBytes: number, sizeBytes: number, marginBytes = 0): boolean {
  const { bloatBytes: leastBytes, bloatPercent } = table.thresholds;
  const bar = Math.max(leastBytes, (bloatPercent / 100) * sizeBytes);
  return bloatBytes > 0 && reaches(table, KIND, bloatBytes, bar, marginBytes);
}

function isTooSmall(table: TableSubject, sizeBytes: number): boolean {
  const { tinyBytes, bloatBytes } = table.thresholds;
  return sizeBytes === 0 || sizeBytes < tinyBytes || !reaches(table, KIND, sizeBytes, bloatBytes);
}

/** Only a failure on a table that is known to be large spoils a verdict. Missing rights are a known limit. */
function whyUnread(table: TableSubject, { blockBytes }: RuleContext): Unchecked | null {
  const { skip, space, catalogPages } = table;
  if (!skip || skip.kind === "unchanged" || (skip.kind === "postponed" && space?.source)) return null;
  const isLarge = !isTooSmall(table, space?.sizeBytes ?? catalogPages * blockBytes);
  return skip.kind === "error" && isLarge ? blindSpot(skip.reason) : knownLimit(skip.reason);
}

/** Rows that are not committed yet look like free space to a row sample, and are on no counter. */
export function isUnseenGrowth({ table, space, parts }: Measured, { blockBytes }: RuleContext): boolean {
  const grownBytes = space.sizeBytes - table.catalogPages * blockBytes;
  const unseenBytes = parts.bloatBytes - parts.droppedBytes - parts.deadBytes;
  return (
    space.source === "rows" &&
    Math.min(grownBytes, unseenBytes) > parts.bloatBytes / 2 &&
    (parts.spareRows === 0 ? parts.rowsDeleted === 0 : !isExplained(parts))
  );
}

function measure(table: TableSubject, context: RuleContext): Measured | "clear" | Unchecked {
  const { space } = table;
  const unread = whyUnread(table, context);
  if (space && isTooSmall(table, space.sizeBytes)) return "clear";
  if (!space || space.rebuiltBytes === null)
    return unread ?? (space?.caveat ? knownLimit(space.caveat) : NOT_MEASURED);
  const parts = partsOf(table, space, space.rebuiltBytes);
  const { sizeBytes, bloatBytes, marginBytes } = parts;
  if (!isBloat(table, bloatBytes, sizeBytes, marginBytes)) {
    const mayHideBloat =
      marginBytes > WIDE_MARGIN_SHARE * sizeBytes && isBloat(table, bloatBytes + marginBytes, sizeBytes);
    return unread ?? (mayHideBloat ? SMALL_SAMPLE : "clear");
  }
  const measured = { table, space, parts };
  const hasOpenTransaction = context.conditions?.horizon?.holder?.kind.endsWith("transaction");
  return hasOpenTransaction && isUnseenGrowth(measured, context) ? MAY_BE_LOADING : measured;
}

function isMeasured(result: ReturnType<typeof measure>): result is Measured {
  return typeof result === "object" && "parts" in result;
}

function toVacuumed({ schema, quotedName, hasAutovacuum, counters }: TableSubject): Vacuumed {
  const activity = { hasAutovacuum, vacuumedAt: counters?.vacuumedAt ?? null };
  return { schema, structure: { quotedTable: quotedName }, activity };
}

function toBloated({ table, parts }: Measured): BloatedTable {
  const { sizeBytes, bloatBytes, tailBytes } = parts;
  return {
    ...{ table, bloatBytes },
    emptyTailBytes: tailBytes >= NOTABLE_SHARE * bloatBytes ? tailBytes : 0,
    copyBytes: sizeBytes - bloatBytes + table.rebuiltIndexBytes,
  };
}

interface Situation {
  /** Null unless dead tuples are a notable part of the bloat. */
  holdback: Holdback | null;
  isHeldBack: boolean;
  isReused: boolean;
  /** Cutting off the empty pages would close the finding. */
  isVacuumEnough: boolean;
}

function advise(all: Measured[], situation: Situation, context: TableContext): Advice {
  const { holdback, isHeldBack, isReused, isVacuumEnough } = situation;
  const tables = all.map(toBloated);
  const toVacuum = tables.filter(({ emptyTailBytes }) => emptyTailBytes > 0 || holdback || isReused);
  const actions = present(
    ...(holdback?.actions ?? []),
    toVacuum.length > 0 && { ...vacuumTables(toVacuum, context), isAlternative: isVacuumEnough || isReused },
    ...rewriteTables(tables, context).map((action) => ({
      ...action,
      needsDecision: action.needsDecision || isHeldBack || isReused,
    })),
  );
  if (actions.some(({ statement }) => hasUnwritableName(statement))) return noStatement(UNWRITABLE_NAME);
  const isFreeSpace = all.some(({ parts }) => mainCause(parts, isHeldBack) !== "dropped-column");
  const cautions = present(
    isHeldBack
      ? "Deal with what holds the xmin horizon back first. Until then VACUUM frees nothing, and VACUUM FULL copies the dead tuples."
      : isFreeSpace &&
          !isVacuumEnough &&
          !isReused &&
          "If the table will grow again, it needs no rewrite: new rows reuse the space that VACUUM frees.",
    ...(holdback?.cautions ?? []),
    ...rewriteCautions(
      all.map(({ table }) => table),
      context,
    ),
  );
  return { actions, cautions };
}

/** `all` is the subject alone, or its partitions with the most bloated first. */
function raise(subject: TableSubject, all: [Measured, ...Measured[]], context: TableContext): Raised {
  const [worst, ...rest] = all;
  const parts = sumParts([worst.parts, ...rest.map((one) => one.parts)]);
  const { sizeBytes, bloatBytes, marginBytes, deadBytes, tailBytes } = parts;
  const vacuumed = toVacuumed(worst.table);
  const holdback =
    deadBytes >= NOTABLE_SHARE * bloatBytes ? findHoldback(vacuumed, context, "dead tuples") : null;
  const isHeldBack = holdback?.isBlocked ?? false;
  const isReused = !isHeldBack && isWorkingSpace(parts, subject.open[KIND] === "info" ? LENIENCY : 1);
  const asOpen = { ...subject, open: { [KIND]: "warning" as const } };
  const isVacuumEnough = !isBloat(asOpen, bloatBytes - tailBytes, sizeBytes - tailBytes, marginBytes);
  const causeKind = isReused ? "working-space" : mainCause(parts, isHeldBack);
  const { cause, ...described } = describeCause(causeKind, parts, context.blockBytes);
  const told = present(cause, (isHeldBack || causeKind === "dead-tuples") && holdback?.cause).join(" ");
  const { actions, cautions } = advise(all, { holdback, isHeldBack, isReused, isVacuumEnough }, context);
  const amount = withMargin(bloatBytes, marginBytes, formatBytes);
  const isSpread = worst.table !== subject;
  // A standby cannot see the primary's open transactions.
  const isSuspected = !context.conditions?.horizon && isUnseenGrowth(worst, context);
  return {
    kind: KIND,
    severity: isReused ? "info" : severityOf(subject, KIND, bloatBytes),
    isSuspected,
    // Autovacuum cuts off the end by itself.
    mustPersist: isSuspected || (isVacuumEnough && holdback?.kind === "vacuum-due"),
    summary: isSpread
      ? `${amount} of bloat is spread over ${formatCounted(all.length, "small partition")}.`
      : `${amount} (${formatShare(bloatBytes, sizeBytes)}) of this ${formatBytes(sizeBytes)} ${subject.isMaterializedView ? "materialized view" : "table"} is bloat${isReused ? ", but it keeps reusing that space" : ""}.`,
    causeKind,
    cause: subject.isCatalog ? causeInCatalog(subject.quotedName, { cause: told }).cause : told,
    evidence: [
      ...evidence({
        "Size after rewrite": formatBytes(sizeBytes - bloatBytes),
        "Most bloated partition": isSpread && worst.table.name,
        fillfactor: worst.table.fillFactorPercent < 100 && String(worst.table.fillFactorPercent),
      }),
      ...described.evidence,
      ...evidence({
        ...(holdback && holdbackEvidence(vacuumed, context)),
        Source: formatSource(worst.space.source),
      }),
    ],
    bytesAtStake: bloatBytes,
    actions,
    cautions: present(...cautions, worst.space.caveat),
  };
}

/** Bloat that is spread so thinly that no partition has enough for a finding of its own. */
function spreadBloat(
  parent: TableSubject,
  partitions: [TableSubject, CheckResult][],
  context: TableContext,
): CheckResult {
  const small = partitions.flatMap(([partition, result]) => {
    const thresholds = { ...partition.thresholds, bloatBytes: 0 };
    return result === "clear" ? { ...partition, open: parent.open, thresholds } : [];
  });
  const results = small.map((partition) => ({ partition, result: measure(partition, context) }));
  const [worst, ...rest] = results
    .flatMap(({ result }) => (isMeasured(result) ? result : []))
    .sort((a, b) => b.parts.bloatBytes - a.parts.bloatBytes);
  const sum = worst && sumParts([worst.parts, ...rest.map(({ parts }) => parts)]);
  const isMuch = (bytes: number, marginBytes = 0): boolean =>
    reaches(parent, KIND, bytes, parent.thresholds.bloatBytes, marginBytes);
  if (worst && sum && isMuch(sum.bloatBytes, sum.marginBytes))
    return raise(parent, [worst, ...rest], context);

  // Each of these is too small to matter, but together they may hide enough. A larger one is a gap of its own.
  const unknown = results.flatMap(({ partition, result }) =>
    result === "clear" || isMeasured(result) ? [] : { sizeBytes: partition.space?.sizeBytes ?? 0, result },
  );
  const mostBytes = unknown.reduce((total, { sizeBytes }) => total + sizeBytes, sum?.bloatBytes ?? 0);
  if (unknown[0] && isMuch(mostBytes)) return unknown[0].result;
  return (parent.open[KIND] && partitions.map(([, result]) => result).find(isUnchecked)) || "clear";
}

/** Judges all the tables of one database. No byte is in two findings. */
export function diagnoseTables<Judged extends TableSubject>(
  tables: readonly Judged[],
  context: TableContext,
): Map<Judged, CheckResults> {
  function judge(table: TableSubject): CheckResult {
    const result = table.isPartitioned ? "clear" : measure(table, context);
    return isMeasured(result) ? raise(table, [result], context) : result;
  }
  const own = tables.map((table): [Judged, CheckResult] => [table, judge(table)]);
  const ofKeys = checkForeignKeys(tables, context);
  const byRoot = groupBy(own, ([{ rootOid }]) => rootOid);
  return new Map(
    own.map(([table, result]) => {
      const partitions = byRoot.get(table.oid);
      const spread = partitions && !isRaised(result) && spreadBloat(table, partitions, context);
      const found = spread && spread !== "clear" ? spread : result;
      if (table.corruptIndex && isRaised(found))
        holdBack(found, describeCorruptIndex(table.corruptIndex), touchesTable);
      const keys = ofKeys.get(table);
      return [table, { [KIND]: found, ...(keys && { "unindexed-foreign-key": keys }) }];
    }),
  );
}
