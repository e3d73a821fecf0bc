import { expect, test } from "vitest";
import { INDEX_FINDING_KINDS } from "./model.ts";
import { blindSpot, knownLimit } from "./rules/subject.ts";
import { checksByIndex } from "./unchecked.ts";

test("indexes share their checks only if each would have the same alone", () => {
  const endings = (kind) => [
    undefined,
    "clear",
    { kind },
    blindSpot("A."),
    knownLimit("A."),
    knownLimit("B."),
  ];
  const outcomes = INDEX_FINDING_KINDS.flatMap((kind) => endings(kind).map((result) => ({ [kind]: result })));
  const families = [...outcomes, ...outcomes].map((results, n) => [
    [{ oid: 3 * n + 1, parentOid: null, isPartitioned: false }, results],
    [{ oid: 3 * n + 2, parentOid: null, isPartitioned: true }, { bloat: "clear" }],
    [{ oid: 3 * n + 3, parentOid: 3 * n + 2, isPartitioned: false }, results],
  ]);
  const together = [...checksByIndex(new Map(families.flat())).values()];
  expect(together).toEqual(families.flatMap((family) => [...checksByIndex(new Map(family)).values()]));
  expect(together[3 * outcomes.length]).toBe(together[0]);
});
