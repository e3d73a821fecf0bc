import fc from "fast-check";
import { expect, test } from "vitest";
import { findLeftovers } from "./leftovers.ts";

const NOW = "2030-01-01T12:00:00.000Z";
const LONG = "x".repeat(63);
const INTENT = {
  formedAt: NOW,
  indexOid: 1,
  name: "i",
  existingOids: [1, 2],
  copyOid: null,
  waitedForTable: false,
};
const index = (oid, name, isValid = !name.includes("_cc")) => ({ oid, name, quotedName: name, isValid });
const [OLD, STRANGER] = [index(1, "i"), index(2, "i_ccnew")];

test.each([
  ["nothing was begun", {}, [OLD], null, []],
  ["our copy was seen", { copyOid: 4 }, [OLD, index(3, "i_ccnew1"), index(4, "i_ccnew2")], 4, []],
  ["one copy has appeared unseen", {}, [OLD, index(3, "i_ccnew1")], 3, []],
  ["the same, after a wait for the table", { waitedForTable: true }, [OLD, index(3, "i_ccnew1")], null, [3]],
  ["two have appeared unseen", {}, [OLD, index(3, "i_ccnew1"), index(4, "i_ccnew2")], null, [3, 4]],
  ["another index's copy has appeared", {}, [OLD, index(3, "j_ccnew")], null, []],
  [
    "the same, with a name that starts ours",
    { name: "i1" },
    [index(1, "i1"), index(3, "i_ccnew1")],
    null,
    [],
  ],
  [
    "a long name's copy has appeared",
    { name: LONG },
    [index(1, LONG), index(3, `${LONG.slice(6)}_ccnew`)],
    3,
    [],
  ],
  [
    "one copy has appeared, at some time in an hour",
    { formedAt: "2030-01-01T11:00:00.000Z" },
    [OLD, index(3, "i_ccnew1")],
    null,
    [3],
  ],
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
  const { ours, doubtful } = findLeftovers({ ...INTENT, ...known }, [STRANGER, ...indexes], Date.parse(NOW));
  expect([ours?.oid ?? null, doubtful.map(({ oid }) => oid)]).toEqual([ourOid, doubtfulOids]);
});

test("whatever the table holds, no valid index and no earlier leftover is ours", () => {
  const names = fc.constantFrom("i", "j", "i_ccnew", "i_ccnew1", "i_ccold", "_ccnew");
  const indexes = fc.uniqueArray(fc.tuple(fc.integer({ min: 1, max: 5 }), names, fc.boolean()), {
    selector: ([oid]) => oid,
  });
  fc.assert(
    fc.property(indexes, fc.constantFrom(null, 3), fc.boolean(), (rows, copyOid, waitedForTable) => {
      const { ours } = findLeftovers(
        { ...INTENT, copyOid, waitedForTable },
        rows.map((row) => index(...row)),
        Date.parse(NOW),
      );
      return ours === null || (!ours.isValid && ours.oid !== STRANGER.oid);
    }),
    { seed: 7, numRuns: 2000 },
  );
});
