type Turn = <Result>(work: () => Promise<Result>, signal?: AbortSignal) => Promise<Result>;

/** Runs at most so many pieces of work together. The others wait in the order that they came. An aborted one passes its turn on. */
export function fewAtOnce(most: number): Turn {
  let runningCount = 0;
  const waiting: (() => void)[] = [];
  return async (work, signal) => {
    if (runningCount < most) runningCount += 1;
    else await new Promise<void>((start) => waiting.push(start));
    try {
      signal?.throwIfAborted();
      return await work();
    } finally {
      const next = waiting.shift();
      if (next) next();
      else runningCount -= 1;
    }
  };
}
