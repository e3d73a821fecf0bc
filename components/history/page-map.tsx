"use client";

import clsx from "clsx";
import { Fragment, type KeyboardEvent, type ReactNode, useState } from "react";
import { Legend, LegendItem, Swatch } from "@/components/ui/legend.tsx";
import { formatCount } from "@/server/platform/format/quantities.ts";
import { describeBlocks, describeContents, type MapCell } from "./map-cells.ts";

const COLUMNS = 32;

const LOOKS = {
  leaf: "bg-accent/15",
  internal: "bg-ink",
  free: "fill-hatched text-baseline",
  unread: "border border-baseline border-dashed",
  metapage: "fill-dotted text-baseline",
};

const KEY_STEPS: Record<string, number> = {
  ArrowLeft: -1,
  ArrowRight: 1,
  ArrowUp: -COLUMNS,
  ArrowDown: COLUMNS,
  Home: Number.NEGATIVE_INFINITY,
  End: Number.POSITIVE_INFINITY,
};

/** Each kind of page takes its share of the width, and the leaves' part is filled as high as they are full. */
function Contents({ cell }: { cell: MapCell }): ReactNode {
  if (cell.kind !== "read") return <div className={clsx("grow", LOOKS[cell.kind])} />;
  return (
    <>
      {cell.leafPages > 0 && (
        <div className={clsx("flex min-w-px items-end", LOOKS.leaf)} style={{ flexGrow: cell.leafPages }}>
          <div
            className="min-h-px grow bg-accent/75"
            style={{ height: `${cell.leafDensityPercent ?? 0}%` }}
          />
        </div>
      )}
      {cell.internalPages > 0 && (
        <div className={clsx("min-w-px", LOOKS.internal)} style={{ flexGrow: cell.internalPages }} />
      )}
      {cell.freePages > 0 && (
        <div className={clsx("min-w-px", LOOKS.free)} style={{ flexGrow: cell.freePages }} />
      )}
    </>
  );
}

function MapLegend({ cells }: { cells: MapCell[] }): ReactNode {
  const has = (kind: MapCell["kind"]): boolean => cells.some((cell) => cell.kind === kind);
  return (
    <Legend>
      <LegendItem mark={<Swatch look={clsx(LOOKS.leaf, "border-accent/75 border-b-7")} />}>
        Leaf pages (the fill shows their density)
      </LegendItem>
      <LegendItem mark={<Swatch look={LOOKS.internal} />}>Internal pages</LegendItem>
      <LegendItem mark={<Swatch look={LOOKS.free} />}>Free pages</LegendItem>
      {has("metapage") && <LegendItem mark={<Swatch look={LOOKS.metapage} />}>Metapage</LegendItem>}
      {has("unread") && <LegendItem mark={<Swatch look={LOOKS.unread} />}>Not read: unknown</LegendItem>}
    </Legend>
  );
}

/** The file from its first block to its last, in rows like text. To the keyboard it is one slider. */
export function PageMap({ cells }: { cells: MapCell[] }): ReactNode {
  const [position, setPosition] = useState<number | null>(null);
  const chosen = position === null ? undefined : cells[position];
  const spoken = chosen ?? cells[0];

  function move(event: KeyboardEvent): void {
    const step = KEY_STEPS[event.key];
    if (step === undefined) return;
    event.preventDefault();
    setPosition(Math.max(0, Math.min(cells.length - 1, (position ?? 0) + step)));
  }

  return (
    <>
      <div
        role="slider"
        tabIndex={0}
        aria-label="Position in the file"
        aria-valuemin={0}
        aria-valuemax={cells.length - 1}
        aria-valuenow={position ?? 0}
        aria-valuetext={spoken && `${describeBlocks(spoken)}: ${describeContents(spoken)}`}
        onKeyDown={move}
        onFocus={() => setPosition(position ?? 0)}
        onBlur={() => setPosition(null)}
        className="grid gap-x-px gap-y-1.5 rounded-xs outline-offset-4 sm:gap-x-0.5"
        style={{ gridTemplateColumns: `auto repeat(${COLUMNS}, minmax(0, 1fr))` }}
      >
        {cells.map((cell, at) => (
          <Fragment key={cell.firstBlock}>
            {at % COLUMNS === 0 && (
              <span className="self-center pr-1.5 text-right text-[11px] text-muted tabular-nums">
                {formatCount(cell.firstBlock)}
              </span>
            )}
            <div
              data-cell={cell.kind}
              onPointerEnter={() => setPosition(at)}
              className={clsx(
                "flex h-6 overflow-hidden sm:rounded-xs",
                at === position && "z-10 outline-2 outline-ink",
              )}
            >
              <Contents cell={cell} />
            </div>
          </Fragment>
        ))}
      </div>
      <div className="flex flex-wrap items-start justify-between gap-x-6 gap-y-2">
        <MapLegend cells={cells} />
        <p className="text-xs tabular-nums max-lg:min-h-8 max-lg:basis-full">
          {chosen ? (
            <>
              <span className="font-semibold">{describeBlocks(chosen)}:</span> {describeContents(chosen)}
            </>
          ) : (
            <span className="text-muted">Point at a cell, or use the arrow keys, for its figures.</span>
          )}
        </p>
      </div>
    </>
  );
}
