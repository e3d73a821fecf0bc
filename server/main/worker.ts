import { once } from "node:events";
import { FEATURES } from "../features.ts";
import { createLog } from "../platform/log.ts";
import { startJobs } from "../platform/services.ts";
import { readStoreSettings } from "../platform/settings.ts";
import { interruptSignal } from "../platform/terminal/interrupt.ts";
import { noteOrLog, print } from "../platform/terminal/terminal.ts";
import { openStore } from "../platform/terminal/with-store.ts";

/** Schedules and runs, with no dashboard. Any number of these can share a store. */
export async function worker(): Promise<void> {
  const interrupt = interruptSignal();
  const note = noteOrLog(createLog(process.env));
  const services = await openStore(FEATURES, readStoreSettings(process.env), note);
  try {
    const background = startJobs(services);
    if (!interrupt.aborted) print("The worker is ready.");
    if (!interrupt.aborted) await once(interrupt, "abort");
    note("Stopping");
    await background.stop();
  } finally {
    await services.close();
  }
}
