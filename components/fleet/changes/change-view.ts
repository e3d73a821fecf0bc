import { parseAsInteger, parseAsString, parseAsStringLiteral } from "nuqs/server";
import { TIME_RANGES } from "@/components/charts/time-range.ts";
import { pageParameter } from "@/components/ui/paging.ts";
import { defineView, type ViewOf } from "@/components/ui/view.ts";
import { MAX_RANGE_DAYS, rangeEnd } from "@/server/platform/model/series.ts";
import { DAY_MS } from "@/server/platform/model/time.ts";

export const PRESETS = TIME_RANGES.filter((range) => range.value !== "1y" && range.value !== "all");

export const changeView = defineView({
  server: parseAsInteger,
  range: parseAsStringLiteral(PRESETS.map(({ value }) => value)).withDefault("24h"),
  from: parseAsString,
  to: parseAsString,
  page: pageParameter,
});
/** What the changes page shows, as the URL holds it. Dates take the place of the range. */
export type ChangeView = ViewOf<typeof changeView>;

export function changesHref(view: Partial<ChangeView>): string {
  return changeView.href("/changes", view);
}

export interface Period {
  from: string;
  to: string;
  /** Why the two cannot be compared. */
  error: string | null;
}

function readMs(text: string | null, fallbackMs: number): number | null {
  if (text === null) return fallbackMs;
  return rangeEnd.safeParse(text).success ? Date.parse(text) : null;
}

export function periodOf(
  { range, ...dates }: Pick<ChangeView, "range" | "from" | "to">,
  nowMs: number,
): Period {
  const toMs = readMs(dates.to, nowMs);
  const spanMs = PRESETS.find(({ value }) => value === range)?.spanMs ?? DAY_MS;
  const usualFromMs = Math.max(0, (toMs ?? nowMs) - spanMs);
  const fromMs = readMs(dates.from, usualFromMs);
  const period = {
    from: new Date(fromMs ?? usualFromMs).toISOString(),
    to: new Date(toMs ?? nowMs).toISOString(),
  };
  if (fromMs === null || toMs === null)
    return { ...period, error: "A date is not valid. Choose one from 1970 on, or a preset." };
  if (toMs - fromMs > MAX_RANGE_DAYS * DAY_MS)
    return { ...period, error: `A period can be at most ${MAX_RANGE_DAYS} days long. Start it later.` };
  return { ...period, error: fromMs < toMs ? null : "The start must come before the end." };
}
