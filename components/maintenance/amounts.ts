import { decimal } from "@/components/forms/typed-values.ts";

/** Smallest first. */
export const UNITS = {
  bytes: { kB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30, TB: 2 ** 40 },
  seconds: { seconds: 1, minutes: 60, hours: 3600 },
} satisfies Record<string, Record<string, number>>;

export type Measure = keyof typeof UNITS;

/** A size or a time, as typed. */
export interface Amount {
  measure: Measure;
  text: string;
  unit: string;
}

/** In the largest unit that leaves a whole number, so that saving it again changes nothing. */
export function amountOf(value: number, measure: Measure): Amount {
  const units = Object.entries(UNITS[measure]);
  const [unit = "", size = 1] =
    units.findLast(([, size]) => value > 0 && value % size === 0) ?? units[0] ?? [];
  return { measure, text: String(value / size), unit };
}

/** Text that is not a number is sent as typed, for the API to refuse. Sent as null, it would lift a limit. */
export function baseValueOf({ measure, text, unit }: Amount): number | string {
  const sizes: Record<string, number> = UNITS[measure];
  const value = decimal(text) * (sizes[unit] ?? Number.NaN);
  if (!Number.isFinite(value)) return text;
  return measure === "bytes" ? Math.round(value) : Math.round(value * 1000) / 1000;
}
