import { expect, test } from "vitest";
import { tintOf } from "./heat-map.tsx";

test("a regression is as strong as the same gain, and noise has no colour", () => {
  expect(tintOf({ ratio: 2, verdict: "faster" })).toEqual({ colour: "good", percent: 32 });
  expect(tintOf({ ratio: 0.5, verdict: "slower" })).toEqual({ colour: "danger", percent: 32 });
  expect(tintOf({ ratio: 90, verdict: "faster" })).toEqual(tintOf({ ratio: 3, verdict: "faster" }));
  expect(tintOf({ ratio: 2, verdict: "no-difference" })).toBeNull();
});
