import type { TrendPoint } from "../fleet/model/trend.ts";
import { type Content, html } from "../platform/format/markup.ts";
import { formatBytes } from "../platform/format/quantities.ts";
import { type ReportFacts, TREND_DAYS } from "./facts.ts";
import { section, utc } from "./parts.ts";

type Total = "sizeBytes" | "reclaimableBytes";

/** In a box of 100 by 100. Each stretch starts with a dot, so that a lone point shows too. */
function pathOf(points: TrendPoint[], total: Total, xOf: (at: string) => number, topBytes: number): string {
  const moves = points.map(({ at, startsSegment, [total]: bytes }, position) => {
    if (bytes === null) return "";
    const place = `${xOf(at).toFixed(2)} ${(100 - (100 * bytes) / topBytes).toFixed(2)}`;
    return startsSegment || (points[position - 1]?.[total] ?? null) === null ? `M${place}h0` : `L${place}`;
  });
  return moves.join("");
}

export function trendSection({ trend }: ReportFacts): Content {
  const [first, last] = [trend[0], trend.at(-1)];
  const topBytes = Math.max(0, ...trend.map(({ sizeBytes }) => sizeBytes ?? 0));
  if (!first || !last || first.at === last.at || topBytes === 0) return null;
  const startMs = Date.parse(first.at);
  const xOf = (at: string): number => (100 * (Date.parse(at) - startMs)) / (Date.parse(last.at) - startMs);
  const course = (total: Total): string => `from ${formatBytes(first[total])} to ${formatBytes(last[total])}`;
  const notes = [
    `The total size (solid) went ${course("sizeBytes")}, and what rebuilds would give back (dashed) ${course("reclaimableBytes")}.`,
    trend.some(({ startsSegment }) => startsSegment) &&
      "A line breaks where the databases or the sources changed, or the server was restored.",
  ];
  return section(
    `Trend, over at most ${TREND_DAYS} days`,
    notes,
    html`<figure><div class="bytes"><span>${formatBytes(topBytes)}</span><span>0</span></div>
<svg viewBox="0 0 100 100" preserveAspectRatio="none" role="img" aria-label="Size and rebuild gain over time">
<path d="${pathOf(trend, "sizeBytes", xOf, topBytes)}"/><path class="gain" d="${pathOf(trend, "reclaimableBytes", xOf, topBytes)}"/></svg>
<div class="times"><span>${utc(first.at)}</span><span>${utc(last.at)}</span></div></figure>`,
  );
}
