import { formatCoverage } from "@/server/catalog/format.ts";
import type { HistoryFigure, HistoryPoint } from "@/server/history/model.ts";
import type { Extremes, Summary } from "@/server/platform/model/series.ts";

export interface Reading {
  value: number | null;
  /** Half of a 95% interval. */
  margin?: number | null;
}

export interface SeriesPoint extends Reading {
  atMs: number;
  /** A second figure from the same measurement, drawn dashed. */
  second?: Reading;
  /** Where the value comes from. */
  source: string;
  startsSegment: boolean;
  /** Of the first figure, where the point stands for several snapshots. */
  spread?: Spread;
}

export interface Spread extends Pick<Extremes, "min" | "max"> {
  count: number;
}

export function spreadOf<Figure extends string>(
  summary: Summary<Figure> | null,
  figure: Figure,
): Spread | undefined {
  const extremes = summary?.extremes[figure];
  return extremes && summary.count > 1
    ? { min: extremes.min, max: extremes.max, count: summary.count }
    : undefined;
}

/** What a forecast expects at one time, within its band. */
export interface Projected {
  atMs: number;
  value: number;
  low: number;
  high: number;
  threshold: number;
}

export type LineName = "first" | "second";

export interface NamedLine {
  line: LineName;
  label: string;
}

export interface DrawnPoint extends SeriesPoint {
  /** Stands for no measurement: it only breaks the lines. */
  isGap: boolean;
  /** No line reaches it, so it would be invisible without a dot. */
  isLone: Record<LineName, boolean>;
  projected?: Projected;
}

export function readingOf(point: SeriesPoint | undefined, line: LineName): Reading {
  return (line === "first" ? point : point?.second) ?? { value: null };
}

/** The 95% interval, kept inside what the figure can be. It has no width where there is no margin. */
export function bandOf({ value, margin }: Reading, max: number): [low: number, high: number] | null {
  if (value === null) return null;
  return [Math.max(0, value - (margin ?? 0)), Math.min(max, value + (margin ?? 0))];
}

function joins(earlier: SeriesPoint | undefined, later: SeriesPoint | undefined, line: LineName): boolean {
  return (
    readingOf(earlier, line).value !== null && readingOf(later, line).value !== null && !later?.startsSegment
  );
}

export function withGaps(points: SeriesPoint[]): DrawnPoint[] {
  return points.flatMap((point, position) => {
    const previous = points[position - 1];
    const isLone = (line: LineName): boolean =>
      !joins(previous, point, line) && !joins(point, points[position + 1], line);
    const drawn = { ...point, isGap: false, isLone: { first: isLone("first"), second: isLone("second") } };
    if (!previous || !point.startsSegment) return [drawn];
    const atMs = (previous.atMs + point.atMs) / 2;
    return [{ ...drawn, atMs, value: null, second: undefined, spread: undefined, isGap: true }, drawn];
  });
}

/** The projection as far as `toMs`, where it is cut between two of its points. */
export function projectedUntil(projection: Projected[], toMs: number): Projected[] {
  const kept = projection.filter(({ atMs }) => atMs <= toMs);
  const [last, next] = [kept.at(-1), projection[kept.length]];
  if (!last || !next || last.atMs === toMs) return kept;
  const share = (toMs - last.atMs) / (next.atMs - last.atMs);
  const between = (name: keyof Projected): number => last[name] + share * (next[name] - last[name]);
  return [
    ...kept,
    {
      atMs: toMs,
      value: between("value"),
      low: between("low"),
      high: between("high"),
      threshold: between("threshold"),
    },
  ];
}

/** Continues the points with the projection, which may share its first instant with the last of them. */
export function withProjection(points: DrawnPoint[], projection: Projected[]): DrawnPoint[] {
  const lastMs = points.at(-1)?.atMs ?? 0;
  const ahead = projection
    .filter(({ atMs }) => atMs > lastMs)
    .map((projected) => ({
      atMs: projected.atMs,
      value: null,
      source: "forecast",
      startsSegment: false,
      isGap: false,
      isLone: { first: false, second: false },
      projected,
    }));
  const projected = projection.find(({ atMs }) => atMs === lastMs);
  return [...points.map((point) => (point.atMs === lastMs ? { ...point, projected } : point)), ...ahead];
}

/** The stretches that one line joins. */
export function segmentsOf(points: SeriesPoint[]): SeriesPoint[][] {
  const segments: SeriesPoint[][] = [];
  for (const [position, point] of points.entries()) {
    if (joins(points[position - 1], point, "first")) segments.at(-1)?.push(point);
    else if (point.value !== null) segments.push([point]);
  }
  return segments;
}

/** One figure of an index's history. With `figure`, the points carry their spread. */
export function seriesOf(
  points: HistoryPoint[],
  read: (point: HistoryPoint) => Reading,
  figure?: HistoryFigure,
): SeriesPoint[] {
  return points.map((point) => ({
    atMs: Date.parse(point.measuredAt),
    ...read(point),
    spread: figure && spreadOf(point.summary, figure),
    source: formatCoverage(point),
    startsSegment: point.startsSegment,
  }));
}
