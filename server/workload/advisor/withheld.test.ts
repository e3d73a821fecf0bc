import { expect, test } from "vitest";
import { writeNewIndex } from "../../findings/actions/new-index.ts";
import { withholdUnsafe } from "./withheld.ts";

test("no statement is given where a concurrent build can corrupt the index", () => {
  const index = { table: { quotedName: "public.t" }, accessMethod: "btree", keys: ["k"] };
  const { actions } = writeNewIndex(index, new Set());
  const advice = { suggestions: [{ index, actions, statements: [{ queryId: "7" }] }], notes: [] };
  expect(withholdUnsafe(advice, 140_004)).toEqual(advice);
  expect(withholdUnsafe(advice, 140_003)).toMatchObject({
    suggestions: [],
    notes: [{ queryIds: ["7"], message: expect.stringContaining("Update the server first") }],
  });
});
