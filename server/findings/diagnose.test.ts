import { expect, test } from "vitest";
import { NO_FIGURES } from "../catalog/model/figures.ts";
import { DEFAULT_THRESHOLDS } from "../thresholds/model.ts";
import { diagnose } from "./diagnose.ts";
import { isRaised } from "./rules/subject.ts";

const GB = 2 ** 30;
const CONTEXT = {
  conditions: null,
  hasHistory: true,
  blockBytes: 8192,
  nodeCount: 1,
  unregisteredStandbys: 0,
};

function subject({ figures = {}, structure = {}, ...rest }) {
  return {
    ...{
      oid: 1,
      schema: "s",
      name: "i",
      accessMethod: "btree",
      isValid: true,
      parentOid: null,
      definition: null,
    },
    ...{ activity: null, usage: null, idleMs: null, outlook: null, thresholds: DEFAULT_THRESHOLDS, open: {} },
    figures: { ...NO_FIGURES, ...figures },
    structure: {
      tableOid: 1,
      keys: [],
      predicate: null,
      tableKind: "ordinary",
      innerIndexes: [],
      foreignKeys: [],
      ...structure,
    },
    ...rest,
  };
}

function bloatOf(bloatShare, marginShare, open = {}) {
  const figures = {
    sizeBytes: GB,
    rebuiltBytes: (1 - bloatShare) * GB,
    rebuiltMarginBytes: marginShare * GB,
  };
  const [{ bloat }] = diagnose([subject({ figures, open })], CONTEXT).values();
  return isRaised(bloat);
}

test("noise inside the margin neither opens a finding nor closes one", () => {
  expect([bloatOf(0.42, 0.03), bloatOf(0.44, 0.03)]).toEqual([false, true]);
  expect([bloatOf(0.28, 0.03, { bloat: "warning" }), bloatOf(0.26, 0.03, { bloat: "warning" })]).toEqual([
    true,
    false,
  ]);
});

test("what is unknown clears nothing", () => {
  const [verdicts] = diagnose([subject({})], CONTEXT).values();
  for (const kind of ["bloat", "dead-entries", "dead-edge", "fragmented", "unused"])
    expect(verdicts[kind], kind).toHaveProperty("reason");
});

test("no concurrent build is advised on a release where it does harm", () => {
  const figures = { sizeBytes: GB, rebuiltBytes: GB / 10 };
  function statementCount(versionNumber, isDeferrable) {
    const conditions = { versionNumber, horizon: null, abandonedOids: [] };
    const index = subject({ figures, structure: { isDeferrable } });
    const [{ bloat }] = diagnose([index], { ...CONTEXT, conditions }).values();
    return bloat.actions.length;
  }
  expect([statementCount(140_003, false), statementCount(140_004, false)]).toEqual([0, 1]);
  expect([statementCount(170_010, true), statementCount(180_006, true)]).toEqual([0, 1]);
});
