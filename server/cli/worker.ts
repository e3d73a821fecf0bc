import { once } from "node:events";
import { createLog } from "../api/log.ts";
import { readStoreSettings } from "../api/settings.ts";
import { startBackground } from "../jobs/background.ts";
import { interruptSignal } from "./interrupt.ts";
import { openStore } from "./open-store.ts";
import { noteOrLog, print } from "./terminal.ts";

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
