import fc from "fast-check";
import { expect, test } from "vitest";
import {
  CACHE_STATES,
  INDEX_TYPES,
  INSERT_ORDERS,
  IO_METHODS,
  LAB_PRESETS,
  LAB_WORKLOADS,
  labRequestInput,
} from "./model.ts";
import { planCells } from "./plan.ts";
import { batchesOf } from "./workloads/all.ts";

const plan = (wish) => planCells(labRequestInput.parse(wish));
const distinct = (plans, field) => [...new Set(plans.map((cell) => cell[field]))];

test.each(LAB_PRESETS)("%s has every workload, with five runs a side or more", (preset) => {
  const plans = plan({ preset });
  expect(distinct(plans, "workload")).toEqual(LAB_WORKLOADS);
  expect(Math.min(...distinct(plans, "rounds"))).toBeGreaterThanOrEqual(5);
  expect(Math.max(...distinct(plans, "rows"))).toBe({ quick: 1e6, standard: 10e6, full: 50e6 }[preset]);
});

test("the full matrix is 4 types, 3 sizes, 2 orders, 3 caches and 3 methods, on 24 indexes", () => {
  const plans = plan({ preset: "full", workloads: ["pgstatindex"] });
  expect(plans).toHaveLength(216);
  expect(batchesOf(plans)).toHaveLength(24);
});

test("filters that leave nothing are refused", () => {
  expect(() => plan({ workloads: ["planning"], caches: ["cold"] })).toThrow("no cell");
});

test("no cell breaks a filter, and no two share a key", () => {
  const some = (values) => fc.array(fc.constantFrom(...values), { minLength: 1, maxLength: 4 });
  const axes = {
    indexTypes: "indexType",
    orders: "order",
    caches: "cache",
    ioMethods: "ioMethod",
    rows: "rows",
  };
  const wishes = fc.record(
    {
      preset: fc.constantFrom(...LAB_PRESETS),
      indexTypes: some(INDEX_TYPES),
      orders: some(INSERT_ORDERS),
      caches: some(CACHE_STATES),
      ioMethods: some(IO_METHODS),
      rows: some([20_000, 1_000_000]),
      selfCheck: fc.boolean(),
    },
    { requiredKeys: [] },
  );
  fc.assert(
    fc.property(wishes, (wish) => {
      const plans = plan(wish);
      expect(distinct(plans, "key")).toHaveLength(plans.length);
      for (const [filter, field] of Object.entries(axes)) {
        if (wish[filter])
          expect([...wish[filter], null]).toEqual(expect.arrayContaining(distinct(plans, field)));
      }
    }),
    { seed: 6, numRuns: 100 },
  );
});
