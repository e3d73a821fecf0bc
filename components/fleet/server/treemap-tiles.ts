import { bloatPercent } from "@/components/indexes/bloat.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { formatTable } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatBytes, formatCounted, formatPercent } from "@/server/platform/format/quantities.ts";

export const MOST_TILES = 80;

/** A tile with a smaller share of the largest indexes' total size could not be pointed at. */
const LEAST_SHARE = 0.004;
/** The rest never takes more than this many times the others' area, or a large server's map would be one tile. */
const MOST_REST = 0.5;

export type TileKind = "low" | "some" | "high" | "most" | "unknown" | "rest";

export interface Tile {
  href: string;
  name: string;
  figures: string[];
  place: string;
  kind: TileKind;
  drawnBytes: number;
}

function kindOf(percent: number | null): TileKind {
  if (percent === null) return "unknown";
  if (percent < 25) return "low";
  if (percent < 40) return "some";
  return percent < 60 ? "high" : "most";
}

const sizeOf = ({ latest }: WatchedIndex): number => latest?.sizeBytes ?? 0;
const totalOf = (indexes: WatchedIndex[]): number => indexes.reduce((sum, index) => sum + sizeOf(index), 0);

function indexTile(index: WatchedIndex): Tile {
  const percent = bloatPercent(index.latest);
  const bloat =
    percent === null
      ? "bloat unknown"
      : `${formatPercent(percent, 0)} bloat${index.latest?.source === "estimate" ? ", by estimate" : ""}`;
  return {
    href: `/indexes/${index.id}`,
    name: index.name,
    figures: [formatBytes(sizeOf(index)), bloat],
    place: `on ${formatTable(index)} in ${index.database}`,
    kind: kindOf(percent),
    drawnBytes: sizeOf(index),
  };
}

/** `largest` is the head of the server's indexes by size. */
export function treemapTiles(
  server: Pick<Server, "id" | "sizeBytes" | "indexCount">,
  largest: WatchedIndex[],
): Tile[] {
  const leastBytes = LEAST_SHARE * totalOf(largest);
  const shown = largest.filter((index) => sizeOf(index) > leastBytes);
  const tiles = shown.map(indexTile);
  const restCount = shown.reduce(
    (rest, { partitionCount }) => rest - (partitionCount ?? 1),
    server.indexCount ?? 0,
  );
  const shownBytes = totalOf(shown);
  if (restCount <= 0 || shown.length === 0) return tiles;
  const restBytes = Math.max(0, (server.sizeBytes ?? 0) - shownBytes);
  const drawnBytes = Math.min(Math.max(restBytes, leastBytes), MOST_REST * shownBytes);
  const rest: Tile = {
    href: `/servers/${server.id}?sort=size&empty=show#indexes`,
    name: formatCounted(restCount, "other index", "other indexes"),
    figures: [
      restBytes > 0 ? formatBytes(restBytes) : "size unknown",
      ...(drawnBytes < restBytes ? ["not to scale"] : []),
    ],
    place: "too small to draw, or not measured",
    kind: "rest",
    drawnBytes,
  };
  return [...tiles, rest];
}
