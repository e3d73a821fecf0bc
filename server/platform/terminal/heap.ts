import { getHeapStatistics, setFlagsFromString } from "node:v8";
import { runInNewContext } from "node:vm";

// For commands that hold all of a large database's indexes at once.

const SMALL_HEAP_BYTES = 64 * 2 ** 20;

/** By default V8 lets the heap grow to four times what is in use. */
export function keepHeapSmall(): void {
  setFlagsFromString("--heap-growing-percent=10");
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
