import fc from "fast-check";
import { expect, test } from "vitest";
import { isWithin } from "../../model/hours.ts";
import { findRemains } from "./leftovers.ts";
import { windowAround } from "./policy.ts";

const INTENT = { indexOid: 1, name: "i", existingOids: [1, 2], copyOid: null, waitedForTable: false };
const index = (oid, name, isValid = !name.includes("_cc")) => ({ oid, name, quotedName: name, isValid });
const [OLD, STRANGER] = [index(1, "i"), index(2, "i_ccnew")];

test.each([
  ["nothing was begun", {}, [OLD], null, []],
  ["our copy was seen", { copyOid: 4 }, [OLD, index(3, "i_ccnew1"), index(4, "i_ccnew2")], 4, []],
  ["one copy has appeared unseen", {}, [OLD, index(3, "i_ccnew1")], 3, []],
  ["the same, after a wait for the table", { waitedForTable: true }, [OLD, index(3, "i_ccnew1")], null, [3]],
  ["two have appeared unseen", {}, [OLD, index(3, "i_ccnew1"), index(4, "i_ccnew2")], null, [3, 4]],
  ["another index's copy has appeared", {}, [OLD, index(3, "j_ccnew")], null, []],
  ["ours was swapped in", { copyOid: 3 }, [index(1, "i_ccold"), index(3, "i")], 1, []],
  [
    "another's was swapped in, and ours was not",
    { copyOid: 3 },
    [index(1, "i_ccold"), index(3, "i_ccnew1"), index(4, "i")],
    3,
    [],
  ],
  [
    "ours is gone, and another's was swapped in",
    { copyOid: 3 },
    [index(1, "i_ccold"), index(4, "i")],
    null,
    [1],
  ],
  [
    "ours went in, and is another's leftover by now",
    { copyOid: 3 },
    [index(3, "i_ccold"), index(4, "i")],
    null,
    [],
  ],
  ["somebody has repaired our copy", { copyOid: 3 }, [OLD, index(3, "i_ccnew1", true)], null, []],
])("%s", (_, known, indexes, ourOid, doubtfulOids) => {
  const { ours, doubtful } = findRemains({ ...INTENT, ...known }, [STRANGER, ...indexes]);
  expect([ours?.oid ?? null, doubtful.map(({ oid }) => oid)]).toEqual([ourOid, doubtfulOids]);
});

test("whatever the table holds, no valid index and no earlier leftover is ours", () => {
  const names = fc.constantFrom("i", "j", "i_ccnew", "i_ccnew1", "i_ccold", "_ccnew");
  const indexes = fc.uniqueArray(fc.tuple(fc.integer({ min: 1, max: 5 }), names, fc.boolean()), {
    selector: ([oid]) => oid,
  });
  fc.assert(
    fc.property(indexes, fc.constantFrom(null, 3), fc.boolean(), (rows, copyOid, waitedForTable) => {
      const { ours } = findRemains(
        { ...INTENT, copyOid, waitedForTable },
        rows.map((row) => index(...row)),
      );
      return ours === null || (!ours.isValid && ours.oid !== STRANGER.oid);
    }),
    { seed: 7, numRuns: 2000 },
  );
});

test("a window is open exactly when its hours hold, also around a change of clocks", () => {
  const clock = fc.constantFrom("00:00", "01:30", "04:00", "22:15");
  const moments = fc.tuple(fc.constantFrom("2030-03-29", "2030-10-25"), fc.integer({ min: 0, max: 96 * 60 }));
  fc.assert(
    fc.property(clock, clock, moments, (from, to, [day, minutes]) => {
      fc.pre(from !== to);
      const [hours, now] = [
        { from, to, timeZone: "Europe/Berlin" },
        new Date(Date.parse(day) + minutes * 60_000),
      ];
      const { opensAt, closesAt } = windowAround(hours, now);
      return closesAt > now && closesAt - opensAt < 25 * 3_600_000 && opensAt <= now === isWithin(hours, now);
    }),
    { seed: 7, numRuns: 200 },
  );
});
