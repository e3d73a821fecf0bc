import type { Comparison } from "@/server/lab/model.ts";

const FAINTEST_PERCENT = 12;
/** Text stays readable on this much. */
const STRONGEST_PERCENT = 44;
const STRONGEST_RATIO = 3;

interface Tint {
  colour: "good" | "danger";
  percent: number;
}

/** Half the speed is as strong as twice the speed. A ratio that may be noise gets no colour at all. */
export function tintOf({ ratio, verdict }: Pick<Comparison, "ratio" | "verdict">): Tint | null {
  if (ratio === null || (verdict !== "faster" && verdict !== "slower")) return null;
  const strength = Math.min(1, Math.abs(Math.log(ratio)) / Math.log(STRONGEST_RATIO));
  return {
    colour: verdict === "faster" ? "good" : "danger",
    percent: Math.round(FAINTEST_PERCENT + strength * (STRONGEST_PERCENT - FAINTEST_PERCENT)),
  };
}
