import { expect, test } from "vitest";
import { rebuild, vacuum } from "./actions/actions.ts";
import { enableAutovacuum, release } from "./actions/holdback.ts";
import { writeScript } from "./script.ts";

// lifecycle.test.ts runs a script through psql. These are the choices of what goes into one.

const index = (name, more = {}) => ({ structure: { quotedName: name, quotedTable: "s.t", ...more } });

const finding = (actions, indexId) => ({
  ...{ serverId: 1, serverName: "Shop", database: "shop", schema: "s", name: "i", indexId, parentId: null },
  ...{ kind: "bloat", state: "open", summary: "", cautions: [], actions, observedAt: "2026-01-01T00:00:00Z" },
});

/** What would run, for one finding with each list of actions. */
function statementsOf(...actionLists) {
  const [body] = /(?<=\\if .*\n)[^\\]*/.exec(writeScript(actionLists.map(finding)));
  return body.split("\n").filter((line) => line && !line.startsWith("--"));
}

test("no statement is given twice, and VACUUM comes before a rebuild", () => {
  const [a, b] = [rebuild(index("s.a")), rebuild(index("s.b"))];
  const both = { ...a, statement: `${a.statement}\n${b.statement}` };
  const table = vacuum(index("s.a"));
  expect(statementsOf([a], [both], [b], [table], [table])).toEqual(
    [table, a, b].map(({ statement }) => statement),
  );
});

test("what needs a decision, blocks the table, is not SQL or is a second choice is commented out", () => {
  const at = "2026-01-01T00:00:00Z";
  const holder = { name: "7", literal: "'x'", xid: 9, since: at, task: null, isActive: false };
  const actions = [
    ...["transaction", "slot", "standby-feedback"].map((kind) => release({ ...holder, kind }, at)),
    ...[true, false].map((hasAutovacuum) => enableAutovacuum(index("s.a"), { hasAutovacuum })),
    { ...rebuild(index("s.a", { isExclusion: true })), purpose: "Whatever the words." },
    { ...vacuum(index("s.a")), language: "shell", statement: "pg_repack --table s.t" },
    { ...vacuum(index("s.a")), isAlternative: true },
    { ...rebuild(index("s.a")), isAlternative: true },
  ];
  expect(statementsOf(actions)).toEqual(["VACUUM (INDEX_CLEANUP ON, TRUNCATE false) s.t;"]);
});

test("an unused index is dropped after its duplicate, and what prepares a drop comes before the check", () => {
  const drop = (kind, statement) => ({
    ...finding([{ ...vacuum(index("s.a")), statement, precondition: kind }], kind),
    ...{ kind, isDrop: true },
  });
  const script = writeScript([
    drop("unused", "DROP INDEX CONCURRENTLY s.a;"),
    drop("duplicate", "ANALYZE s.t;\nDROP INDEX CONCURRENTLY s.b;"),
  ]);
  expect(script.match(/^(ANALYZE|DROP| +AND) .*/gm)).toEqual([
    ...["ANALYZE s.t;", "  AND duplicate", "DROP INDEX CONCURRENTLY s.b;"],
    ...["  AND unused", "DROP INDEX CONCURRENTLY s.a;"],
  ]);
});
