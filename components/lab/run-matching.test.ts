import { expect, test } from "vitest";
import type { LabCell } from "../../server/lab/model.ts";
import { largerSide, matchCells } from "./run-matching.ts";

const measured = (key: string, low: number, high: number) =>
  ({ key, status: "measured", interval: { low, high } }) as LabCell;
const without = (key: string, status: LabCell["status"]) => ({ key, status, interval: null }) as LabCell;

test("every cell of either run is accounted for, whatever their order", () => {
  const matches = matchCells(
    [
      measured("touching", 1, 2),
      measured("up", 1, 1.2),
      measured("down", 2, 3),
      measured("a alone", 1, 2),
      without("skipped in a", "skipped"),
      without("never", "waiting"),
    ],
    [
      measured("b alone", 1, 2),
      measured("skipped in a", 1, 2),
      measured("down", 0.5, 0.9),
      measured("up", 1.3, 2),
      measured("touching", 2, 3),
    ],
  );
  const keys = Object.entries(matches).map(([kind, own]) => [kind, own.map(({ plan }) => plan.key)]);
  expect(Object.fromEntries(keys)).toEqual({
    both: ["touching", "up", "down"],
    apart: ["up", "down"],
    "only-a": ["a alone"],
    "only-b": ["skipped in a", "b alone"],
    neither: ["never"],
  });
  expect(matches.both.map(largerSide)).toEqual([null, "b", "a"]);
});
