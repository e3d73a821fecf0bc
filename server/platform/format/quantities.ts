export const UNKNOWN = "unknown";

const BYTE_UNITS = ["kB", "MB", "GB", "TB", "PB"] as const;

/** Units are powers of 1,024, as in `pg_size_pretty`. */
export function formatBytes(bytes: number | null): string {
  if (bytes === null) return UNKNOWN;
  if (Math.abs(bytes) < 1024) return `${Math.round(bytes)} B`;
  let value = bytes / 1024;
  let unit = 0;
  while (Math.abs(value) >= 1023.5 && unit < BYTE_UNITS.length - 1) {
    value /= 1024;
    unit += 1;
  }
  return `${value.toFixed(unit > 0 && Math.abs(value) < 99.95 ? 1 : 0)} ${BYTE_UNITS[unit]}`;
}

export function formatPercent(percent: number | null, decimals = 1): string {
  return percent === null ? UNKNOWN : `${percent.toFixed(decimals)}%`;
}

export function formatCount(count: number | null): string {
  return count === null ? UNKNOWN : count.toLocaleString("en-US");
}

/** Never "0.00", and never more digits than a ratio of two timings can have. */
function ratioDigits(ratio: number): string {
  if (ratio < 0.005) return "<0.01";
  if (ratio >= 9999.5) return ">9999";
  return ratio.toFixed(ratio < 99.995 ? 2 : 0);
}

export function formatRatio(ratio: number | null): string {
  return ratio === null ? UNKNOWN : `${ratioDigits(ratio)}×`;
}

/**
 * A ratio's interval is worked out on logarithms. With few pairs Student's t is large (12.7 for two), so one stalled
 * run can put the ends many powers of ten apart. Ends that are over tenfold apart are not worth printing.
 */
export function isTooWide({ low, high }: { low: number; high: number }): boolean {
  return !(high <= 10 * low);
}

/** A ratio's confidence interval: "1.21–1.48". Of a very wide one, only what it still shows. */
export function formatRatioInterval(interval: { low: number; high: number }): string {
  const { low, high } = interval;
  if (!isTooWide(interval)) return `${ratioDigits(low)}–${ratioDigits(high)}`;
  if (low > 1) return `${ratioDigits(low)} or more`;
  return high < 1 ? `${ratioDigits(high)} or less` : "very wide";
}

export function formatDuration(ms: number | null): string {
  if (ms === null) return UNKNOWN;
  if (ms < 0.995) return `${ms.toFixed(2)} ms`;
  if (ms < 99.95) return `${ms.toFixed(1)} ms`;
  if (ms < 999.5) return `${ms.toFixed(0)} ms`;
  if (ms < 59_950) return `${(ms / 1000).toFixed(1)} s`;
  const seconds = Math.round(ms / 1000);
  if (seconds < 3600) return `${Math.floor(seconds / 60)} min ${seconds % 60} s`;
  const minutes = Math.round(seconds / 60);
  return `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

/** "1 index", "2 indexes". */
export function formatCounted(count: number, singular: string, plural = `${singular}s`): string {
  return `${formatCount(count)} ${count === 1 ? singular : plural}`;
}

/** In whole percent, but never 0% of something or 100% of less than all. */
export function formatShare(part: number, whole: number): string {
  if (part === 0 || whole === 0) return "0%";
  const percent = Math.round((100 * part) / whole);
  if (percent === 0) return "<1%";
  return percent === 100 && part < whole ? ">99%" : `${percent}%`;
}

/** "12.0 MB ± 240 kB", or the value alone where it has no margin. */
export function withMargin(
  value: number | null,
  margin: number | null,
  format: (value: number | null) => string,
): string {
  return value !== null && margin ? `${format(value)} ± ${format(margin)}` : format(value);
}

/** A margin in percentage points, rounded up so that it never reads as zero. */
export function formatMarginPoints(points: number): string {
  return `± ${(Math.ceil(points * 10 - 1e-9) / 10).toFixed(1)}`;
}

/** Keeps a sentence from wrapping between a size and its unit, or around a ±. */
export function withUnbrokenSizes(text: string): string {
  return text.replace(/(?<=\d) (?=[kMGTP]?B\b)| (?=±)|(?<=±) /g, "\u00a0");
}

/** "a, b and 3 more". */
export function formatNames(names: string[], most: number, total = names.length): string {
  const shown = names.slice(0, most);
  const parts = total > shown.length ? [...shown, `${formatCount(total - shown.length)} more`] : shown;
  return parts.length > 1 ? `${parts.slice(0, -1).join(", ")} and ${parts.at(-1)}` : parts.join("");
}

export const PAGE_BYTES = 8192;
