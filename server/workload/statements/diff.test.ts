import fc from "fast-check";
import { expect, test } from "vitest";
import { diffReadings } from "./diff.ts";
import { MOST_SAMPLED, topStatements } from "./top.ts";

const entryOf = (id, calls, more = {}) => ({
  ...{ databaseOid: 1, queryId: String(id), roleOid: 10, role: "app", isTopLevel: true, sinceMs: null },
  ...{ calls, totalMs: 1.5 * calls, rows: calls, blocksHit: 3 * calls, blocksRead: 0, walBytes: 70 * calls },
  ...more,
});
const readingOf = (atMs, entries, more = {}) => ({
  ...{ atMs, resetAtMs: 1, evictionCount: 0, isPartial: false, databaseOids: [1], entries },
  ...more,
});

const id = fc.integer({ min: 0, max: 3 });
const step = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({ kind: fc.constant("call"), id, calls: fc.integer({ min: 1, max: 9 }) }),
  },
  { weight: 3, arbitrary: fc.constant({ kind: "read" }) },
  fc.record({ kind: fc.constant("evict"), id }),
  fc.constant({ kind: "reset" }),
  fc.constant({ kind: "failover" }),
);

test("counts no call twice, and every call that the server still knows of", () => {
  fc.assert(
    fc.property(fc.array(step, { minLength: 20, maxLength: 60 }), fc.boolean(), (steps, saysSince) => {
      let [nowMs, resetAtMs] = [1000, 500];
      /** `fresh` are an entry's calls since the last reading. */
      const entries = new Map();
      const read = () =>
        readingOf(
          nowMs,
          [...entries].map(([key, { calls, sinceMs }]) => entryOf(key, calls, saysSince ? { sinceMs } : {})),
          { resetAtMs },
        );
      let previous = read();
      let isKnowable = true;
      for (const { kind, id, calls } of steps) {
        nowMs += 1;
        if (kind === "call") {
          const entry = entries.get(id) ?? { calls: 0, fresh: 0, sinceMs: nowMs };
          entries.set(id, { ...entry, calls: entry.calls + calls, fresh: entry.fresh + calls });
        } else if (kind === "evict") {
          entries.delete(id);
          isKnowable &&= saysSince;
        } else if (kind === "reset") {
          entries.clear();
          [resetAtMs, isKnowable] = [nowMs, true];
        } else if (kind === "failover") {
          entries.clear();
          [resetAtMs, isKnowable] = [nowMs / 1000, false];
          for (const key of [0, 1]) entries.set(key, { calls: 1000 + nowMs, fresh: 0, sinceMs: 2 });
        } else {
          const { counted, baseline } = diffReadings(previous, read());
          expect(baseline).toEqual([]);
          for (const [key, entry] of entries) {
            const found = counted.find(({ queryId }) => queryId === String(key)) ?? entryOf(key, 0);
            expect(found).toMatchObject({ ...entryOf(key, found.calls), sinceMs: found.sinceMs });
            expect(found.calls).toBeGreaterThanOrEqual(isKnowable ? entry.fresh : 0);
            expect(found.calls).toBeLessThanOrEqual(entry.fresh);
            entry.fresh = 0;
          }
          [previous, isKnowable] = [read(), true];
        }
      }
    }),
    { seed: 20, numRuns: 200 },
  );
});

test("counters of unknown age are a baseline, and no part of an interval", () => {
  const entries = [entryOf(1, 500)];
  const unseen = [{ isPartial: true }, { hasBacklog: true }, { databaseOids: [2] }];
  for (const previous of [null, ...unseen.map((more) => readingOf(10, [], more))])
    expect(diffReadings(previous, readingOf(20, entries))).toEqual({ counted: [], baseline: entries });
});

test("an update of the extension is no reset, and WAL that was not counted stays unknown", () => {
  const before = readingOf(10, [entryOf(1, 500, { walBytes: null })], { resetAtMs: null });
  const { counted } = diffReadings(before, readingOf(20, [entryOf(1, 502, { sinceMs: 3 })]));
  expect(counted).toMatchObject([{ calls: 2, totalMs: 3, walBytes: null }]);
});

test("a statement that an index has made cheap stays among the top ones", () => {
  const others = Array.from({ length: 2 * MOST_SAMPLED }, (_, at) => entryOf(at, 10 + at));
  const top = topStatements([entryOf("cured", 1), ...others], [entryOf("cured", 1e6), ...others]);
  expect(top).toHaveLength(MOST_SAMPLED);
  expect(top.slice(0, 2).map(({ queryId }) => queryId)).toEqual(["cured", String(others.length - 1)]);
});
