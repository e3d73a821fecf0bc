import { constants, type NodeGCPerformanceDetail, PerformanceObserver } from "node:perf_hooks";
import { getHeapStatistics, setFlagsFromString } from "node:v8";

const GARBAGE_BYTES = 48 * 1024 * 1024;
/** With less room, the time would go to collecting. */
const LEAST_GROWTH_PERCENT = 15;

let observer: PerformanceObserver | undefined;

/**
 * V8 lets the heap grow to four times what is live before it collects again, and a large database keeps a great deal
 * live. From this call on, it leaves a fixed amount of room instead.
 */
export function limitGarbage(): void {
  if (observer) return;
  observer = new PerformanceObserver((list) => {
    const entries = list.getEntries() as unknown as { detail: NodeGCPerformanceDetail }[];
    if (!entries.some(({ detail }) => detail.kind === constants.NODE_PERFORMANCE_GC_MAJOR)) return;
    const percent = Math.round((100 * GARBAGE_BYTES) / getHeapStatistics().used_heap_size);
    setFlagsFromString(`--heap-growing-percent=${Math.max(LEAST_GROWTH_PERCENT, percent)}`);
  });
  observer.observe({ type: "gc" });
}
