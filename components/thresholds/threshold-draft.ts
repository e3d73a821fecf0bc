import { decimal } from "@/components/forms/typed-values.ts";
import type { ThresholdOverrides, Thresholds } from "@/server/thresholds/model.ts";

const MB = 1024 * 1024;

type ThresholdName = keyof Thresholds;

/** As typed. An empty field inherits. */
export type ThresholdDraft = Record<ThresholdName, string>;

export const THRESHOLD_FIELDS: Record<ThresholdName, { label: string; hint: string }> = {
  bloatPercent: { label: "Bloat, in %", hint: "Bloat must reach this share of the index." },
  bloatBytes: { label: "Bloat, in MB", hint: "Bloat must also reach this size." },
  deadPercent: { label: "Dead entries, in %", hint: "The share of entries that point to dead tuples." },
  deadEdgeLeaves: { label: "Dead edge, in leaf pages", hint: "Dead leaf pages at either end of the index." },
  scatteredPercent: {
    label: "Scattered leaf pages, in %",
    hint: "For a Fragmented finding: the share of links between leaf pages that jump.",
  },
  longScanEntries: {
    label: "A long scan, in entries",
    hint: "Index scans must also read this many entries on average.",
  },
  unusedDays: { label: "Unused, in days", hint: "Days without an index scan on any node." },
  ginPendingBytes: { label: "Pending list, in MB", hint: "A GIN pending list must stay above this size." },
  brinOverlapPercent: {
    label: "BRIN overlap, in %",
    hint: "A narrow search must read this share of the table needlessly.",
  },
  brinOverlapBytes: { label: "BRIN overlap, in MB", hint: "It must also read this much needlessly." },
  recallPercent: { label: "Recall, in %", hint: "A vector index must find this share of the nearest rows." },
  tinyBytes: { label: "A tiny index, in MB", hint: "Smaller indexes are never called bloated or unused." },
  criticalBytes: { label: "Critical, in MB", hint: "A warning becomes critical at this much space." },
  persistHours: {
    label: "Waiting time, in hours",
    hint: "Problems that often clear by themselves are reported only after this long.",
  },
};

export const THRESHOLD_NAMES = Object.keys(THRESHOLD_FIELDS) as ThresholdName[];

/** Sizes are in MB, with the fewest decimals that still give the same bytes back. */
export function toText(name: ThresholdName, value: number): string {
  if (!name.endsWith("Bytes")) return String(value);
  let decimals = 0;
  while (decimals < 7 && Math.round(Number((value / MB).toFixed(decimals)) * MB) !== value) decimals += 1;
  return (value / MB).toFixed(decimals);
}

export function toDraft(own: ThresholdOverrides): ThresholdDraft {
  return Object.fromEntries(
    THRESHOLD_NAMES.map((name) => [name, own[name] === undefined ? "" : toText(name, own[name])]),
  ) as ThresholdDraft;
}

/** The request's body, and a message for each field that holds no number. */
export function fromDraft(draft: ThresholdDraft): {
  own: ThresholdOverrides;
  errors: Record<string, string>;
} {
  const own: ThresholdOverrides = {};
  const errors: Record<string, string> = {};
  for (const name of THRESHOLD_NAMES.filter((filled) => draft[filled].trim() !== "")) {
    const value = decimal(draft[name]);
    if (!Number.isFinite(value)) errors[name] = "Give a number such as 12 or 0.5, or leave it empty.";
    else own[name] = name.endsWith("Bytes") ? Math.round(value * MB) : value;
  }
  return { own, errors };
}
