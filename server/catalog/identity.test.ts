import { expect, test } from "vitest";
import { matchRelations } from "./identity.ts";

const index = (oid, name, shape = "btree/1") => ({
  oid,
  fileNode: oid,
  schema: "public",
  name,
  table: "t",
  shape,
});
const matchedOids = (known, listed) => {
  const matches = matchRelations(known, listed);
  return listed.map((one) => matches.get(one)?.oid ?? null);
};

test("after a concurrent rebuild's swap, the history stays with the name and not with the leftover", () => {
  expect(matchedOids([index(1, "i"), index(2, "i_ccnew")], [index(2, "i"), index(1, "i_ccold")])).toEqual([
    1,
    null,
  ]);
});

test("two different indexes that trade names keep their own histories", () => {
  const known = [index(1, "a", "btree/1"), index(2, "b", "btree/2")];
  expect(matchedOids(known, [index(1, "b", "btree/1"), index(2, "a", "btree/2")])).toEqual([1, 2]);
});

test("a different index under an old name is new", () => {
  expect(matchedOids([index(1, "i")], [index(9, "i", "hash/2")])).toEqual([null]);
});
