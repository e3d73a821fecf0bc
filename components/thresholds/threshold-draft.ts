import { decimal } from "@/components/forms/typed-values.ts";
import type { ThresholdOverrides, Thresholds } from "@/server/thresholds/model.ts";

const MB = 1024 * 1024;

type ThresholdName = keyof Thresholds;

/** As typed. An empty field inherits. */
export type ThresholdDraft = Record<ThresholdName, string>;

export const THRESHOLD_FIELDS: Record<ThresholdName, { label: string; hint: string }> = {
  bloatPercent: { label: "Bloat, in %", hint: "The share of its size that a rebuild must give back." },
  bloatBytes: { label: "Bloat, in MB", hint: "The amount that it must give back as well." },
  deadPercent: { label: "Dead entries, in %", hint: "The share of entries that belong to dead rows." },
  deadEdgeLeaves: { label: "Dead edge, in leaves", hint: "Leaves of dead entries at one end of the keys." },
  scatteredPercent: { label: "Scattered leaves, in %", hint: "The share of links between leaves that jump." },
  longScanEntries: { label: "A long scan, in entries", hint: "Scattering matters only to scans this long." },
  unusedDays: { label: "Unused, in days", hint: "How long no node must have scanned it." },
  ginPendingBytes: { label: "Pending list, in MB", hint: "The size that a GIN list must stay above." },
  tinyBytes: { label: "A tiny index, in MB", hint: "Below this, its size and use do not matter." },
  criticalBytes: { label: "Critical, in MB", hint: "A warning with this much at stake is critical." },
  persistHours: { label: "Lasting, in hours", hint: "How long a state that often passes must last." },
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
