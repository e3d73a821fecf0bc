import { describeError } from "../../platform/model/problem.ts";
import { INTERRUPTED_EXIT_CODE, interruptSignal } from "../../platform/terminal/interrupt.ts";
import { note, print } from "../../platform/terminal/terminal.ts";
import { type LookOptions, look } from "./look.ts";
import { judgeLook } from "./look-findings.ts";
import { formatScan, type ScanFormat } from "./scan-output.ts";
import { toScanRows } from "./scan-row.ts";

export interface ScanOptions extends LookOptions {
  format: ScanFormat;
}

/** Measures one database with no store. Gives the exit code. */
export async function scan(connectionText: string, options: ScanOptions): Promise<number> {
  const interrupt = interruptSignal();
  const seen = await look(connectionText, options, interrupt).catch((error: unknown) => {
    if (!interrupt.aborted) throw error;
  });
  const hasFailed = !seen || seen.failure !== null;
  if (hasFailed) note(interrupt.aborted ? "Interrupted." : `leafwatch: ${describeError(seen?.failure)}`);
  if (seen) print(formatScan(toScanRows(seen), judgeLook(seen, options.threshold), options.format));
  if (!hasFailed) return 0;
  return interrupt.aborted ? INTERRUPTED_EXIT_CODE : 1;
}
