import { once } from "node:events";
import { createBackend } from "../api/backend.ts";
import { type Context, openContext } from "../api/context.ts";
import { publishBackend } from "../api/published.ts";
import { readListenSettings, readStoreSettings } from "../api/settings.ts";
import { startBackground } from "../jobs/background.ts";
import { interruptSignal } from "./interrupt.ts";
import { note, print } from "./terminal.ts";
import { listen, type WebServer } from "./web-server.ts";

/** Called once the dashboard answers. Leafwatch stops if it throws. */
type OnReady = (url: string, interrupt: AbortSignal) => Promise<void>;

async function runUntilInterrupted(
  web: WebServer,
  context: Context,
  interrupt: AbortSignal,
  onReady?: OnReady,
): Promise<void> {
  publishBackend(createBackend(context));
  context.lab.stopOn(interrupt);
  await context.demo.resume();
  await web.serveDashboard();
  const background = startBackground(context);
  try {
    if (!interrupt.aborted) print(`Leafwatch is ready at ${web.url}`);
    if (!interrupt.aborted) await onReady?.(web.url, interrupt);
    if (!interrupt.aborted) await once(interrupt, "abort");
    note("Stopping");
  } finally {
    await background.stop();
  }
}

/** The dashboard, the scheduler and a worker, in one process. */
export async function serve(onReady?: OnReady): Promise<void> {
  const storeSettings = readStoreSettings(process.env);
  const interrupt = interruptSignal();
  const web = await listen(readListenSettings(process.env));
  const context = await openContext(storeSettings, note).catch(async (error: unknown) => {
    await web.close();
    throw error;
  });
  try {
    await runUntilInterrupted(web, context, interrupt, onReady);
  } finally {
    await web.close();
    await context.close();
  }
}
