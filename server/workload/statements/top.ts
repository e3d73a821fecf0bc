import { blocksOf, type StatementCounters } from "../model.ts";
import { statementKey } from "./model.ts";
import type { NodeStatement } from "./read.ts";

/** Of one reading. Every other statement counts only towards its day's sums. */
export const MOST_SAMPLED = 500;

type Measure = (counters: StatementCounters) => number;
const time: Measure = ({ totalMs }) => totalMs;

/**
 * Those that rank best by any one measure. Their cost since the last reset counts too, so that a statement stays in
 * the history after an index has made it cheap.
 */
export function topStatements(counted: NodeStatement[], lifetime: NodeStatement[]): NodeStatement[] {
  if (counted.length <= MOST_SAMPLED) return counted;
  const rankings: [NodeStatement[], Measure][] = [
    [counted, time],
    [counted, blocksOf],
    [counted, ({ calls }) => calls],
    [counted, ({ walBytes }) => walBytes ?? 0],
    [lifetime, time],
    [lifetime, blocksOf],
  ];
  const bestPlaces = new Map<string, number>();
  for (const [statements, measure] of rankings) {
    const ranked = statements.filter((one) => measure(one) > 0).sort((a, b) => measure(b) - measure(a));
    for (const [place, key] of ranked.map(statementKey).entries())
      bestPlaces.set(key, Math.min(place, bestPlaces.get(key) ?? place));
  }
  const placeOf = (one: NodeStatement): number => bestPlaces.get(statementKey(one)) ?? counted.length;
  return counted.toSorted((a, b) => placeOf(a) - placeOf(b)).slice(0, MOST_SAMPLED);
}
