import { once } from "node:events";
import { createLog } from "../platform/log.ts";
import { readStoreSettings } from "../platform/settings.ts";
import { interruptSignal } from "../platform/terminal/interrupt.ts";
import { openStore } from "../platform/terminal/open-store.ts";
import { noteOrLog, print } from "../platform/terminal/terminal.ts";
import { startBackground } from "./background.ts";

/** Schedules and runs, with no dashboard. Any number of these can share a store. */
export async function worker(): Promise<void> {
  const interrupt = interruptSignal();
  const note = noteOrLog(createLog(process.env));
  const context = await openStore(readStoreSettings(process.env), note);
  try {
    const background = startBackground(context);
    if (!interrupt.aborted) print("The worker is ready.");
    if (!interrupt.aborted) await once(interrupt, "abort");
    note("Stopping");
    await background.stop();
  } finally {
    await context.close();
  }
}
