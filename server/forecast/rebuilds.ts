import { formatCounted, formatPercent } from "../platform/format/quantities.ts";
import { formatSpan } from "../platform/format/times.ts";
import { DAY_MS } from "../platform/model/time.ts";
import { median } from "../platform/statistics.ts";
import type { BloatLimits, RebuildOutlook } from "./model.ts";
import { bloatFactor, bloatPercentOf, passes, type Sample } from "./samples.ts";

/** A rebuild that is undone sooner than this is not worth its cost. */
const WORTHWHILE_MS = 7 * DAY_MS;
/** Older rebuilds may have met another workload. */
const RECENT_REBUILDS = 5;
/** Under the thresholds, bloat is back when it reaches this share of its earlier level. */
const BACK_SHARE = 0.8;
/** Less bloat than this is no level to come back to. */
const LEAST_BLOAT_PERCENT = 10;

/** How long one rebuild held. If the bloat never came back, that is a lower bound. */
interface Life {
  heldMs: number;
  cameBack: boolean;
  /** It came back in one step, after staying low. */
  isJump?: boolean;
}

function wastePercent(sample: Sample): number {
  return bloatPercentOf(bloatFactor(sample));
}

/** What counts as "back": the thresholds, or for an index that stays under them, most of its usual bloat. */
function chooseMark(cycles: readonly Sample[][], isLevel: boolean, thresholds: BloatLimits): BloatLimits {
  const [before, now] = cycles.slice(-2).map((cycle) => cycle.slice(-5));
  const level = (samples: Sample[] = []): number => median(samples.map(wastePercent)) ?? 0;
  const usesNow = level(now) > level(before) || (isLevel && level(now) >= LEAST_BLOAT_PERCENT);
  const reference = (usesNow ? now : before) ?? [];
  const isPast = reference.some((sample) => passes(bloatFactor(sample), sample.neededBytes, thresholds));
  if (isPast || level(reference) < LEAST_BLOAT_PERCENT) return thresholds;
  return {
    thresholdPercent: Math.min(thresholds.thresholdPercent, BACK_SHARE * level(reference)),
    thresholdBytes: 0,
  };
}

function measureLife(
  cycle: readonly Sample[],
  rebuiltAtMs: number,
  previous: Sample | undefined,
  mark: BloatLimits,
): Life | null {
  const isPast = cycle.map((sample) => passes(bloatFactor(sample), sample.neededBytes, mark));
  // One measurement may be noise, unless the next shows it too or there is none. Peaks that recur are real.
  const isRecurring = isPast.filter(Boolean).length >= 3;
  const backAt = isPast.findIndex((past, at) => past && (isRecurring || (isPast[at + 1] ?? true)));
  const [before, back, last] = [cycle[backAt - 1], cycle[backAt], cycle.at(-1)];
  if (back === undefined)
    return last === undefined ? null : { heldMs: last.atMs - rebuiltAtMs, cameBack: false };
  if (before === undefined) {
    // The bloat was back at the first measurement. The rebuild came after the one before, which bounds its life.
    const atMostMs = back.atMs - (previous?.atMs ?? rebuiltAtMs);
    return atMostMs > 0 && atMostMs < WORTHWHILE_MS ? { heldMs: atMostMs, cameBack: true } : null;
  }
  const share = (mark.thresholdPercent - wastePercent(before)) / (wastePercent(back) - wastePercent(before));
  const backMs = before.atMs + (share > 0 && share < 1 ? share : 1) * (back.atMs - before.atMs);
  const isJump = backAt >= 2 && wastePercent(before) < LEAST_BLOAT_PERCENT;
  return { heldMs: backMs - rebuiltAtMs, cameBack: true, isJump };
}

/** The median life. A life that has not ended counts only if it is already longer than the usual one. */
function usualLife(lives: readonly Life[]): Life | null {
  const ended = lives.filter(({ cameBack }) => cameBack).map(({ heldMs }) => heldMs);
  const usualMs = median(ended);
  const latest = lives.at(-1);
  if (latest === undefined) return null;
  if (usualMs === null) return { heldMs: Math.max(...lives.map(({ heldMs }) => heldMs)), cameBack: false };
  // The workload has changed for the better.
  if (!latest.cameBack && latest.heldMs > 2 * Math.max(...ended)) return latest;
  const telling = lives.filter(({ heldMs, cameBack }) => cameBack || heldMs > usualMs);
  return {
    heldMs: median(telling.map(({ heldMs }) => heldMs)) as number,
    cameBack: 2 * ended.length >= telling.length,
  };
}

/** `rebuildsMs` is sorted. `isLevel` says that today's bloat is where the index stays. */
export function rebuildOutlook(
  samples: readonly Sample[],
  rebuildsMs: readonly number[],
  isLevel: boolean,
  thresholds: BloatLimits,
): RebuildOutlook {
  const unknown = { earlierRebuilds: rebuildsMs.length, lastsMs: null, lastsAtLeastMs: null, willLast: null };
  if (rebuildsMs.length === 0) {
    return {
      ...unknown,
      summary:
        "Leafwatch has seen no earlier rebuild of this index, so it cannot say how long one would last.",
    };
  }
  const comparable = samples.at(-1)?.isEstimate ? samples : samples.filter(({ isEstimate }) => !isEstimate);
  const starts = [Number.NEGATIVE_INFINITY, ...rebuildsMs].slice(-RECENT_REBUILDS - 1);
  const cycles = starts.map((startMs, at) =>
    comparable.filter(({ atMs }) => atMs >= startMs && atMs < (starts[at + 1] ?? Number.POSITIVE_INFINITY)),
  );
  const mark = chooseMark(cycles, isLevel, thresholds);
  const lives = cycles
    .slice(1)
    .map((cycle, at) => {
      const previous = cycles[at]?.at(-1);
      const found = measureLife(cycle, starts[at + 1] as number, previous, mark);
      // TRUNCATE and a move make a new file too. With no bloat before it, none can have come back.
      return found?.cameBack && previous && wastePercent(previous) < LEAST_BLOAT_PERCENT ? null : found;
    })
    .filter((life): life is Life => life !== null && life.heldMs > 0);
  // One mass delete is no pattern.
  const life = lives.length === 1 && lives[0]?.isJump ? null : usualLife(lives);
  if (life === null) {
    return {
      ...unknown,
      summary: "The earlier rebuilds do not show how long one lasts.",
    };
  }

  const lifeMs = Math.round(life.heldMs);
  const isLong = lifeMs >= WORTHWHILE_MS;
  const level = mark === thresholds ? "the threshold" : formatPercent(mark.thresholdPercent, 0);
  if (!life.cameBack) {
    const summary = `A rebuild has kept bloat under ${level} for at least ${formatSpan(lifeMs)}.`;
    return { ...unknown, lastsAtLeastMs: lifeMs, willLast: isLong ? true : null, summary };
  }
  const advice = isLong
    ? "Expect the next to last as long."
    : "Another will not last either, unless the cause is dealt with first.";
  const evidence = `Going by ${formatCounted(lives.length, "earlier rebuild")}, bloat is back at ${level}`;
  return {
    ...unknown,
    lastsMs: lifeMs,
    willLast: isLong,
    summary: `${evidence} after about ${formatSpan(lifeMs)}. ${advice}`,
  };
}
