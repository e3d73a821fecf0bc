import { expect, onTestFinished, test, vi } from "vitest";
import { budgetInput } from "../clusters/model.ts";
import { DAY_MS } from "../platform/model/time.ts";
import { RunBudget } from "./budget.ts";

test("a clock that is set back a day stretches neither a pause nor the time limit", async () => {
  const budget = budgetInput.parse({ maxMbPerSecond: 50, timeLimitSeconds: 600 });
  const start = { atMs: Date.now(), pagesVisited: 0, owedUntilMs: 0, blockBytes: 8192 };
  const runBudget = new RunBudget(budget, start, AbortSignal.timeout(30_000));
  const cost = { pagesVisited: 64, pagesRead: 64, scanMs: 1 };
  const read = () =>
    runBudget.read(
      64,
      async () => cost,
      (spent) => spent,
    );
  await read();

  const { now } = Date;
  const setBack = vi.spyOn(Date, "now").mockImplementation(() => now() - DAY_MS);
  onTestFinished(() => setBack.mockRestore());
  expect(await read()).toBe(cost);
  expect(runBudget.msLeft).toBeLessThanOrEqual(600_001);
});
