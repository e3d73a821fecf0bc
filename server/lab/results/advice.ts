import { formatCount, formatCounted, formatNames, formatRatio } from "../../platform/format/quantities.ts";
import { median } from "../../platform/statistics.ts";
import { describeCell, formatComparison, isTooNoisy } from "../format.ts";
import { IO_METHODS, type IoMethod, type LabCell } from "../model.ts";
import { compareRuns } from "./cells.ts";

type Measured = LabCell & { ratio: number };

const DEFAULT_IO_METHOD: IoMethod = "worker";
const DEFAULT_COMBINE_LIMIT_KB = 128;
/** A smaller gain is not worth leaving a default for. */
const WORTHWHILE_RATIO = 1.05;

const FEWEST_SELF_CHECKS = 20;

function typicalRatio(cells: Measured[]): string {
  return formatRatio(median(cells.map(({ ratio }) => ratio)));
}

/** Reads that leave shared buffers are all that an I/O setting can change. Cold ones say the most about a disk. */
function coldest(cells: Measured[]): { cells: Measured[]; where: string } {
  const cold = cells.filter(({ cache }) => cache === "cold");
  if (cold.length > 0) return { cells: cold, where: "from disk" };
  return { cells: cells.filter(({ cache }) => cache === "os-cache"), where: "from the OS cache" };
}

/**
 * Two settings never share a round, so their times are not comparable. Their gains over one and the
 * same baseline are. Gives how much more `others` gain than `usual`, over all rounds of the cases that both have.
 */
function advantage(others: Measured[], usual: Measured[]): ReturnType<typeof compareRuns> {
  const caseOf = (cell: Measured): string =>
    [cell.workload, cell.indexType, cell.rows, cell.order, cell.ioCombineLimitKb && cell.ioMethod].join();
  const pairs = others.flatMap((other) =>
    usual.filter((cell) => caseOf(cell) === caseOf(other)).map((cell) => ({ other, cell })),
  );
  const gainsOf = ({ baselineMs, candidateMs }: Measured): number[] =>
    baselineMs.map((ms, round) => ms / (candidateMs[round] as number));
  return compareRuns(
    pairs.flatMap(({ other }) => gainsOf(other)),
    pairs.flatMap(({ cell }) => gainsOf(cell)),
  );
}

/** The setting with the largest gain over the default that is both clear and worthwhile. */
function bestSetting<Value>(
  cells: Measured[],
  settingOf: (cell: Measured) => Value,
  usual: Value,
): { value: Value; gain: string } | "default" | null {
  const withValue = (value: Value): Measured[] => cells.filter((cell) => settingOf(cell) === value);
  const rivals = [...new Set(cells.map(settingOf))]
    .filter((value) => value !== usual)
    .map((value) => ({ value, ...advantage(withValue(value), withValue(usual)) }))
    .filter((rival) => rival.interval !== null && !isTooNoisy(rival));
  const [best] = rivals
    .filter(({ verdict, ratio }) => verdict === "faster" && (ratio ?? 0) >= WORTHWHILE_RATIO)
    .sort((a, b) => (b.ratio ?? 0) - (a.ratio ?? 0));
  if (best) return { value: best.value, gain: formatComparison(best) };
  return rivals.length > 0 ? "default" : null;
}

function ioMethodAdvice(measured: Measured[]): string | null {
  const { cells, where } = coldest(measured.filter(({ experiment }) => experiment === "streaming"));
  if (cells.length === 0) return null;
  const gains = IO_METHODS.flatMap((method) => {
    const own = cells.filter(({ ioMethod }) => ioMethod === method);
    return own.length === 0 ? [] : [`${typicalRatio(own)} with ${method}`];
  });
  const evidence = `When reading ${where}, the median speed-up from streaming was ${formatNames(gains, gains.length)}.`;
  const best = bestSetting(cells, ({ ioMethod }) => ioMethod, DEFAULT_IO_METHOD);
  if (best === null)
    return `${evidence} To choose an io_method, compare ${DEFAULT_IO_METHOD} with at least one other, over enough rounds to tell them apart.`;
  if (best === "default")
    return `Keep io_method = ${DEFAULT_IO_METHOD}, since no other was clearly faster. ${evidence}`;
  return `io_method = ${best.value} suits this machine, at ${best.gain} the speed of ${DEFAULT_IO_METHOD}. ${evidence}`;
}

function combineLimitAdvice(measured: Measured[]): string | null {
  const { cells, where } = coldest(measured.filter(({ experiment }) => experiment === "combine-limit"));
  const best = bestSetting(cells, ({ ioCombineLimitKb }) => ioCombineLimitKb, DEFAULT_COMBINE_LIMIT_KB);
  if (best === null) return null;
  if (best === "default")
    return `Keep io_combine_limit = ${DEFAULT_COMBINE_LIMIT_KB}kB: no other limit was clearly faster at reading ${where}.`;
  const isCapped = (best.value ?? 0) > DEFAULT_COMBINE_LIMIT_KB;
  const need = isCapped ? " On PostgreSQL 18, raise io_max_combine_limit too, which needs a restart." : "";
  return `io_combine_limit = ${best.value}kB ran at ${best.gain} the speed of the default when reading ${where}.${need}`;
}

function regressionAdvice(measured: Measured[]): string {
  const slower = measured.filter(({ verdict }) => verdict === "slower").sort((a, b) => a.ratio - b.ratio);
  const total = formatCounted(measured.length, "comparison");
  if (!slower[0]) return `The run made ${total}, and found no clear slowdown.`;
  return `The run made ${total}, and found ${formatCounted(slower.length, "clear slowdown")}. The worst ran at ${formatComparison(slower[0])} the speed (${describeCell(slower[0])}).`;
}

function selfCheckAdvice(measured: Measured[]): string {
  const ties = measured.filter(({ verdict }) => verdict === "no-difference").length;
  const found = `Each baseline ran against itself, and ${formatCount(ties)} of ${formatCounted(measured.length, "cell")} showed no clear difference.`;
  if (measured.length < FEWEST_SELF_CHECKS) return `${found} That is too few cells to judge the machine by.`;
  return ties >= 0.9 * measured.length
    ? `${found} About 19 in 20 are expected to, so this machine's verdicts can be trusted.`
    : `${found} About 19 in 20 are expected to. Use a quieter machine or more rounds before you trust a small gain.`;
}

export function adviseFromCells(cells: LabCell[], isSelfCheck: boolean): string[] {
  const measured = cells.filter((cell): cell is Measured => cell.ratio !== null);
  if (measured.length === 0) return [];
  const waiting = cells.filter(({ status }) => status === "waiting").length;
  const sentences = isSelfCheck
    ? [selfCheckAdvice(measured)]
    : [ioMethodAdvice(measured), combineLimitAdvice(measured), regressionAdvice(measured)];
  const caveat =
    waiting === 0 ? null : `This may change, with ${formatCounted(waiting, "cell")} not yet measured.`;
  return [...sentences, caveat].filter((sentence) => sentence !== null);
}
