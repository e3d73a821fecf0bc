import type { TableSpace } from "../catalog/model/table-space.ts";
import type { Source } from "../clusters/model.ts";
import { formatCount, formatCounted } from "../platform/format/quantities.ts";

const WEAKEST_FIRST: Source[] = ["estimate", "pgstattuple", "rows", "sampled", "exact"];

type Amount = Exclude<keyof TableSpace, "source" | "caveat">;

/** The space of a partitioned table, from that of each partition. Null if it has partitions, and none has a size. */
export function addUpPartitions(partitions: (TableSpace | null)[]): TableSpace | null {
  const sized = partitions.filter((space) => space !== null);
  if (sized.length === 0 && partitions.length > 0) return null;
  const filled = sized.filter(({ sizeBytes }) => sizeBytes > 0);
  const predicted = filled.filter(({ rebuiltBytes }) => rebuiltBytes !== null);
  const isPredicted = predicted.length > 0 || filled.length === 0;
  const total = (read: (space: TableSpace) => number): number =>
    filled.reduce((sum, space) => sum + read(space), 0);
  const totalOfAll = (name: Amount): number | null =>
    filled.some((space) => space[name] === null) ? null : total((space) => space[name] ?? 0);
  const ifPredicted = (bytes: number): number | null => (isPredicted ? bytes : null);

  const [unsizedCount, unpredictedCount] = [
    partitions.length - sized.length,
    filled.length - predicted.length,
  ];
  const ofAll = (count: number): string =>
    `${formatCount(count)} of ${formatCounted(partitions.length, "partition")}`;
  const caveats = [
    unsizedCount > 0 && `The size of ${ofAll(unsizedCount)} is unknown, and is left out.`,
    unpredictedCount > 0 &&
      `The bloat of ${ofAll(unpredictedCount)} is unknown${isPredicted ? ", and is left out" : ""}.`,
    filled.toSorted((a, b) => b.sizeBytes - a.sizeBytes).find(({ caveat }) => caveat)?.caveat,
  ];
  return {
    source:
      WEAKEST_FIRST.find((source) =>
        (filled.length > 0 ? predicted : sized).some((space) => space.source === source),
      ) ?? null,
    sizeBytes: total(({ sizeBytes }) => sizeBytes),
    toastBytes: total(({ toastBytes }) => toastBytes),
    rebuiltBytes: ifPredicted(total((space) => space.rebuiltBytes ?? space.sizeBytes)),
    toastRebuiltBytes: ifPredicted(total((space) => space.toastRebuiltBytes ?? space.toastBytes)),
    // The partitions are sampled independently.
    rebuiltMarginBytes: ifPredicted(
      Math.round(Math.sqrt(total((space) => (space.rebuiltMarginBytes ?? 0) ** 2))),
    ),
    liveRows: totalOfAll("liveRows"),
    deadTupleBytes: totalOfAll("deadTupleBytes"),
    droppedColumnBytes: totalOfAll("droppedColumnBytes"),
    emptyTailBytes: totalOfAll("emptyTailBytes"),
    scannedPages: totalOfAll("scannedPages"),
    scanMs: totalOfAll("scanMs"),
    caveat: caveats.filter(Boolean).join(" ") || null,
  };
}
