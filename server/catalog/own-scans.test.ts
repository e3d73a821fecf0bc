import fc from "fast-check";
import { expect, test } from "vitest";
import { separateOwnScans } from "./own-scans.ts";

const NONE = {
  seenScans: 0,
  seenEntries: 0,
  pendingScans: 0,
  pendingEntries: 0,
  unfinishedCount: 0,
  sampledAtMs: 0,
};
const counts = (scanCount) => ({ scanCount, entriesRead: 3 * scanCount });
const pending = (scans) => ({ pendingScans: scans, pendingEntries: 3 * scans });

function read(own, lastOthers, counter, more = {}) {
  const reading = {
    counters: counts(counter),
    lastOthers: counts(lastOthers),
    mayHaveRestarted: false,
    atMs: 1000,
  };
  return separateOwnScans({ ...NONE, ...own }, { ...reading, ...more });
}

test("however late our scans are flushed, what is left in the end is exactly the others' use", () => {
  const step = fc.record({
    theirs: fc.constantFrom(0, 0, 1, 5000),
    ours: fc.nat(900),
    flushes: fc.boolean(),
  });
  fc.assert(
    fc.property(fc.array(step), (steps) => {
      let [own, others, counter, unflushed, used] = [NONE, 0, 0, 0, 0];
      for (const { theirs, ours, flushes } of [...steps, { theirs: 0, ours: 0, flushes: true }]) {
        used += theirs;
        counter += theirs + (flushes ? unflushed + ours : 0);
        unflushed = flushes ? 0 : unflushed + ours;
        const found = read({ ...own, ...pending(own.pendingScans + ours) }, others, counter);
        expect(found.others.scanCount).toBeGreaterThanOrEqual(others);
        expect(found.others.scanCount).toBeLessThanOrEqual(used);
        // Real use never passes without a trace.
        if (theirs > 0 && found.others.scanCount === others && unflushed > 0 && theirs !== unflushed)
          expect(found.isUnclear).toBe(true);
        [own, others] = [found.own, found.others.scanCount];
        if (unflushed === 0) expect(found.others).toEqual(counts(used));
      }
    }),
    { seed: 17 },
  );
});

const reset = { mayHaveRestarted: true };

test.each([
  ["a reset that took our scans", { ...pending(600), seenScans: 600, seenEntries: 1800 }, 1, 2, reset, 2],
  ["a reset that took them, and use since", pending(600), 1, 3, reset, 3],
  ["a reset just before they were flushed", pending(600), 1, 600, reset, 0],
  ["a reset of some other table", pending(600), 1, 601, reset, 1],
])("after %s, real use is counted and ours is not", (_, own, lastOthers, counter, more, others) => {
  expect(read(own, lastOthers, counter, more)).toMatchObject({
    others: counts(others),
    own: pending(0),
    isUnclear: false,
  });
});

test("a command's scans are known by their number but prove no idleness, and one more scan is use", () => {
  expect(read({}, 5, 5 + 802)).toMatchObject({ others: counts(5), isUnclear: true });
  expect(read(pending(1), 5, 5 + 1 + 401)).toMatchObject({ others: counts(5), isUnclear: true });
  expect(read({}, 5, 5 + 402).others).toEqual(counts(407));
  expect(read({}, 5, 5 + 401_000).others).toEqual(counts(401_005));
});

test("what an unfinished sample may have made is no use, but proves no idleness either, and is allowed for once", () => {
  const crashed = read({ unfinishedCount: 1 }, 1, 301);
  expect(crashed).toMatchObject({ others: counts(1), isUnclear: true });
  expect(read(crashed.own, 1, 302)).toMatchObject({ others: counts(2), isUnclear: false });
  expect(read({ unfinishedCount: 1 }, 1, 1_000_000).others.scanCount).toBeGreaterThan(980_000);
  expect(read({ unfinishedCount: 1, ...pending(9) }, 1, 1, { atMs: 86_400_000 }).own).toEqual(NONE);
});
