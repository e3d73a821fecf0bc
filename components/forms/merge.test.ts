import fc from "fast-check";
import { expect, test } from "vitest";
import { conflictsOf, merge, resolve, secret } from "./merge.ts";

const FIELDS = {
  labels: { "login.host": "Host", "login.password": secret("Password", ({ login }) => login.password) },
  groups: () => [["login"]],
};
const SEEN = { name: "a", limits: { lag: "1", wait: "2" }, login: { host: "db1", password: "" } };

test("every change of either side is kept or is a conflict, also in a field without a label", () => {
  const value = fc.constantFrom("x", "y", "z");
  const drafts = fc.record({ name: value, limits: fc.record({ lag: value, wait: value }) });
  const readers = {
    name: (one) => one.name,
    "limits.lag": (one) => one.limits.lag,
    "limits.wait": (one) => one.limits.wait,
  };
  const property = fc.property(drafts, drafts, drafts, (seen, draft, stored) => {
    const merged = merge(FIELDS, { seen, draft }, stored);
    const conflicts = conflictsOf(FIELDS, merged, stored).flatMap(({ paths }) => paths);
    for (const [path, read] of Object.entries(readers)) {
      expect(read(merged.draft)).toBe(read(draft) === read(seen) ? read(stored) : read(draft));
      expect(conflicts.includes(path)).toBe(new Set([seen, draft, stored].map(read)).size === 3);
    }
  });
  fc.assert(property, { seed: 14, numRuns: 300 });
});

test("a password is not merged with another person's host, and is not shown", () => {
  const stored = { ...SEEN, name: "b", login: { host: "db2", password: "" } };
  const draft = { ...SEEN, login: { host: "db1", password: "hunter2" } };
  const merged = merge(FIELDS, { seen: SEEN, draft }, stored);
  const [conflict] = conflictsOf(FIELDS, merged, stored);
  expect(conflict.rows).toEqual([
    { label: "Host", stored: "db2", typed: "db1" },
    { label: "Password", stored: "Unchanged", typed: "A new one" },
  ]);
  expect(resolve(merged, stored, conflict, "stored").draft).toEqual(stored);

  const kept = resolve(merged, stored, conflict, "typed");
  expect(merge(FIELDS, kept, stored).draft).toEqual({ ...draft, name: "b" });
  expect(conflictsOf(FIELDS, kept, stored)).toEqual([]);
  expect(conflictsOf(FIELDS, kept, { ...stored, login: { host: "db3", password: "" } })).toHaveLength(1);
});
