import type { ReactNode } from "react";
import { Legend, LegendItem } from "../ui/legend.tsx";
import { Term } from "../ui/term.tsx";
import { type NamedLine, readingOf, type SeriesPoint } from "./series.ts";
import {
  BAND_OPACITY,
  LINE_LOOKS,
  PROJECTION_LOOK,
  PROJECTION_OPACITY,
  SPREAD_LOOK,
} from "./series-line.tsx";
import { UNITS, type UnitName } from "./units.ts";

interface LineLegendProps {
  lines: NamedLine[];
  points: SeriesPoint[];
  unit: UnitName;
  hasProjection: boolean;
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

const VACUUM_MARK = (
  <svg width={11} height={10} className="shrink-0 stroke-baseline" aria-hidden>
    <path d="M1.5 2v6M5.5 2v6M9.5 2v6" />
  </svg>
);

/** Gives each band's widest margin too: on an axis from zero, a good sample's band hides behind its line. */
export function LineLegend({ lines, points, unit, hasProjection, hasVacuums }: LineLegendProps): ReactNode {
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
            {widest > 0 && `, in a 95% band of up to ${UNITS[unit].formatMargin(widest)}`}
            {widest > 0 && <Term name="margin" />}
          </LegendItem>
        );
      })}
      {points.some(({ spread }) => spread) && (
        <LegendItem mark={SPREAD_MARK}>Lowest and highest between points</LegendItem>
      )}
      {hasProjection && (
        <LegendItem mark={PROJECTION_MARK}>Forecast, in a band for 9 measurements of 10</LegendItem>
      )}
      {hasVacuums && <LegendItem mark={VACUUM_MARK}>VACUUM</LegendItem>}
    </Legend>
  );
}
