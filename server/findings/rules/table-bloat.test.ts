import { execFileSync } from "node:child_process";
import fc from "fast-check";
import { expect, test } from "vitest";
import { UNMEASURED_TABLE } from "../../catalog/model/table-space.ts";
import { DEFAULT_THRESHOLDS } from "../../thresholds/model.ts";
import { tableRuleInput } from "../rule-input.ts";
import { isRaised } from "./subject.ts";
import { diagnoseTables } from "./table-bloat.ts";

const MB = 2 ** 20;
const AT = "2030-01-01T00:00:00Z";
const SESSION = { kind: "transaction", name: "7", xid: "9", since: "2029-12-31T23:00:00Z", isActive: null };
const QUIET = { rowsUpdated: 0, rowsDeleted: 0, deadRows: 0, vacuumedAt: null };

function context({ holder = null, versionNumber = 180_006, ...rest } = {}) {
  const horizon = { at: AT, ageTransactions: holder ? 5 : 0, holder };
  const conditions = { hasAutovacuum: true, horizon, versionNumber };
  return { conditions, blockBytes: 8192, database: "shop", rewriteExtensions: [], ...rest };
}

/** Its rows take 100 bytes each. */
function table(sizeMb, bloatShare, { space = {}, counters = {}, ...rest } = {}) {
  const sizeBytes = sizeMb * MB;
  const rebuiltBytes = sizeBytes * (1 - bloatShare);
  return {
    ...{ oid: 1, schema: "s", name: "t", quotedName: "s.t", kind: "ordinary", rootOid: null, skip: null },
    ...{ fillFactorPercent: 100, hasAutovacuum: true, vacuumTruncates: true, catalogPages: sizeBytes / 8192 },
    ...{ hasRepackKey: true, hasIdentityIndex: true, rebuiltIndexBytes: MB },
    ...{ thresholds: DEFAULT_THRESHOLDS, open: {}, counters: counters && { ...QUIET, ...counters } },
    space: space && {
      ...{ ...UNMEASURED_TABLE, source: "exact", sizeBytes, rebuiltBytes, toastBytes: 0 },
      ...{ liveRows: rebuiltBytes / 100, ...space },
    },
    ...rest,
  };
}

const judgeAll = (tables, given = context()) =>
  [...diagnoseTables(tables, given).values()].map((results) => results["table-bloat"]);
const judge = (one, given = context()) => judgeAll([one], given)[0];
const statementsOf = ({ actions }) => actions.map(({ statement }) => statement);

const share = fc.constantFrom(0, 0, 0.05, 0.2, 0.35, 0.42, 0.5, 0.9, 1);
const rows = fc.constantFrom(0, 0, 1000, 500_000, 40_000_000);
const anyTable = fc
  .record({
    ...{ sizeMb: fc.constantFrom(0.5, 3, 8, 30, 100, 5000), bloat: share },
    margin: fc.constantFrom(0, 0.01, 0.1),
    ...{ dead: fc.option(share), dropped: share, tail: share, source: fc.constantFrom("sampled", "rows") },
    counters: fc.option(fc.record({ rowsUpdated: rows, rowsDeleted: rows, deadRows: rows })),
    traits: fc.record({
      kind: fc.constantFrom("ordinary", "ordinary", "extension", "chunk", "catalog"),
      ...{ isUnlogged: fc.boolean(), isMaterializedView: fc.boolean(), vacuumTruncates: fc.boolean() },
      ...{ hasRepackKey: fc.boolean(), hasIdentityIndex: fc.boolean() },
    }),
  })
  .map(({ sizeMb, bloat, margin, dead, dropped, tail, source, counters, traits }) => {
    const bloatBytes = sizeMb * MB * bloat;
    const space = {
      ...{ source, rebuiltMarginBytes: margin * sizeMb * MB, deadTupleBytes: dead && dead * bloatBytes },
      ...{ droppedColumnBytes: dropped * bloatBytes, emptyTailBytes: tail * (1 - dropped) * bloatBytes },
    };
    return table(sizeMb, bloat, { space, counters, ...traits });
  });
const anyContext = fc
  .record({
    holder: fc.option(fc.constant(SESSION)),
    rewriteExtensions: fc.subarray(["pg_repack", "pg_squeeze"]),
  })
  .map(context);
const RUNS = { seed: 17, numRuns: 400 };

test("bloat is raised exactly when it passes both thresholds by its margin, and then stays open", () => {
  fc.assert(
    fc.property(anyTable, anyContext, (one, given) => {
      const { sizeBytes, rebuiltBytes, rebuiltMarginBytes } = one.space;
      const sureBytes = sizeBytes - rebuiltBytes - rebuiltMarginBytes;
      const finding = judge(one, given);
      expect(isRaised(finding)).toBe(sureBytes >= Math.max(10 * MB, 0.4 * sizeBytes));
      if (!isRaised(finding)) return;
      expect(JSON.stringify(finding)).not.toMatch(/NaN|undefined|Infinity/);
      const noisy = { ...one.space, rebuiltBytes: rebuiltBytes + 2 * rebuiltMarginBytes + 0.05 * sizeBytes };
      const open = { "table-bloat": finding.severity };
      expect(isRaised(judge({ ...one, space: noisy, open }, given))).toBe(true);
    }),
    RUNS,
  );
});

test("the advice always ends in VACUUM FULL, offers only tools that take the table, and promises no more than the bloat", () => {
  fc.assert(
    fc.property(anyTable, anyContext, (one, given) => {
      const finding = judge(one, given);
      if (!isRaised(finding)) return;
      const { actions, bytesAtStake } = finding;
      expect(actions.at(-1)).toMatchObject({
        ...{ statement: "VACUUM FULL s.t;", effect: "rewrite", blocksWrites: true, isAlternative: true },
        extraDiskBytes: expect.closeTo(one.space.rebuiltBytes + MB, 0),
      });
      const isPlain = one.kind === "ordinary" && !one.isUnlogged && !one.isMaterializedView;
      const offers = (name) => statementsOf(finding).some((statement) => statement.includes(name));
      const has = (name) => isPlain && given.rewriteExtensions.includes(name);
      expect(offers("pg_repack")).toBe(has("pg_repack") && one.hasRepackKey);
      expect(offers("squeeze_table")).toBe(has("pg_squeeze") && one.hasIdentityIndex);
      for (const { statement, language, operation, needsDecision, reclaimableBytes = 0 } of actions) {
        expect([language === "shell", operation]).toEqual([statement.startsWith("pg_repack"), undefined]);
        expect(reclaimableBytes).toBeLessThanOrEqual(bytesAtStake);
        if (statement.includes("TRUNCATE true")) expect(needsDecision).toBe(!one.vacuumTruncates);
      }
    }),
    RUNS,
  );
});

test("a partitioned table's finding has only the bytes that no partition's finding has", () => {
  const parent = table(0, 0, { oid: 99, isPartitioned: true, space: null });
  fc.assert(
    fc.property(fc.array(anyTable, { maxLength: 20, size: "max" }), (tables) => {
      const partitions = tables.map((one, oid) => ({ ...one, oid, quotedName: `s.p${oid}`, rootOid: 99 }));
      const rewrites = judgeAll([parent, ...partitions])
        .filter(isRaised)
        .flatMap((finding) => {
          const oids = statementsOf(finding).at(-1).match(/\d+/g);
          const bloatOf = ({ space }) => space.sizeBytes - space.rebuiltBytes;
          expect(finding.bytesAtStake).toBeCloseTo(
            oids.reduce((sum, oid) => sum + bloatOf(tables[oid]), 0),
            0,
          );
          return oids;
        });
      expect(new Set(rewrites).size).toBe(rewrites.length);
    }),
    { ...RUNS, numRuns: 60 },
  );
  const small = [1, 2, 3].map((oid) => table(8, 0.5, { oid, rootOid: 99 }));
  expect(judgeAll([parent, ...small])).toMatchObject([{ bytesAtStake: 12 * MB }, "clear", "clear", "clear"]);
  expect(judgeAll([parent, ...small.slice(1)])[0]).toBe("clear");
});

test("the cause is the largest part, and VACUUM is a choice only where it is enough", () => {
  const deleted = { rowsDeleted: 800_000 };
  const cases = [
    ["deletes", { counters: deleted }, []],
    ["updates", { counters: { rowsUpdated: 900_000, rowsDeleted: 10 } }, []],
    ["free-space", { counters: null }, []],
    ["toast", { space: { toastBytes: 90 * MB, toastRebuiltBytes: 15 * MB } }, []],
    ["dropped-column", { space: { droppedColumnBytes: 70 * MB } }, []],
    ["dropped-column", { space: { source: "rows" }, droppedColumnCount: 1 }, []],
    ["deletes", { space: { source: "rows" }, droppedColumnCount: 1, counters: deleted }, []],
    ["dead-tuples", { space: { deadTupleBytes: 70 * MB } }, [false]],
    ["dead-tuples", { space: { source: "rows" }, counters: { deadRows: 800_000 } }, [false]],
    ["empty-tail", { space: { emptyTailBytes: 78 * MB, deadTupleBytes: 79 * MB } }, [true]],
    ["empty-tail", { space: { emptyTailBytes: 45 * MB } }, [false]],
  ];
  for (const [expected, changes, vacuums] of cases) {
    const { causeKind, actions } = judge(table(100, 0.8, changes));
    const found = actions.flatMap(({ effect, isAlternative }) => (effect === "vacuum" ? isAlternative : []));
    expect([causeKind, found]).toEqual([expected, vacuums]);
  }
});

test("an old snapshot is dealt with first, and no rewrite runs unattended until then", () => {
  const space = { deadTupleBytes: 80 * MB, emptyTailBytes: 80 * MB };
  const given = context({ holder: SESSION, rewriteExtensions: ["pg_squeeze"] });
  const finding = judge(table(100, 0.8, { space, counters: { vacuumedAt: AT } }), given);
  expect(finding).toMatchObject({
    causeKind: "dead-tuples",
    mustPersist: false,
    cause: expect.stringContaining("xmin horizon"),
  });
  expect(finding.actions.map(({ effect, needsDecision }) => `${effect} ${needsDecision}`)).toEqual([
    ...["other true", "vacuum false", "rewrite true", "rewrite true"],
  ]);
});

test("space that a busy table keeps refilling is only info, unlike that left by one large delete or a spike", () => {
  const severityOf = (bloat, counters) => judge(table(100, bloat, { counters })).severity;
  expect(judge(table(100, 0.2, { counters: { rowsUpdated: 1e9, deadRows: 200_000 } }))).toBe("clear");
  expect(severityOf(0.5, { rowsUpdated: 1e7 })).toBe("info");
  expect(severityOf(0.5, { rowsDeleted: 1e7 })).toBe("info");
  expect(severityOf(0.5, { rowsUpdated: 1e7, rowsDeleted: 500_000 })).toBe("warning");
  expect(severityOf(0.9, { rowsDeleted: 1e8 })).toBe("warning");
});

test("rows that an open transaction is still loading are not bloat", () => {
  const loading = table(100, 1, { space: { source: "rows" }, catalogPages: 0 });
  expect(judge(loading, context({ holder: SESSION }))).toMatchObject({ isBlindSpot: false });
  expect(judge(loading, { ...context(), conditions: null })).toMatchObject({
    isSuspected: true,
    mustPersist: true,
  });
  expect(judge(loading)).toMatchObject({ isSuspected: false });
});

test("an unmeasured table is never clear, and spoils a verdict only if it is large and failed", () => {
  const endOf = (sizeMb, kind) =>
    judge(table(sizeMb, 0, { space: null, skip: kind && { kind, reason: "Why." } })).isBlindSpot;
  expect([endOf(100, null), endOf(100, "limit"), endOf(100, "postponed")]).toEqual([false, false, false]);
  expect([endOf(1, "error"), endOf(100, "error")]).toEqual([false, true]);
  const locked = { skip: { kind: "error", reason: "Locked." } };
  expect([judge(table(100, 0, locked)).isBlindSpot, isRaised(judge(table(100, 0.8, locked)))]).toEqual([
    true,
    true,
  ]);
});

test("a rewrite of a parent leaves the tables that inherit from it alone", () => {
  const on = (versionNumber) =>
    statementsOf(judge(table(100, 0.8, { hasChildren: true }), context({ versionNumber })));
  expect([on(170_010), on(180_006)]).toEqual([["VACUUM FULL s.t;"], ["VACUUM FULL ONLY s.t;"]]);
});

test("a shell hands pg_repack the names as they are", () => {
  const commandsFor = (quotedName, database) =>
    judge(
      table(100, 0.8, { quotedName }),
      context({ database, rewriteExtensions: ["pg_repack"] }),
    ).actions.filter(({ language }) => language === "shell");
  const [quotedName, database] = ['"S"."it\'s $HOME `x` \\ *"', "Bob's_$hop"];
  const [{ statement }] = commandsFor(quotedName, database);
  const words = execFileSync("sh", ["-c", `pg_repack() { printf '%s\\n' "$@"; }; ${statement}`]);
  expect(String(words)).toBe(`--no-kill-backend\n--dbname=${database}\n--table=${quotedName}\n`);
  expect(commandsFor('s."a\nb"', "shop")).toEqual([]);
  for (const name of ["host=elsewhere", "my shop", "a\\b", "'a'"])
    expect(commandsFor("s.t", name)).toEqual([]);
});

test("the bloat of small chunks adds up to one finding on their hypertable", () => {
  const chunks = Array.from({ length: 30 }, (_, at) =>
    table(4, 0.75, { oid: 10 + at, kind: "chunk", quotedName: `s.chunk_${at}`, parentOid: null }),
  );
  const indexOn = ({ oid, kind }, parentOid) => ({
    ...{ oid: 100 + oid, parentOid, figures: { sizeBytes: 8192 }, open: {} },
    structure: { tableOid: oid, tableKind: kind },
  });
  const hypertable = table(0, 0, { kind: "hypertable", parentOid: null });
  const indexes = [indexOn(hypertable, null), ...chunks.map((chunk) => indexOn(chunk, 101))];
  const database = { thresholds: DEFAULT_THRESHOLDS, database: "shop", rewriteExtensions: [] };
  const [finding, ...rest] = judgeAll(
    ...tableRuleInput(database, [hypertable, ...chunks], [indexes, context()]),
  );
  expect([finding.bytesAtStake, new Set(rest)]).toEqual([90 * MB, new Set(["clear"])]);
  expect(statementsOf(finding)).toEqual([
    chunks.map(({ quotedName }) => `VACUUM FULL ${quotedName};`).join("\n"),
  ]);
});
