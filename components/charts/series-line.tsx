import type { ReactNode } from "react";
import { Area, type DotItemDotProps, Line, ReferenceLine } from "recharts";
import { Legend, LegendItem } from "@/components/ui/legend.tsx";
import { Term } from "@/components/ui/term.tsx";
import {
  bandOf,
  type DrawnPoint,
  type LineName,
  type NamedLine,
  readingOf,
  type SeriesPoint,
} from "./series.ts";
import { THRESHOLD_LOOK } from "./threshold-line.tsx";
import { UNITS, type UnitName } from "./units.ts";

const LINE_LOOKS = {
  first: { stroke: "var(--color-accent)", strokeDasharray: undefined },
  second: { stroke: "var(--color-good)", strokeDasharray: "5 3" },
};
const BAND_OPACITY = 0.25;
/** For an area that only shades, and that the cursor passes over. */
const BAND = { stroke: "none", activeDot: false, isAnimationActive: false };
const BARE_LINE = { dot: false, activeDot: false, isAnimationActive: false };

interface SeriesLineProps {
  line: LineName;
  points: DrawnPoint[];
  /** The most that the figure can be. */
  max: number;
}

/** One figure's line over its margin. A point that no line reaches gets a dot, and a bar for its margin. */
export function SeriesLine({ line, points, max }: SeriesLineProps): ReactNode {
  const { stroke } = LINE_LOOKS[line];
  const band = (point: DrawnPoint): [number, number] | null => bandOf(readingOf(point, line), max);
  const uncertain = points.filter((point) => readingOf(point, line).margin && band(point));

  function loneDot({ cx, cy, payload }: DotItemDotProps): ReactNode {
    const point = payload as DrawnPoint;
    return point.isLone[line] && band(point) ? <circle cx={cx} cy={cy} r={3} fill={stroke} /> : null;
  }

  return (
    <>
      {uncertain.length > 0 && (
        <Area
          className={`margin-${line}`}
          dataKey={band}
          {...BAND}
          fill={stroke}
          fillOpacity={BAND_OPACITY}
        />
      )}
      {uncertain
        .filter(({ isLone }) => isLone[line])
        .map((point) => (
          <ReferenceLine
            key={point.atMs}
            segment={[
              { x: point.atMs, y: band(point)?.[0] },
              { x: point.atMs, y: band(point)?.[1] },
            ]}
            stroke={stroke}
            strokeWidth={14}
            strokeOpacity={BAND_OPACITY}
          />
        ))}
      <Line
        className={`line-${line}`}
        dataKey={(point: DrawnPoint) => readingOf(point, line).value}
        {...LINE_LOOKS[line]}
        strokeWidth={1.5}
        dot={loneDot}
        activeDot={{ r: 4, fill: stroke, stroke: "var(--color-surface)" }}
        isAnimationActive={false}
      />
    </>
  );
}

const PROJECTION_LOOK = { stroke: "var(--color-muted)", strokeDasharray: "2 3" };
const PROJECTION_OPACITY = 0.14;

export function Projection(): ReactNode {
  return (
    <>
      <Area
        className="projection-band"
        dataKey={({ projected }: DrawnPoint) => (projected ? [projected.low, projected.high] : null)}
        {...BAND}
        fill={PROJECTION_LOOK.stroke}
        fillOpacity={PROJECTION_OPACITY}
      />
      <Line
        className="projection"
        dataKey={({ projected }: DrawnPoint) => projected?.value ?? null}
        {...PROJECTION_LOOK}
        strokeWidth={1.5}
        {...BARE_LINE}
      />
    </>
  );
}

const SPREAD_LOOK = { stroke: LINE_LOOKS.first.stroke, strokeOpacity: 0.45, strokeWidth: 0.75 };

function spreadEnd({ value, spread }: DrawnPoint, end: "min" | "max"): number | null {
  return spread?.[end] ?? value;
}

/** Hairlines through the lowest and highest of what each point stands for, so that a short spike still shows. */
export function SpreadLines(): ReactNode {
  return (["min", "max"] as const).map((end) => (
    <Line
      key={end}
      className={`spread-${end}`}
      dataKey={(point: DrawnPoint) => spreadEnd(point, end)}
      {...SPREAD_LOOK}
      {...BARE_LINE}
    />
  ));
}

function betweenLines({ value, second }: DrawnPoint): [number, number] | null {
  return value === null || second?.value == null ? null : [Math.min(value, second.value), value];
}

/** A wash where the first line lies above the second. It is far fainter than a margin's band. */
export function Between(): ReactNode {
  return <Area dataKey={betweenLines} {...BAND} fill={LINE_LOOKS.first.stroke} fillOpacity={0.07} />;
}

interface LineLegendProps {
  lines: NamedLine[];
  points: SeriesPoint[];
  unit: UnitName;
  hasProjection: boolean;
  hasThreshold: boolean;
  hasVacuums: boolean;
}

const PROJECTION_MARK = (
  <svg width={21} height={10} className="shrink-0" aria-hidden>
    <rect width={21} height={10} fill={PROJECTION_LOOK.stroke} opacity={PROJECTION_OPACITY} />
    <path d="M0 5h21" strokeWidth={1.5} {...PROJECTION_LOOK} />
  </svg>
);

const SPREAD_MARK = (
  <svg width={21} height={10} className="shrink-0" aria-hidden>
    <path d="M0 2h21M0 8h21" {...SPREAD_LOOK} />
  </svg>
);

const THRESHOLD_MARK = (
  <svg width={21} height={10} className="shrink-0" aria-hidden>
    <path d="M0 5h21" {...THRESHOLD_LOOK} />
  </svg>
);

const VACUUM_MARK = (
  <svg width={11} height={10} className="shrink-0 stroke-baseline" aria-hidden>
    <path d="M1.5 2v6M5.5 2v6M9.5 2v6" />
  </svg>
);

/** Gives each band's widest margin too: on an axis from zero, a good sample's band hides behind its line. */
export function LineLegend(props: LineLegendProps): ReactNode {
  const { lines, points, unit, hasProjection, hasThreshold, hasVacuums } = props;
  return (
    <Legend>
      {lines.map(({ line, label }) => {
        const widest = Math.max(0, ...points.map((point) => readingOf(point, line).margin ?? 0));
        const mark = (
          <svg width={21} height={10} className="shrink-0" aria-hidden>
            {widest > 0 && (
              <rect width={21} height={10} fill={LINE_LOOKS[line].stroke} opacity={BAND_OPACITY} />
            )}
            <path d="M0 5h21" strokeWidth={1.5} {...LINE_LOOKS[line]} />
          </svg>
        );
        return (
          <LegendItem key={line} mark={mark}>
            {label}
            {widest > 0 && `, with a 95% margin of up to ${UNITS[unit].formatMargin(widest)}`}
            {widest > 0 && <Term name="margin" />}
          </LegendItem>
        );
      })}
      {points.some(({ spread }) => spread) && (
        <LegendItem mark={SPREAD_MARK}>Lowest and highest between points</LegendItem>
      )}
      {hasProjection && <LegendItem mark={PROJECTION_MARK}>Forecast, with a 90% band</LegendItem>}
      {hasThreshold && <LegendItem mark={THRESHOLD_MARK}>Threshold</LegendItem>}
      {hasVacuums && <LegendItem mark={VACUUM_MARK}>VACUUM</LegendItem>}
    </Legend>
  );
}
