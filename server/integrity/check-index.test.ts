import pg from "pg";
import { expect, test } from "vitest";
import { FAULT_KINDS, NO_INTEGRITY_STATUS, statusAfter } from "../catalog/model/integrity.ts";
import { IndexCheck } from "./check-index.ts";

// A race cannot be had from a real server on demand, so these plans are scripted.

const INDEX = { accessMethod: "btree", isUnique: true, fileNode: 7 };
const FAULT = { kind: "wrong-row", method: "extension", count: 2, estimatedCount: 2, places: [] };

/** `pieces` has what each read finds, or throws. */
function step(method, pieces, { isConfirmed = true, isExtra = false, ...plan } = {}) {
  async function read(position) {
    const at = position?.at ?? 0;
    if (pieces[at] instanceof Error) throw pieces[at];
    const next =
      at + 1 < pieces.length ? { position: { at: at + 1 }, fraction: (at + 1) / pieces.length } : null;
    return { entryCount: 10, rowCount: 10, entryDraws: null, rowDraws: null, faults: pieces[at], next };
  }
  const confirm = async (faults) => (isConfirmed ? faults : []);
  const usual = { pages: 1, isFull: true, isResumable: true, sees: FAULT_KINDS };
  return { method, isExtra, plan: { ...usual, read, confirm, ...plan } };
}

async function check(...steps) {
  const early = [];
  const watcher = { advanced: async () => undefined, faulted: async (soFar) => void early.push(soFar) };
  const context = { runBudget: { pagesLeft: 100 } };
  const { observed } = await new IndexCheck(context, INDEX, { steps, obstacles: [] }, null, watcher).run();
  return { ...observed, early };
}

const serverError = (code) => Object.assign(new pg.DatabaseError('bad value "secret"', 0, "error"), { code });

test("a fault that a second look does not find is neither raised nor passed, whatever amcheck says", async () => {
  const doubt = step("extension", [[FAULT]], { isConfirmed: false });
  expect(await check(doubt, step("amcheck", [[]], { isExtra: true }))).toMatchObject({
    ...{ result: "unchecked", faults: [], reason: expect.stringContaining("second look") },
  });
});

test("a confirmed fault is told at once, adds up over the pieces, and outlasts a later failure", async () => {
  expect(await check(step("extension", [[FAULT], [], [FAULT]]))).toMatchObject({
    ...{
      result: "corrupt",
      faults: [{ count: 4, estimatedCount: 4 }],
      methods: [{ entryCount: 30, isFull: true }],
    },
    early: [
      { result: "corrupt", faults: [{ count: 2, estimatedCount: null }], methods: [{ isFull: false }] },
    ],
  });
  expect(await check(step("extension", [[FAULT], serverError("57014")]))).toMatchObject({
    ...{ result: "corrupt", faults: [{ count: 2, estimatedCount: null }] },
  });
});

test("a failure keeps only its code, and spoils a pass unless the method was an extra", async () => {
  const failed = await check(
    step("extension", [serverError("22P02")]),
    step("amcheck", [[]], { isExtra: true }),
  );
  expect(failed).toMatchObject({ result: "unchecked", reason: expect.stringContaining("22P02") });
  expect(JSON.stringify(failed)).not.toContain("secret");
  const extra = step("amcheck", [serverError("57014")], { isExtra: true });
  expect(await check(step("extension", [[]]), extra)).toMatchObject({
    ...{
      result: "passed",
      methods: [{ method: "extension" }],
      notes: [expect.stringContaining("timed out")],
    },
  });
});

test("only a full pass by a method that sees a fault ends it", async () => {
  const corrupt = statusAfter(NO_INTEGRITY_STATUS, await check(step("extension", [[FAULT]])));
  const after = async (one) => statusAfter(corrupt, await check(one)).corruption;
  expect(await after(step("extension", [[]], { isFull: false }))).toEqual(corrupt.corruption);
  expect(await after(step("amcheck", [[]], { sees: ["missing-entry"] }))).toEqual(corrupt.corruption);
  expect(await after(step("extension", [serverError("55P03")]))).toEqual(corrupt.corruption);
  expect(await after(step("extension", [[]]))).toBeNull();
});

test("a full pass that began before a fault was found does not end it", async () => {
  const found = { ...(await check(step("extension", [[FAULT]]))), checkedAt: "2026-03-02T00:00:00.000Z" };
  const passed = await check(step("extension", [[]]));
  const after = (startedAt) => statusAfter(statusAfter(NO_INTEGRITY_STATUS, found), { ...passed, startedAt });
  expect(after("2026-03-01T00:00:00.000Z").corruption).toEqual(found);
  expect(after("2026-03-03T00:00:00.000Z").corruption).toBeNull();
});
