import fc from "fast-check";
import { expect, test } from "vitest";
import { labRequestInput } from "../../server/lab/model.ts";
import { checkDraft, EMPTY_DRAFT } from "./lab-draft.ts";

test("what is empty or unticked again is left to the preset", () => {
  const { request } = checkDraft({ ...EMPTY_DRAFT, ticked: { caches: [] }, rows: " , ", folder: " " });
  expect(request).toEqual(labRequestInput.parse({}));
});

test("sizes take suffixes, and count once", () => {
  const { request } = checkDraft({ ...EMPTY_DRAFT, rows: "50k, 1.1M 50000", rounds: " 3 " });
  expect(request).toMatchObject({ rows: [50_000, 1_100_000], rounds: 3 });
});

test("a number may be written as the errors write it", () => {
  const draft = {
    rows: "20,000, 50,000,000 30000,40k",
    rangeEntries: "10,000; 100,200",
    ioConcurrency: "1,000",
  };
  expect(checkDraft({ ...EMPTY_DRAFT, ...draft }).request).toMatchObject({
    rows: [20_000, 50_000_000, 30_000, 40_000],
    rangeEntries: [10_000, 100, 200],
    ioConcurrency: 1000,
  });
  expect(checkDraft({ ...EMPTY_DRAFT, rangeEntries: "10, 2,500" })).toEqual({
    request: null,
    errors: { rangeEntries: "2,500 could be one number or two. Write 2500, or 2, 500." },
  });
});

test("each error goes to its own field", () => {
  const draft = { ...EMPTY_DRAFT, rows: "1M, lots", rounds: "0x10", ioConcurrency: "1.5", folder: "data" };
  expect(checkDraft(draft)).toEqual({
    request: null,
    errors: {
      rows: "Give the rows as a whole number from 20,000 to 50,000,000.",
      rounds: "Give the rounds as a whole number from 2 to 200.",
      ioConcurrency: "Give the I/O concurrency as a whole number from 1 to 1,000.",
      folder: "Give the folder's full path, starting with /.",
    },
  });
});

test("whatever is typed gives an error at that field, or a request that the API takes", () => {
  fc.assert(
    fc.property(fc.string({ unit: fc.constantFrom(..."0125kM.,- e") }), (rangeEntries) => {
      const { request, errors } = checkDraft({ ...EMPTY_DRAFT, rangeEntries });
      if (request) expect(labRequestInput.parse(JSON.parse(JSON.stringify(request)))).toEqual(request);
      else expect(Object.keys(errors)).toEqual(["rangeEntries"]);
    }),
    { seed: 6, numRuns: 300 },
  );
});
