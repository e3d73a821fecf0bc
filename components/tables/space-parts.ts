import type { TableSpace } from "@/server/catalog/model/table-space.ts";
import { formatBytes } from "@/server/platform/format/quantities.ts";

export interface SpacePart {
  name: "live" | "dead" | "dropped" | "free";
  label: string;
  bytes: number;
  note: string;
}

function livePart(bytes: number): SpacePart {
  return {
    name: "live",
    label: "Live rows",
    bytes,
    note: "With page headers, and the room that fillfactor reserves.",
  };
}

function withTail(note: string, { emptyTailBytes }: TableSpace, freeBytes: number): string {
  const tailBytes = Math.min(emptyTailBytes ?? 0, freeBytes);
  return tailBytes > 0
    ? `${note} ${formatBytes(tailBytes)} is at the end, where VACUUM can cut it off.`
    : note;
}

const UNSEEN =
  "Free space, dead tuples or the values of dropped columns. A row sample cannot tell them apart.";

/** Parts that add up to today's size, or null without a prediction. */
export function spaceParts(space: TableSpace): SpacePart[] | null {
  const { sizeBytes, rebuiltBytes, deadTupleBytes, droppedColumnBytes } = space;
  if (rebuiltBytes === null || sizeBytes === 0) return null;
  // A sample's figures can overshoot the file, and a rewrite can need more room than the rows have now.
  if (deadTupleBytes === null || droppedColumnBytes === null) {
    const bytes = Math.max(0, sizeBytes - rebuiltBytes);
    return [
      livePart(sizeBytes - bytes),
      { name: "free", label: "Bloat", bytes, note: withTail(UNSEEN, space, bytes) },
    ];
  }
  const deadBytes = Math.min(deadTupleBytes, sizeBytes);
  const droppedBytes = Math.min(droppedColumnBytes, sizeBytes - deadBytes);
  const liveBytes = Math.min(rebuiltBytes, sizeBytes - deadBytes - droppedBytes);
  const freeBytes = sizeBytes - liveBytes - deadBytes - droppedBytes;
  return [
    livePart(liveBytes),
    { name: "dead", label: "Dead tuples", bytes: deadBytes, note: "VACUUM makes their space reusable." },
    {
      name: "dropped",
      label: "Dropped columns",
      bytes: droppedBytes,
      note: "Their values stay in each row until it is rewritten.",
    },
    {
      name: "free",
      label: "Free space",
      bytes: freeBytes,
      note: withTail("New rows can reuse it.", space, freeBytes),
    },
  ];
}
