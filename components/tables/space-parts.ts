import type { TableSpace } from "@/server/catalog/model/table-space.ts";
import { formatBytes } from "@/server/platform/format/quantities.ts";

export interface SpacePart {
  name: "live" | "dead" | "dropped" | "free";
  label: string;
  /** Null if the source cannot see it. The others add up to the size. */
  bytes: number | null;
  note: string;
}

function freeNote({ deadTupleBytes, emptyTailBytes }: TableSpace, freeBytes: number): string {
  const what =
    deadTupleBytes === null
      ? "Free space that new rows can reuse, and any dead tuples."
      : "New rows can reuse it.";
  const tailBytes = Math.min(emptyTailBytes ?? 0, freeBytes);
  return tailBytes > 0
    ? `${what} ${formatBytes(tailBytes)} is at the end, where VACUUM can cut it off.`
    : what;
}

/** Today's size in four parts, or null without a prediction. */
export function spaceParts(space: TableSpace): SpacePart[] | null {
  const { sizeBytes, rebuiltBytes, deadTupleBytes, droppedColumnBytes } = space;
  if (rebuiltBytes === null || sizeBytes === 0) return null;
  // A sample's figures can overshoot the file, and a rewrite can need more room than the rows have now.
  const deadBytes = Math.min(deadTupleBytes ?? 0, sizeBytes);
  const droppedBytes = Math.min(droppedColumnBytes ?? 0, sizeBytes - deadBytes);
  const liveBytes = Math.min(rebuiltBytes, sizeBytes - deadBytes - droppedBytes);
  const freeBytes = sizeBytes - liveBytes - deadBytes - droppedBytes;
  return [
    {
      name: "live",
      label: "Live rows",
      bytes: liveBytes,
      note: "With page headers, and the room that fillfactor reserves.",
    },
    {
      name: "dead",
      label: "Dead tuples",
      bytes: deadTupleBytes === null ? null : deadBytes,
      note:
        deadTupleBytes === null ? "A row sample sees only live rows." : "VACUUM makes their space reusable.",
    },
    {
      name: "dropped",
      label: "Dropped columns",
      bytes: droppedColumnBytes === null ? null : droppedBytes,
      note: "Their values stay in each row until it is rewritten.",
    },
    { name: "free", label: "Free space", bytes: freeBytes, note: freeNote(space, freeBytes) },
  ];
}
