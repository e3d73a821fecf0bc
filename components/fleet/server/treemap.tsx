"use client";

import clsx from "clsx";
import { hierarchy, treemap, treemapSquarify } from "d3-hierarchy";
import { type CSSProperties, type KeyboardEvent, type ReactNode, useState } from "react";
import { Legend, LegendItem, Swatch } from "@/components/ui/legend.tsx";
import { Link } from "@/components/ui/link.tsx";
import type { Tile, TileKind } from "./treemap-tiles.ts";

const KINDS: Record<TileKind, { look: string; label: string }> = {
  low: { look: "bg-line", label: "Bloat under 25%" },
  some: { look: "bg-[light-dark(#fbe7bd,#4a3c1e)]", label: "25 to 40%" },
  high: { look: "bg-[light-dark(#f5b971,#7c4d16)]", label: "40 to 60%" },
  most: { look: "bg-[light-dark(#ec8574,#a3352b)]", label: "60% or more" },
  unknown: { look: "fill-hatched text-baseline/55", label: "Unknown" },
  rest: { look: "border border-baseline border-dashed", label: "Smaller indexes" },
};

const KEY_STEPS: Record<string, number> = {
  ArrowLeft: -1,
  ArrowUp: -1,
  ArrowRight: 1,
  ArrowDown: 1,
  Home: Number.NEGATIVE_INFINITY,
  End: Number.POSITIVE_INFINITY,
};

/** In percent of the whole map. */
type Box = Record<"left" | "top" | "width" | "height", number>;

type Area = { size?: number; children?: Area[] };

/** Tiles a map `aspect` times as wide as it is high, in the order of `sizes`. */
export function squarify(sizes: number[], aspect: number): Box[] {
  const root = hierarchy<Area>({ children: sizes.map((size) => ({ size })) }).sum(({ size = 0 }) => size);
  const { children = [] } = treemap<Area>()
    .tile(treemapSquarify.ratio(1))
    .size([100 * aspect, 100])(root);
  return children.map(({ x0, y0, x1, y1 }) => ({
    left: x0 / aspect,
    top: y0,
    width: (x1 - x0) / aspect,
    height: y1 - y0,
  }));
}

function inset(box: Box | undefined): string {
  if (!box) return "100%";
  const { left, top, width, height } = box;
  return [top, 100 - left - width, 100 - top - height, left].map((edge) => `${edge.toFixed(3)}%`).join(" ");
}

/** One stop for Tab. The arrow keys go from the largest tile to the smallest. */
export function Treemap({ tiles }: { tiles: Tile[] }): ReactNode {
  const [chosenHref, setChosenHref] = useState<string | null>(null);
  const chosen = tiles.find(({ href }) => href === chosenHref);
  const sizes = tiles.map(({ drawnBytes }) => drawnBytes);
  const [narrow, wide] = [squarify(sizes, 1), squarify(sizes, 3)];

  function move(event: KeyboardEvent<HTMLElement>, position: number): void {
    const step = KEY_STEPS[event.key];
    if (step === undefined || event.altKey || event.metaKey) return;
    event.preventDefault();
    const links = event.currentTarget.closest("ul")?.querySelectorAll("a");
    links?.[Math.max(0, Math.min(tiles.length - 1, position + step))]?.focus();
  }

  return (
    <>
      <ul aria-label="Indexes by size" className="relative -m-px h-96">
        {tiles.map((tile, position) => (
          <li
            key={tile.href}
            className="absolute inset-(--narrow) [container-type:size] sm:inset-(--wide)"
            style={{ "--narrow": inset(narrow[position]), "--wide": inset(wide[position]) } as CSSProperties}
          >
            <Link
              href={tile.href}
              aria-label={`${tile.name} ${tile.figures.join(" ")}`}
              data-bloat={tile.kind}
              tabIndex={tile === (chosen ?? tiles[0]) ? 0 : -1}
              onKeyDown={(event) => move(event, position)}
              onFocus={() => setChosenHref(tile.href)}
              onPointerEnter={() => setChosenHref(tile.href)}
              className={clsx(
                "absolute inset-px overflow-hidden rounded-sm outline-ink -outline-offset-2 hover:outline-2",
                KINDS[tile.kind].look,
              )}
            >
              <span className="hidden px-2 py-1 text-ink text-xs [@container(min-width:64px)_and_(min-height:26px)]:block">
                <span className="block truncate font-medium">{tile.name}</span>{" "}
                <span className="hidden h-4 flex-wrap gap-x-2 overflow-hidden [@container(min-height:44px)]:flex [@container(min-height:60px)]:h-8">
                  {tile.figures.map((figure) => (
                    <span key={figure} className="truncate">
                      {figure}{" "}
                    </span>
                  ))}
                </span>
              </span>
            </Link>
          </li>
        ))}
      </ul>
      <div className="flex flex-col gap-1.5">
        <Legend>
          {Object.entries(KINDS).map(([kind, { look, label }]) => (
            <LegendItem key={kind} mark={<Swatch look={look} />}>
              {label}
            </LegendItem>
          ))}
        </Legend>
        <p className="wrap-anywhere text-muted text-xs max-sm:min-h-8">
          {chosen ? (
            <>
              <span className="font-semibold text-ink">{chosen.name}</span>, {chosen.place}:{" "}
              {chosen.figures.join(", ")}
            </>
          ) : (
            "Point at a tile, or use the arrow keys, for its figures."
          )}
        </p>
      </div>
    </>
  );
}
