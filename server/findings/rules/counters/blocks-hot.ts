import { accessMethodOf } from "../../../catalog/model/access-methods.ts";
import {
  earnsLittle,
  MANY_UPDATES,
  ROOMY_FILL_FACTOR_PERCENT,
  sumUpdates,
  type TableUpdates,
} from "../../../catalog/model/hot-updates.ts";
import { type CounterWindow, windowMs } from "../../../catalog/model/table-counts.ts";
import { formatCount, formatCounted, formatNames, formatShare } from "../../../platform/format/quantities.ts";
import { DAY_MS } from "../../../platform/model/time.ts";
import { summariesAllowHot } from "../../../platform/model/versions.ts";
import { type Advice, noStatement } from "../../actions/drop.ts";
import { lowerFillFactor } from "../../actions/fill-factor.ts";
import { type FamiliesByTable, type Family, isUsersOwn, keysOf, shortName } from "../families.ts";
import { isTrusted } from "../overlap.ts";
import {
  type CheckResult,
  type CountedTable,
  evidence,
  knownLimit,
  present,
  type Raised,
  type RuleContext,
  withdrawn,
} from "../subject.ts";
import { adviseDrop } from "../unused.ts";
import { describeWindow, filesOf, scanCountOf, sumOf } from "./counts.ts";

// An update is HOT if it changes no indexed column and its page has room. The counters can show that an indexed
// column changes, but not which one. Only the statements, or the lack of any other suspect, tell that.

const LEAST_UPDATES_PER_DAY = 100;
/** The part of the statements' rows that a drop must make HOT. */
const WORTHWHILE_SHARE = 0.3;
const MOST_NAMED = 3;

const TOO_EARLY = knownLimit(
  "Too few updates have been counted since a reset, or since the table's indexes changed.",
);
const UNCLEAR = withdrawn(
  knownLimit(
    "Few of the table's updates are HOT. Before PostgreSQL 16, the counters may not tell an indexed column from full pages. Try a lower fillfactor first.",
  ),
);

/** What the indexes of one table share. */
interface Scene {
  tables: CountedTable[];
  updates: TableUpdates;
  window: Pick<CounterWindow, "since" | "until">;
  /** The window starts after the table's indexes last changed. */
  isRecent: boolean;
  /** All that end HOT for their columns. */
  blockers: Family[];
}

interface Verdict {
  columns: string[];
  /** Statements are known to set them. */
  isKnown: boolean;
  /** Other suspects: those that are needed, and those that earn little too. */
  rivals: Family[];
  fellows: Family[];
  standIns: Family[];
}

/** Keys, INCLUDE columns, and those that an expression or the predicate reads. */
function columnsOf({ root: { structure } }: Family): string[] {
  const keys = structure.keys.flatMap(({ value, isExpression }) => (isExpression ? [] : value));
  return [...new Set([...keys, ...structure.included, ...(structure.computedFrom ?? [])])];
}

/** An index ends HOT from the moment that it is in the catalog, also while it is invalid. */
function blocksHot({ root }: Family, { conditions }: RuleContext): boolean {
  return !(accessMethodOf(root).hasBlockRanges && summariesAllowHot(conditions?.versionNumber ?? 0));
}

function sceneOf(family: Family, byTable: FamiliesByTable, context: RuleContext): Scene | null {
  const { counted } = context;
  const tables = filesOf(family).flatMap(({ structure }) => counted?.tables.get(structure.tableOid) ?? []);
  if (!counted) return null;
  const isBusy = sumOf(tables, ({ counters }) => counters?.rowsUpdated) >= MANY_UPDATES;
  if (!isBusy && !family.root.open["blocks-hot"]) return null;
  const all = [...new Set(tables.flatMap(({ oid }) => byTable.get(oid) ?? []))];
  const { commitCount, since, until } = counted.writes;
  const updates = sumUpdates(tables, { indexScanCount: sumOf(all, scanCountOf), commitCount });
  const [recent] = tables.flatMap(({ recentUpdates }) => recentUpdates?.since ?? []).sort();
  const blockers = all.filter((one) => blocksHot(one, context));
  return (
    updates && {
      tables,
      updates,
      blockers,
      window: { since: recent ?? since, until },
      isRecent: Boolean(recent),
    }
  );
}

function isLittleUsed(family: Family, { tables, updates }: Scene): boolean {
  const scanCount = scanCountOf(family);
  // A partition's index saves the scan of only that partition.
  const tablePages = sumOf(tables, ({ catalogPages }) => catalogPages) / tables.length;
  return scanCount !== null && earnsLittle({ ...updates, scanCount, tablePages });
}

function couldGo(family: Family, scene: Scene): boolean {
  const { isUnique, isValid, structure, hasStaleCounters } = family.root;
  const hasDuties = isUnique || structure.isExclusion || structure.isReplicaIdentity;
  const isCounted = structure.tableKind !== "distributed" && !hasStaleCounters;
  return isValid && !hasDuties && isCounted && isUsersOwn(family) && isLittleUsed(family, scene);
}

/** Writing an entry visits a page. So an index with fewer visits was built after the updates, or is partial. */
function sawUpdates(family: Family, { updates, isRecent }: Scene): boolean {
  const visits = sumOf(filesOf(family), ({ pageVisitCount }) => pageVisitCount);
  return isRecent || visits >= updates.updateCount - updates.hotUpdateCount;
}

/** The statements' columns, unless they fail to explain the counters, as when a trigger or a function sets the column. */
function knownUpdates(
  { tables, blockers, updates }: Scene,
  family: Family,
  context: RuleContext,
): CountedTable["updatedColumns"] {
  const parent = context.counted?.tables.get(family.root.structure.tableOid);
  const all = [...new Set(present(parent, ...tables))].flatMap(({ updatedColumns }) => updatedColumns ?? []);
  const indexed = new Set(blockers.filter(({ root }) => !root.isPrimary).flatMap(columnsOf));
  const explained = all.filter(({ columns }) => columns.some((column) => indexed.has(column)));
  const rowsOf = (some: typeof all): number => sumOf(some, ({ rowCount }) => rowCount);
  const areEnough = rowsOf(all) >= Math.min(MANY_UPDATES, updates.updateCount / 2);
  return areEnough && 2 * rowsOf(explained) > rowsOf(all) ? all : undefined;
}

/** Null if dropping the index would gain nothing, or there is no sign that it would. */
function blame(
  family: Family,
  scene: Scene,
  keepers: Map<Family, Family>,
  context: RuleContext,
): Verdict | null {
  // One that is to go in favour of another hands its scans to that one.
  const staying = scene.blockers.filter((one) => !keepers.has(one));
  const standsInForBusy = (one: Family): boolean =>
    scene.blockers.some((other) => keepers.get(other) === one && !isLittleUsed(other, scene));
  const idle = staying.filter((one) => couldGo(one, scene) && !standsInForBusy(one));
  const serverOf = (keyOid: number): Family | undefined =>
    staying.find(
      (one) =>
        !idle.includes(one) &&
        isTrusted(one) &&
        keysOf(one).some(({ oid, isFullyServed }) => oid === keyOid && isFullyServed),
    );
  const droppable = idle.filter((one) => keysOf(one).every(({ oid }) => serverOf(oid)));
  if (!droppable.includes(family)) return null;

  const needed = staying.filter((one) => !droppable.includes(one));
  if (needed.some(({ root }) => root.structure.usesWholeRow)) return null;
  const held = new Set(needed.flatMap(columnsOf));
  const freed = (one: Family): string[] => columnsOf(one).filter((column) => !held.has(column));
  const standIns = [...new Set(keysOf(family).flatMap(({ oid }) => serverOf(oid) ?? []))];
  const others = droppable.filter((one) => one !== family && freed(one).length > 0);
  if (freed(family).length === 0) return null;

  const known = knownUpdates(scene, family, context);
  if (!known) {
    // A key that identifies its row is seldom changed.
    const rivals = needed.filter(({ root }) => !root.isUnique || root.structure.predicate !== null);
    const isAlone = rivals.length + others.length === 0;
    if (!sawUpdates(family, scene) && !(isAlone && family.root.structure.predicate !== null)) return null;
    const fellows = others.filter((one) => sawUpdates(one, scene) || one.root.structure.predicate !== null);
    return { columns: freed(family), isKnown: false, rivals, fellows, standIns };
  }
  if (!sawUpdates(family, scene) && family.root.structure.predicate === null) return null;
  const blocking = new Set(needed.filter(({ root }) => !root.isPrimary).flatMap(columnsOf));
  const sets = (one: Family, { columns }: (typeof known)[number]): boolean =>
    freed(one).some((column) => columns.includes(column));
  const helped = known.filter(
    (one) => sets(family, one) && !one.columns.some((column) => blocking.has(column)),
  );
  const rowsOf = (some: typeof known): number => sumOf(some, ({ rowCount }) => rowCount);
  if (rowsOf(helped) < WORTHWHILE_SHARE * rowsOf(known)) return null;
  const columns = freed(family).filter((column) => helped.some((one) => one.columns.includes(column)));
  const fellows = others.filter((other) => helped.some((one) => sets(other, one)));
  return { columns, isKnown: true, rivals: [], fellows, standIns };
}

function namesOf(families: Family[]): string {
  return formatNames(
    families.map(({ root }) => shortName(root)),
    MOST_NAMED,
  );
}

function advise(
  family: Family,
  scene: Scene,
  verdict: Verdict,
  byTable: FamiliesByTable,
  context: RuleContext,
): Advice {
  const { isKnown, fellows, standIns } = verdict;
  const { hasHistory, unregisteredStandbys, counted } = context;
  if (fellows.length > 0 && !isKnown)
    return noStatement(
      "No statement is given, because several indexes could be the cause. Find out which columns the updates set. Leafwatch does that where it may read pg_stat_statements.",
    );
  if (unregisteredStandbys === null || (hasHistory && family.root.idleMs === null))
    return noStatement("No statement is given until the index scans of every standby are known.");
  if (unregisteredStandbys > 0 && !hasHistory)
    return noStatement(
      `No statement is given: queries on ${formatCounted(unregisteredStandbys, "standby", "standbys")} may use this index, and one server's counters do not show that.`,
    );
  const { actions, cautions } = adviseDrop(family, standIns, byTable, unregisteredStandbys);
  if (actions.length === 0) return { actions, cautions };
  const { updateCount, newPageUpdateCount, fillFactorPercent } = scene.updates;
  const lacksRoom =
    fillFactorPercent > ROOMY_FILL_FACTOR_PERCENT && 2 * (newPageUpdateCount ?? 0) > updateCount;
  const isWide = scene.tables.some(({ kind }) => kind !== "ordinary");
  const scans = counted?.scans;
  const isShort = ((scans && windowMs(scans)) ?? 0) < family.root.thresholds.unusedDays * DAY_MS;
  return {
    actions: present(...actions, lacksRoom && !isWide && lowerFillFactor(scene.tables)).map((action) => ({
      ...action,
      needsDecision: true,
    })),
    cautions: present(
      scans &&
        `Index scans were counted ${describeWindow(scans)}, and the index may be younger.${isShort ? " That is too short to show that no query needs it." : ""}`,
      ...cautions,
      fellows.length > 0 &&
        `The updates become HOT only once ${namesOf(fellows)} ${fellows.length > 1 ? "are" : "is"} dropped too.`,
      !isKnown &&
        !scene.isRecent &&
        "The counters also cover any index that has since been dropped. Check that the updates change this one's columns.",
    ),
  };
}

function explain({ updates }: Scene, { columns, isKnown, rivals, fellows }: Verdict): string {
  const named = formatNames(columns, MOST_NAMED);
  const others = [...rivals, ...fellows];
  const proof =
    updates.newPageUpdateCount === null
      ? "Almost no update is HOT, although some must have found room on their page, so they seem to change an indexed column."
      : "Most updates that found room on their page were still not HOT, so they change an indexed column.";
  const which = isKnown
    ? `Statements set ${named}, which no needed index has.`
    : others.length > 0
      ? `The counters do not say which. This index is on ${named}, but the cause may as well be ${namesOf(others)}.`
      : `This index is on ${named}. Apart from unique keys, no other index of the table can be the cause.`;
  return `${proof} ${which} An update that is not HOT writes a new entry to every index of the table.`;
}

function raise(family: Family, scene: Scene, verdict: Verdict, advice: Advice): Raised {
  const { updateCount, hotUpdateCount, newPageUpdateCount } = scene.updates;
  const { isKnown, rivals, fellows, columns } = verdict;
  const scanCount = scanCountOf(family) ?? 0;
  const hasOthers = !isKnown && rivals.length + fellows.length > 0;
  const stayedCount = newPageUpdateCount === null ? null : updateCount - newPageUpdateCount;
  const isProven =
    100 * (stayedCount ?? 0) >= updateCount &&
    sawUpdates(family, scene) &&
    !scene.blockers.some(({ root }) => root.isUnique && !root.isPrimary);
  const isSuspected = !isKnown && (hasOthers || !isProven);
  const scans = scanCount === 0 ? "no index scans" : `only ${formatCounted(scanCount, "index scan")}`;
  return {
    kind: "blocks-hot",
    severity: hasOthers ? "info" : "warning",
    isSuspected,
    mustPersist: false,
    summary: `This index ${hasOthers ? "may keep" : "keeps"} updates from being HOT, and has had ${scans}. Of ${formatCount(updateCount)} updates of its table, ${formatShare(hotUpdateCount, updateCount)} were HOT.`,
    cause: explain(scene, verdict),
    causeKind: isKnown ? "updated-column" : hasOthers ? "several-suspects" : "only-suspect",
    evidence: evidence({
      Updates: `${formatCount(updateCount)} ${describeWindow(scene.window)}`,
      "HOT updates": formatCount(hotUpdateCount),
      "Not HOT on the same page": stayedCount !== null && formatCount(stayedCount - hotUpdateCount),
      "Moved to another page": newPageUpdateCount !== null && formatCount(newPageUpdateCount),
      "Index scans": formatCount(scanCount),
      Columns: columns.join(", "),
    }),
    bytesAtStake: null,
    ...advice,
  };
}

/** It does not apply, and gives nothing, where a table has few updates. `keepers` are of duplicate and redundant indexes. */
export function checkHotUpdates(
  family: Family,
  byTable: FamiliesByTable,
  keepers: Map<Family, Family>,
  context: RuleContext,
): CheckResult | undefined {
  const scene = sceneOf(family, byTable, context);
  if (!scene) return undefined;
  const { updateCount, cause } = scene.updates;
  const days = (windowMs(scene.window) ?? 0) / DAY_MS;
  if (updateCount < MANY_UPDATES) return family.root.open["blocks-hot"] && days < 1 ? TOO_EARLY : undefined;
  if (cause === null || cause === "full-pages" || updateCount < LEAST_UPDATES_PER_DAY * days) return "clear";
  const verdict = blame(family, scene, keepers, context);
  if (!verdict) return "clear";
  if (cause === "unclear" && !verdict.isKnown) return UNCLEAR;
  return raise(family, scene, verdict, advise(family, scene, verdict, byTable, context));
}
