import { rebuildEffect } from "@/server/catalog/format.ts";
import type { Figures } from "@/server/catalog/model/figures.ts";
import type { Reading } from "../charts/series.ts";

/** What a rebuild gives back, as a share of the size. */
export function wasteReading({ sizeBytes, rebuiltBytes, rebuiltMarginBytes }: Figures): Reading {
  if (!sizeBytes || rebuiltBytes === null) return { value: null };
  return {
    value: Math.max(0, 100 * (1 - rebuiltBytes / sizeBytes)),
    margin: rebuiltMarginBytes && (100 * rebuiltMarginBytes) / sizeBytes,
  };
}

/** The waste to judge by. A gain inside its margin is none. */
export function wastePercent(latest: Figures | null): number | null {
  const effect = rebuildEffect(latest);
  if (!latest || !effect) return null;
  return effect.kind === "shrinks" ? wasteReading(latest).value : 0;
}
