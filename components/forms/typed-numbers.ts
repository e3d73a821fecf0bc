/** NaN for anything but a plain decimal: `Number` alone would take "" and "0x10". */
export function decimal(text: string): number {
  return /^\d*\.?\d+$/.test(text.trim()) ? Number(text) : Number.NaN;
}

/** JSON turns NaN into null, which would lift a limit, so what is no number is sent as typed and refused. */
export function numberOrText(text: string): number | string {
  return Number.isFinite(decimal(text)) ? decimal(text) : text;
}
