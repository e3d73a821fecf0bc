import { type CounterWindow, windowMs } from "../../../catalog/model/table-counts.ts";
import { formatSpan } from "../../../platform/format/times.ts";
import type { Family } from "../families.ts";
import type { Subject } from "../subject.ts";

export function sumOf<Item>(
  items: readonly Item[],
  countOf: (item: Item) => number | null | undefined,
): number {
  return items.reduce((sum, item) => sum + (countOf(item) ?? 0), 0);
}

/** The members that have pages. */
export function filesOf({ root, leaves }: Family): Subject[] {
  return root.isPartitioned ? leaves : [root];
}

/** The store gives a partitioned index its partitions' scans, with those of dropped ones. */
export function scanCountOf(family: Family): number | null {
  const files = filesOf(family);
  if (files.length === 0 || files.some(({ usage }) => !usage)) return null;
  return Math.max(
    family.root.usage?.scanCount ?? 0,
    sumOf(files, ({ usage }) => usage?.scanCount),
  );
}

/** "in the last 3 d". */
export function describeWindow(window: Pick<CounterWindow, "since" | "until">): string {
  const spanMs = windowMs(window);
  return spanMs === null ? "since the counters began" : `in the last ${formatSpan(spanMs, Math.ceil)}`;
}
