import { readBreakTimes } from "../catalog/store/continuity.ts";
import { readMeasurements, readRebuildTimes } from "../history/store/measurements.ts";
import type { Queries } from "../platform/store/store.ts";
import type { Thresholds } from "../thresholds/model.ts";
import { forecastIndex } from "./forecast.ts";
import { type Forecast, limitsOf } from "./model.ts";

const MOST_REBUILDS = 6;
const POINTS_SINCE_REBUILD = 400;
const POINTS_BEFORE = 600;

/** The time since the last rebuild is thinned apart from the rest, so that a long past does not blur it. */
export async function forecastStored(
  db: Queries,
  index: { id: number; unchangedAt: string | null },
  thresholds: Thresholds,
): Promise<Forecast> {
  const brokenAt = (await readBreakTimes(db, index.id)).at(-1);
  const rebuiltAt = await readRebuildTimes(db, index.id, MOST_REBUILDS, brokenAt);
  const last = rebuiltAt.at(-1);
  const from = rebuiltAt.length === MOST_REBUILDS ? rebuiltAt[0] : brokenAt;
  const before = last
    ? await readMeasurements(db, index.id, { from, to: last, maxPoints: POINTS_BEFORE })
    : [];
  const since = await readMeasurements(db, index.id, {
    from: last ?? brokenAt,
    maxPoints: POINTS_SINCE_REBUILD,
  });
  return forecastIndex({
    points: [...before, ...since],
    rebuiltAt,
    unchangedAt: index.unchangedAt,
    ...limitsOf(thresholds),
  });
}
