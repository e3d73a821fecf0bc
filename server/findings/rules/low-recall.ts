import { formatRecall } from "../../catalog/format.ts";
import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import {
  BUILD_DEFAULTS,
  buildOption,
  NEIGHBOUR_COUNT,
  pointInForce,
  type Recall,
  type RecallPoint,
} from "../../catalog/model/recall.ts";
import { formatCount, formatDuration, formatPercent } from "../../platform/format/quantities.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import { vacuum } from "../actions/actions.ts";
import { type BuildOptions, raiseSetting, rebuildWith } from "../actions/recall.ts";
import type { Action } from "../model.ts";
import { countedDeadTuples } from "./dead-share.ts";
import { findMisfit, indexedRows, listsFor, type Misfit, rowsAtBuild } from "./list-fit.ts";
import {
  type CheckResult,
  evidence,
  knownLimit,
  present,
  type Raised,
  type RuleContext,
  type Subject,
  withdrawn,
} from "./subject.ts";

/** A good measurement counts for this long, and until the table has doubled or halved. */
const GOOD_FOR_DAYS = 30;
/** A query's own list is this many times the average only if the centres miss where the rows are. */
const UNEVEN_FROM_RATIO = 3;
/** From this `ef_search`, a graph with few links is better rebuilt. The second is a guess for after a rebuild. */
const COSTLY_EF_SEARCH = 320;
const EF_SEARCH_AFTER_REBUILD = 160;
const MOST_M = 100;
const DEAD_SHARE = 0.2;

const UNEVEN: Omit<Misfit, "summary"> = {
  causeKind: "uneven-lists",
  cause:
    "A few lists hold most of the rows. IVFFlat never moves its centres, so the index was probably built on too few rows, or on rows unlike today's.",
};

/** Clear of the threshold by `margins` times the margin, or halfway from it to 100%. */
function isGood({ recallPercent, marginPoints }: RecallPoint, threshold: number, margins: number): boolean {
  return recallPercent >= Math.min(threshold + margins * marginPoints, (threshold + 100) / 2);
}

/** What cures an index. A `setting` beside a rebuild is a guess, since only the present index could be measured. */
interface Cure extends Pick<Raised, "causeKind" | "cause"> {
  rebuild: BuildOptions | null;
  setting: number | null;
}

interface Fault extends Cure {
  recall: Recall;
  point: RecallPoint;
  summary: string;
  /** The lowest setting that was measured to be enough. */
  enough: RecallPoint | undefined;
}

function bySetting({ settingName }: Recall, enough: RecallPoint): Cure {
  return {
    causeKind: "search-setting",
    cause: `${settingName} is too low for these rows. A higher value cures it, with no rebuild.`,
    ...{ rebuild: null, setting: enough.setting },
  };
}

function isWeakGraph({ structure: { options } }: Subject): boolean {
  return (["m", "ef_construction"] as const).some(
    (name) => buildOption(options, name) < BUILD_DEFAULTS[name],
  );
}

function strongerGraph(subject: Subject): BuildOptions {
  const { options } = subject.structure;
  const own = buildOption(options, "m");
  const m = isWeakGraph(subject) ? Math.max(own, BUILD_DEFAULTS.m) : Math.min(MOST_M, 2 * own);
  return { m, ef_construction: Math.max(8 * m, buildOption(options, "ef_construction")) };
}

/** The curve may have ended with the budget, long before the setting's own limit. */
function tryHigher({ settingName, curve }: Recall, most: number): Cure | null {
  const highest = curve.at(-1)?.setting ?? most;
  if (highest >= most) return null;
  return {
    causeKind: "unknown",
    cause: `No value of ${settingName} up to ${highest} was enough. Higher ones were not tried, for the budget, their time or the planner.`,
    ...{ rebuild: null, setting: Math.min(most, 2 * highest) },
  };
}

function graphCure(subject: Subject, recall: Recall, enough: RecallPoint | undefined): Cure {
  const isWeak = isWeakGraph(subject);
  if (enough && (!isWeak || enough.setting < COSTLY_EF_SEARCH)) return bySetting(recall, enough);
  const untried = isWeak ? null : tryHigher(recall, accessMethodOf(subject).searchSetting?.most ?? 0);
  return (
    untried ?? {
      causeKind: isWeak ? "build-options" : "poor-graph",
      cause: `${isWeak ? "The graph was built with a lower m or ef_construction than pgvector's default" : "The graph does not lead to some of the nearest rows"}, and ${enough ? "only a very high" : "no value of"} ${recall.settingName} makes up for that. It needs a rebuild.`,
      ...{ rebuild: strongerGraph(subject), setting: EF_SEARCH_AFTER_REBUILD },
    }
  );
}

function isUneven({ listSizeRatio }: Recall): boolean {
  return (listSizeRatio ?? 0) >= UNEVEN_FROM_RATIO;
}

function listCure(subject: Subject, recall: Recall, enough: RecallPoint | undefined): Cure {
  const { rowCount, olderRowCount, listSizeRatio } = recall;
  const own = buildOption(subject.structure.options, "lists");
  const misfit = findMisfit(subject, rowCount, recall);
  // Lists that a build on today's rows left uneven would come out the same again.
  const mayEvenOut = isUneven(recall) && 2 * Math.min(subject.firstRowCount ?? 0, olderRowCount) < rowCount;
  const fault = misfit && misfit.causeKind !== "too-few-lists" ? misfit : mayEvenOut && UNEVEN;
  if (!fault) {
    const cure = enough ? bySetting(recall, enough) : tryHigher(recall, own);
    if (cure) return cure;
  }
  // The share of the rows that a good search reads now. With fewer lists it must read a larger one.
  const lists = listsFor(subject, rowCount);
  const probed = enough?.setting ?? 0;
  // The large lists are soon used up, so each further probe takes its share only of the rows that are left.
  const leftShare = (1 - Math.min(1, (listSizeRatio ?? 1) / own)) ** probed;
  const share = Math.min(1, Math.max(probed / own, 1 - leftShare));
  const probes = Math.max(Math.sqrt(lists), lists * (lists < own ? Math.sqrt(share) : share));
  const { causeKind, cause } = fault || UNEVEN;
  return { causeKind, cause: `${cause} It needs a rebuild.`, rebuild: { lists }, setting: Math.ceil(probes) };
}

function findFault(subject: Subject, recall: Recall, point: RecallPoint): Fault | null {
  const threshold = subject.thresholds.recallPercent;
  const { recallPercent, marginPoints, setting } = point;
  const isLow = subject.open["low-recall"]
    ? !isGood(point, threshold, 1)
    : recallPercent + marginPoints < threshold;
  const misfit = findMisfit(subject, recall.rowCount, recall);
  // With most rows in a few lists, a search finds them all only because it reads them all.
  const isSlow = misfit?.causeKind === "built-on-few-rows" && isUneven(recall);
  if (!isLow && !isSlow) return null;
  // Twice the margin, so that the next measurement too is clear of the threshold.
  const enough = recall.curve.find((one) => one.setting >= setting && isGood(one, threshold, 2));
  const cure = accessMethodOf(subject).isTrained ? listCure : graphCure;
  const summary = isLow
    ? `A search finds ${formatRecall(point)} of the ${NEIGHBOUR_COUNT} nearest rows at ${recall.settingName} = ${setting}.`
    : (misfit?.summary ?? "");
  return { ...cure(subject, recall, enough), recall, point, summary, enough };
}

function hasManyDeadTuples({ activity }: Subject, { rowCount }: Recall): boolean {
  return (
    activity !== null && countedDeadTuples(activity) >= DEAD_SHARE * Math.max(rowCount, activity.liveRows)
  );
}

function adviceFor(
  subject: Subject,
  { recall, point, rebuild, enough }: Fault,
  value: number | null,
): Action[] {
  const setting = (why: string): Action | false =>
    value !== null && value > point.setting && raiseSetting(subject, recall, value, why);
  if (rebuild)
    return present(
      rebuildWith(subject, rebuild),
      setting("Skip this if recall is high enough after the rebuild."),
    );
  if (!enough) return present(setting("Then measure recall again."));
  const effect = `At ${enough.setting}, recall was ${formatRecall(enough)}, and a search took ${formatDuration(enough.searchMs)} instead of ${formatDuration(point.searchMs)}.`;
  const bySetting = present(
    setting(value === enough.setting ? effect : `${effect} Another index needs ${value}.`),
  );
  if (accessMethodOf(subject).isTrained || !isWeakGraph(subject)) return bySetting;
  return [...bySetting, rebuildWith(subject, strongerGraph(subject))].map((one) => ({
    ...one,
    isAlternative: true,
  }));
}

const COMMON = { kind: "low-recall", severity: "warning", mustPersist: false, bytesAtStake: null } as const;

function buildEvidence(subject: Subject, rows: number | null): Parameters<typeof evidence>[0] {
  const { isTrained } = accessMethodOf(subject);
  const names = isTrained ? (["lists"] as const) : (["m", "ef_construction"] as const);
  const built = isTrained ? rowsAtBuild(subject) : null;
  return {
    Options: names.map((name) => `${name} = ${buildOption(subject.structure.options, name)}`).join(", "),
    Rows: rows !== null && formatCount(rows),
    "Rows at the earliest count": built !== null && built < (rows ?? 0) / 2 && formatCount(built),
  };
}

function partitionCaution({ parentOid }: Subject): string | false {
  return (
    parentOid !== null &&
    "This changes one partition. New partitions take their options from the parent index."
  );
}

function measuredFinding(subject: Subject, fault: Fault, value: number | null): Raised {
  const { recall, point, enough, rebuild, summary, cause, causeKind } = fault;
  const { settingName, listSizeRatio } = recall;
  const hasDead = !accessMethodOf(subject).isTrained && hasManyDeadTuples(subject, recall);
  return {
    ...{ ...COMMON, isSuspected: false, summary, cause, causeKind },
    evidence: evidence({
      Recall: `${formatRecall(point)}, from ${formatCount(recall.queryCount)} queries`,
      Threshold: formatPercent(subject.thresholds.recallPercent, 0),
      [settingName]: `${point.setting}, ${subject.applicationSetting ? "as stated for the application" : "the database's own"}`,
      "Lowest setting that was enough": enough && `${enough.setting}, with ${formatRecall(enough)}`,
      ...buildEvidence(subject, recall.rowCount),
      "Rows older than the index": causeKind === "built-on-few-rows" && formatCount(recall.olderRowCount),
      "A query's list":
        (isUneven(recall) || causeKind === "built-on-few-rows") &&
        listSizeRatio !== null &&
        `at least ${listSizeRatio.toFixed(1)} times the average`,
      "Recall measured": `${recall.measuredAt.slice(0, 16).replace("T", " ")} UTC`,
    }),
    actions: present(hasDead && vacuum(subject), ...adviceFor(subject, fault, value)),
    cautions: present(
      hasDead &&
        "Entries of dead tuples take places among a search's candidates, so VACUUM alone may be enough.",
      !subject.applicationSetting &&
        `If the application or its role sets ${settingName} itself, state that value on the index's Recall tab, or give scan --ef-search or --probes.`,
      rebuild &&
        "What a rebuild gives cannot be measured beforehand. Afterwards, a measurement shows the lowest setting that is enough.",
      rebuild && partitionCaution(subject),
      "Measure recall again after a change.",
    ),
  };
}

function suspectedFinding(subject: Subject, misfit: Misfit, rows: number): Raised {
  const lists = listsFor(subject, rows);
  return {
    ...{ ...COMMON, ...misfit, isSuspected: true },
    evidence: evidence(buildEvidence(subject, rows)),
    actions: [rebuildWith(subject, { lists })],
    cautions: present(
      "This rests on the catalog's row counts, which may include rows without a vector. Measuring recall settles it.",
      `The number of lists changes what ivfflat.probes must be. With ${formatCount(lists)}, start from ${Math.ceil(Math.sqrt(lists))}.`,
      partitionCaution(subject),
    ),
  };
}

/** The table's pages tell its growth, since the catalog's row counts include rows without a vector. */
function isOutdated({ measuredAt, tableBytes, rowCount }: Recall, subject: Subject): boolean {
  const hasGrown = (subject.activity?.heapBytes ?? 0) > 2 * tableBytes;
  const hasShrunk = 2 * (indexedRows(subject) ?? rowCount) < rowCount;
  const ageMs = Date.now() - Date.parse(measuredAt);
  return ageMs > GOOD_FOR_DAYS * DAY_MS || hasGrown || hasShrunk;
}

function withoutFault(
  subject: Subject,
  point: RecallPoint | undefined,
  { hasHistory }: RuleContext,
): CheckResult {
  const { recall, recallGap, thresholds } = subject;
  if (recall && point && !(hasHistory && isOutdated(recall, subject)))
    return point.recallPercent >= thresholds.recallPercent
      ? "clear"
      : knownLimit("Recall is below the threshold, but by less than its margin of error.");
  const rows = indexedRows(subject);
  const misfit = findMisfit(subject, rows);
  if (misfit && rows !== null) return suspectedFinding(subject, misfit, rows);
  if (recallGap) return recallGap;
  const how = hasHistory ? "Measure it on the index's Recall tab." : "Add --recall to measure it.";
  let why = "Recall has not been measured since the index was built.";
  if (recall)
    why = point
      ? "Recall was last measured long ago, or on a table of another size."
      : "Recall has not been measured at the application's setting.";
  return withdrawn(knownLimit(`${why} ${how}`));
}

/** Judges a database's vector indexes together, since they share its settings: all are advised the highest value. */
export function checkRecall<Judged extends Subject>(
  subjects: readonly Judged[],
  context: RuleContext,
): Map<Judged, CheckResult> {
  const judged = subjects
    .filter((subject) => subject.isValid && !subject.isPartitioned && accessMethodOf(subject).isApproximate)
    .map((subject) => {
      const { recall, applicationSetting = null } = subject;
      const point = recall ? pointInForce(recall, applicationSetting) : undefined;
      return { subject, point, fault: recall && point ? findFault(subject, recall, point) : null };
    });
  const highest = new Map<string, number>();
  for (const { subject, fault } of judged)
    if (fault?.setting && !subject.applicationSetting)
      highest.set(subject.accessMethod, Math.max(fault.setting, highest.get(subject.accessMethod) ?? 0));
  return new Map(
    judged.map(({ subject, point, fault }): [Judged, CheckResult] => {
      if (!fault) return [subject, withoutFault(subject, point, context)];
      const shared = subject.applicationSetting ? null : highest.get(subject.accessMethod);
      return [subject, measuredFinding(subject, fault, shared ?? fault.setting)];
    }),
  );
}
