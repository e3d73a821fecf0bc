import { rebuildEffect } from "@/server/catalog/format.ts";
import type { Figures } from "@/server/catalog/model/figures.ts";
import type { Reading } from "../charts/series.ts";

/** Bloat as a percentage of the size. */
export function bloatReading({ sizeBytes, rebuiltBytes, rebuiltMarginBytes }: Figures): Reading {
  if (!sizeBytes || rebuiltBytes === null) return { value: null };
  return {
    value: Math.max(0, 100 * (1 - rebuiltBytes / sizeBytes)),
    margin: rebuiltMarginBytes && (100 * rebuiltMarginBytes) / sizeBytes,
  };
}

/** Bloat that is smaller than its margin counts as none. */
export function bloatPercent(latest: Figures | null): number | null {
  const effect = rebuildEffect(latest);
  if (!latest || !effect) return null;
  return effect.kind === "shrinks" ? bloatReading(latest).value : 0;
}
