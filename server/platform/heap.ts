import { constants, type NodeGCPerformanceDetail, PerformanceObserver } from "node:perf_hooks";
import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

// For work that holds all of a large database's indexes at once. By default V8 lets the heap grow to four times
// what is live before it collects again.

const SMALL_HEAP_BYTES = 64 * 2 ** 20;

/** It holds for every thread. */
export function limitHeapGrowth(percent: number): void {
  setFlagsFromString(`--heap-growing-percent=${percent}`);
}

export function keepHeapSmall(): void {
  limitHeapGrowth(10);
}

/** Between two large steps. V8's own collections run alongside, and keep what was in use when they began. */
export function freeUnusedMemory(): void {
  if (getHeapStatistics().used_heap_size < SMALL_HEAP_BYTES) return;
  setFlagsFromString("--expose-gc");
  const collect: () => void = runInNewContext("gc");
  // The first only finishes a collection that is under way.
  collect();
  collect();
}

const GARBAGE_BYTES = 48 * 1024 * 1024;
/** With less room, the time would go to collecting. */
const LEAST_GROWTH_PERCENT = 15;

let observer: PerformanceObserver | undefined;

/** From this call on, the heap has a fixed amount of room to grow, and not a share of its size. */
export function limitGarbage(): void {
  if (observer) return;
  observer = new PerformanceObserver((list) => {
    const entries = list.getEntries() as unknown as { detail: NodeGCPerformanceDetail }[];
    if (!entries.some(({ detail }) => detail.kind === constants.NODE_PERFORMANCE_GC_MAJOR)) return;
    const percent = Math.round((100 * GARBAGE_BYTES) / getHeapStatistics().used_heap_size);
    limitHeapGrowth(Math.max(LEAST_GROWTH_PERCENT, percent));
  });
  observer.observe({ type: "gc" });
}
