"use client";

import clsx from "clsx";
import type { CSSProperties, ReactNode } from "react";
import { Card } from "@/components/ui/card.tsx";
import { Legend, LegendItem, Swatch } from "@/components/ui/legend.tsx";
import { CACHE_STATE_LABELS, describeData, formatPublished } from "@/server/lab/format.ts";
import type { Comparison, LabCell } from "@/server/lab/model.ts";
import { formatRatio } from "@/server/platform/format/quantities.ts";
import { distinct, groupsOf } from "./cell-selection.ts";
import { useCellSelection } from "./cell-selectors.tsx";
import { outcomeLine, outcomeWord } from "./lab-status.tsx";

const EMPTY_LOOK = "border border-line-strong border-dashed";
const TILE = "flex h-10 flex-col items-center justify-center whitespace-nowrap rounded px-1.5 leading-4";

interface TileProps {
  cell: LabCell;
  isRunning: boolean;
  skipReasons: string[];
}

function Tile({ cell, isRunning, skipReasons }: TileProps): ReactNode {
  const { ratio, published, skipReason } = cell;
  const tint = tintOf(cell);
  const style: CSSProperties | undefined = tint
    ? { background: `color-mix(in srgb, var(--color-${tint.colour}) ${tint.percent}%, var(--color-surface))` }
    : undefined;
  return (
    <div
      title={outcomeLine(cell, isRunning)}
      style={style}
      className={clsx(TILE, !tint && "text-muted", ratio === null ? EMPTY_LOOK : "bg-subtle")}
    >
      <p>
        {ratio !== null && (
          <span className={clsx("text-sm leading-4", tint && "font-semibold")}>{formatRatio(ratio)} </span>
        )}
        <span className="text-[11px]">{outcomeWord(cell, isRunning).replace("difference", "diff.")}</span>
        {skipReason !== null && <sup> {skipReasons.indexOf(skipReason) + 1}</sup>}
      </p>
      {published && (
        <p className="text-[11px]">
          <abbr title="published" className="no-underline">
            pub.
          </abbr>{" "}
          {formatPublished(published)}
        </p>
      )}
    </div>
  );
}

function HeatLegend({ hasPublished }: { hasPublished: boolean }): ReactNode {
  return (
    <Legend>
      <LegendItem mark={<Swatch look="bg-good/40" />}>Faster</LegendItem>
      <LegendItem mark={<Swatch look="bg-danger/40" />}>Slower</LegendItem>
      <LegendItem mark={<Swatch look="border bg-subtle" />}>
        No clear difference, or too noisy: the 95% interval includes 1
      </LegendItem>
      <LegendItem mark={<Swatch look={EMPTY_LOOK} />}>Not measured</LegendItem>
      {hasPublished && <LegendItem mark={null}>pub. is the published figure, from other hardware</LegendItem>}
    </Legend>
  );
}

/** `cells` are pgstatindex's, and not empty. */
export function HeatMap({ cells: all, isRunning }: { cells: LabCell[]; isRunning: boolean }): ReactNode {
  const { cells, selectors } = useCellSelection("map", all, ["rows"]);
  const lines = groupsOf(cells, describeData);
  const columns = lines[0]?.[1] ?? [];
  const caches = groupsOf(columns, ({ cache }) => CACHE_STATE_LABELS[cache]);
  const skipReasons = distinct(cells.flatMap(({ skipReason }) => skipReason ?? []));
  return (
    <Card
      title="Speed-up of pgstatindex"
      description={`${all[0]?.candidate} against ${all[0]?.baseline.toLowerCase()}, by cache state and io_method.`}
      actions={selectors}
    >
      <section
        aria-label="Heat map, table"
        // biome-ignore lint/a11y/noNoninteractiveTabindex: the keyboard must be able to scroll it
        tabIndex={0}
        className="relative overflow-x-auto border-t px-3.5 pt-2"
      >
        <table
          aria-label="Heat map"
          className="w-full border-separate border-spacing-0.5 text-xs tabular-nums"
        >
          <thead className="text-muted">
            <tr>
              <td rowSpan={2} className="w-px" />
              {caches.map(([name, { length }]) => (
                <th
                  key={name}
                  scope="colgroup"
                  colSpan={length}
                  className="border-b pb-1 font-medium text-ink"
                >
                  {name}
                </th>
              ))}
            </tr>
            <tr>
              {columns.map(({ key, ioMethod }) => (
                <th
                  key={key}
                  scope="col"
                  className="font-normal"
                  style={{ width: `${100 / columns.length}%` }}
                >
                  {ioMethod}
                </th>
              ))}
            </tr>
          </thead>
          <tbody>
            {lines.map(([name, line]) => (
              <tr key={name}>
                <th scope="row" className="min-w-24 pr-2 text-left font-normal">
                  {name.split(/(?<=,) /).map((part, position) => (
                    <span
                      key={part}
                      className={clsx("block whitespace-nowrap", position > 0 && "text-muted")}
                    >
                      {part}{" "}
                    </span>
                  ))}
                </th>
                {line.map((cell) => (
                  <td key={cell.key} className="p-0">
                    <Tile {...{ cell, isRunning, skipReasons }} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </section>
      <div className="flex flex-col gap-1.5 px-4 py-3">
        <HeatLegend hasPublished={cells.some(({ published }) => published !== null)} />
        {skipReasons.map((reason, position) => (
          <p key={reason} className="wrap-anywhere text-muted text-xs">
            <sup>{position + 1}</sup> {reason}
          </p>
        ))}
      </div>
    </Card>
  );
}

const FAINTEST_PERCENT = 12;
/** Text stays readable on this much. */
const STRONGEST_PERCENT = 44;
const STRONGEST_RATIO = 3;

interface Tint {
  colour: "good" | "danger";
  percent: number;
}

/** Half the speed is as strong as twice the speed. A ratio that may be noise gets no colour at all. */
export function tintOf({ ratio, verdict }: Pick<Comparison, "ratio" | "verdict">): Tint | null {
  if (ratio === null || (verdict !== "faster" && verdict !== "slower")) return null;
  const strength = Math.min(1, Math.abs(Math.log(ratio)) / Math.log(STRONGEST_RATIO));
  return {
    colour: verdict === "faster" ? "good" : "danger",
    percent: Math.round(FAINTEST_PERCENT + strength * (STRONGEST_PERCENT - FAINTEST_PERCENT)),
  };
}
