/** Work that hangs holds up the next of its kind for no longer than this. */
const MOST_WAIT_MS = 1000;

type Share = <Value>(key: string, work: () => Promise<Value>) => Promise<Value>;

function endOf(work: Promise<unknown>): Promise<void> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, MOST_WAIT_MS);
    const end = (): void => {
      clearTimeout(timer);
      resolve();
    };
    work.then(end, end);
  });
}

/**
 * Does work once for all who ask for the same key at about the same time. Nobody joins work that has begun, since it
 * may have read too early for them: they wait for it, and share the next. So no answer is older than its question.
 */
export function sharedWork(): Share {
  const waiting = new Map<string, Promise<unknown>>();
  const lastEnds = new Map<string, Promise<void>>();
  return <Value>(key: string, work: () => Promise<Value>): Promise<Value> => {
    const joined = waiting.get(key);
    if (joined) return joined as Promise<Value>;
    const next = Promise.resolve(lastEnds.get(key)).then(() => {
      waiting.delete(key);
      const begun = work();
      const end = endOf(begun).then(() => {
        if (lastEnds.get(key) === end) lastEnds.delete(key);
      });
      lastEnds.set(key, end);
      return begun;
    });
    waiting.set(key, next);
    return next;
  };
}
