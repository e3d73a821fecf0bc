import { withoutGrouping } from "@/server/platform/model/inputs.ts";

/** NaN for anything but a decimal such as 0.5 or 20,000: `Number` alone would take "" and "0x10". */
export function decimal(text: string): number {
  const plain = withoutGrouping(text.trim());
  return /^\d*\.?\d+$/.test(plain) ? Number(plain) : Number.NaN;
}

/** JSON turns NaN into null, which would lift a limit, so what is no number is sent as typed and refused. */
export function numberOrText(text: string): number | string {
  return Number.isFinite(decimal(text)) ? decimal(text) : text;
}
