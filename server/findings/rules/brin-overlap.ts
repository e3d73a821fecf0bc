import type { RangeCheck } from "../../catalog/model/range-check.ts";
import { formatBytes, formatPercent, withMargin } from "../../platform/format/quantities.ts";
import { rebuild, rebuildCautions, summarize } from "../actions/actions.ts";
import { reorder } from "../actions/reorder.ts";
import {
  type CheckResult,
  evidence,
  knownLimit,
  NOT_MEASURED,
  present,
  type Raised,
  reaches,
  type Subject,
  withdrawn,
} from "./subject.ts";

// A BRIN index fails when a narrow search reads far more of its table than it must.

/** Rows that arrive from several sessions at once always blur the edges of neighbouring ranges. */
const DISORDER_RATIO = 3;
const SIZE_ONLY = knownLimit("The overlap of its ranges has not been measured yet.");
const ONE_COLUMN = knownLimit("Of an index with several columns, only one is judged.");

type Cause = Pick<Raised, "cause" | "causeKind" | "actions" | "cautions">;

/** Whether reading that much more of the table is a fault. */
function isTooMuch(subject: Subject, { tableBytes }: RangeCheck, points: number, marginPoints = 0): boolean {
  const { brinOverlapPercent, brinOverlapBytes } = subject.thresholds;
  const bar = Math.max(brinOverlapPercent, (100 * brinOverlapBytes) / tableBytes);
  return reaches(subject, "brin-overlap", points, bar, marginPoints);
}

function unsummarized(subject: Subject): Cause {
  const isAutomatic = subject.structure.options.some((option) => /^autosummarize=(t|on|y|1)/i.test(option));
  return {
    cause: `${formatPercent(subject.figures.unsummarizedPercent, 0)} of the table is in ranges that have no summary yet, and every search reads those. VACUUM summarizes new ranges, and so does autovacuum if autosummarize is on.`,
    causeKind: "unsummarized",
    actions: [summarize(subject)],
    cautions: [
      isAutomatic
        ? "The index has autosummarize on, so autovacuum is off or behind, or its queue of requests overflowed."
        : "To keep up with new rows, set autosummarize = on with ALTER INDEX, which locks the index briefly.",
    ],
  };
}

function stale(subject: Subject, { isPartial }: RangeCheck): Cause {
  return {
    cause:
      "The summaries are wider than the live rows need. An insert or an update widens a summary, and neither a delete nor VACUUM narrows it again.",
    causeKind: "stale-summaries",
    actions: [rebuild(subject)],
    cautions: present(
      isPartial &&
        "Only a part of each sampled range was read. If the rest holds outliers, a rebuild will help less.",
      ...rebuildCautions(subject),
    ),
  };
}

function outOfOrder(
  subject: Subject,
  all: readonly Subject[],
  check: RangeCheck,
  multiIsEnough: boolean,
): Cause {
  return {
    cause: multiIsEnough
      ? "Most rows are in order, but a few outliers stretch the summaries of their ranges. A rebuild does not cure that."
      : "The rows are not stored in the order of the column, so many ranges span the same values. A rebuild does not cure that.",
    causeKind: multiIsEnough ? "outliers" : "out-of-order",
    ...reorder(subject, all, (check.keyPosition ?? 1) - 1, multiIsEnough ? check.multiOpclass : null),
  };
}

/** The cause whose cure leaves no finding. The sampling margin has had its say already. */
function findCause(subject: Subject, all: readonly Subject[], check: RangeCheck): Cause | null {
  const { searchReadPercent: now, rebuiltReadPercent: rebuilt, leastReadPercent: least } = subject.figures;
  if (rebuilt === null || least === null) return null;
  const isDisorder = (percent: number): boolean =>
    percent >= DISORDER_RATIO * least && isTooMuch(subject, check, percent - least);
  if (isDisorder(rebuilt)) {
    const { multiReadPercent: multi } = check;
    // It is an estimate, so it must pass with room to spare.
    const multiIsEnough = multi !== null && !isTooMuch(subject, check, 2 * (multi - least));
    return outOfOrder(subject, all, check, multiIsEnough);
  }
  if (now === null || !isTooMuch(subject, check, now - rebuilt)) return null;
  const summarized = check.summarizedReadPercent ?? now;
  const staysStale =
    isTooMuch(subject, check, summarized - rebuilt) || summarized - rebuilt > now - summarized;
  return staysStale ? stale(subject, check) : unsummarized(subject);
}

function raise(subject: Subject, check: RangeCheck, cause: Cause, readPercent: number): Raised {
  const {
    searchReadPercent,
    searchReadMarginPoints,
    rebuiltReadPercent,
    leastReadPercent,
    unsummarizedPercent,
  } = subject.figures;
  const { tableBytes, keyPosition, summarizedReadPercent, multiReadPercent, isPartial, notChecked } = check;
  const { keys } = subject.structure;
  const column = keyPosition !== null && keys[keyPosition - 1]?.value;
  const shown = (percent: number | null): string | false => percent !== null && formatPercent(percent);
  const bytesOf = (percent: number): number => Math.round((tableBytes * percent) / 100);
  const hedge = rebuiltReadPercent === null ? "at least " : searchReadPercent === null ? "about " : "";
  const share = `${hedge}${formatPercent(readPercent, 0)}`;
  const rebuiltMarginPoints = searchReadPercent === null ? searchReadMarginPoints : null;
  const could =
    leastReadPercent === null ? "" : `, where ${formatPercent(Math.max(leastReadPercent, 0.1))} would do`;
  return {
    ...cause,
    kind: "brin-overlap",
    severity: "warning",
    isSuspected: isPartial && cause.causeKind === "stale-summaries",
    mustPersist: false,
    summary: `A search for one value${column ? ` of ${column}` : ""} reads ${share} of the table (${formatBytes(bytesOf(readPercent))})${could}.`,
    evidence: evidence({
      "A search reads":
        searchReadPercent !== null && withMargin(searchReadPercent, searchReadMarginPoints, formatPercent),
      "Unsummarized ranges": shown(unsummarizedPercent),
      "After summarizing": Boolean(unsummarizedPercent) && shown(summarizedReadPercent),
      "After a rebuild":
        rebuiltReadPercent !== null && withMargin(rebuiltReadPercent, rebuiltMarginPoints, formatPercent),
      "With minmax-multi": cause.causeKind === "outliers" && shown(multiReadPercent),
      "If the table were sorted": shown(leastReadPercent),
    }),
    bytesAtStake: bytesOf(readPercent - (leastReadPercent ?? 0)),
    cautions: present(
      ...cause.cautions,
      column && keys.length > 1 && `Of the index's columns, only ${column} was judged.`,
      notChecked && `Not everything was checked. ${notChecked}`,
    ),
  };
}

/** `all` are the indexes of its database. */
export function brinOverlap(subject: Subject, all: readonly Subject[]): CheckResult {
  const {
    rangeCheck: check,
    searchReadPercent,
    rebuiltReadPercent,
    leastReadPercent,
    unsummarizedPercent,
  } = subject.figures;
  if (!check) return subject.figures.sizeBytes === null ? NOT_MEASURED : SIZE_ONLY;
  if (!isTooMuch(subject, check, 100)) return "clear";
  const readPercent = searchReadPercent ?? rebuiltReadPercent ?? unsummarizedPercent;
  const unchecked = check.notChecked === null ? null : knownLimit(check.notChecked);
  if (readPercent === null) return unchecked ?? NOT_MEASURED;

  const marginPoints = subject.figures.searchReadMarginPoints ?? 0;
  const isFault = isTooMuch(subject, check, readPercent - (leastReadPercent ?? 0), marginPoints);
  const onlyUnsummarized = rebuiltReadPercent === null && isTooMuch(subject, check, readPercent);
  const cause = isFault && (onlyUnsummarized ? unsummarized(subject) : findCause(subject, all, check));
  if (cause) return raise(subject, check, cause, readPercent);
  // What could be measured has passed, so a finding that rested on it is over.
  if (unchecked) return withdrawn(unchecked);
  // An open finding was about the column that has now passed.
  return subject.structure.keys.length > 1 && !subject.open["brin-overlap"] ? ONE_COLUMN : "clear";
}
