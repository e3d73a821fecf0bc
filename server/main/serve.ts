import { once } from "node:events";
import { hostname } from "node:os";
import { exposureOf, isInTheClear, requireAdminIfExposed } from "../accounts/exposure.ts";
import type { Context, OpenContext } from "../api/context.ts";
import { type AccessSettings, readAccessSettings } from "../platform/http/access-settings.ts";
import { createLog } from "../platform/log.ts";
import { readStoreSettings } from "../platform/settings.ts";
import { interruptSignal } from "../platform/terminal/interrupt.ts";
import { openStore } from "../platform/terminal/open-store.ts";
import { noteOrLog, print } from "../platform/terminal/terminal.ts";
import { saveDashboardAddress } from "../store/dashboard-address.ts";
import { createBackend } from "./backend.ts";
import { startBackground } from "./background.ts";
import { publishBackend } from "./published.ts";
import { listen, type WebServer } from "./web-server.ts";

/** Called once the dashboard answers. Leafwatch stops if it throws. */
type OnReady = (url: string, context: Context, interrupt: AbortSignal) => Promise<void>;

interface Running {
  settings: AccessSettings;
  web: WebServer;
  context: Context;
}

/** A browser cannot open the address that stands for every interface, so the machine's name takes its place. */
function linkableUrl(listeningUrl: string): string {
  return listeningUrl.replace(/(?<=^http:\/\/)(0\.0\.0\.0|\[::\])(?=:)/, hostname());
}

async function runUntilInterrupted(
  { settings, web, context }: Running,
  interrupt: AbortSignal,
  onReady?: OnReady,
): Promise<void> {
  const backend = createBackend(context, settings);
  publishBackend(backend);
  context.lab.stopOn(interrupt);
  await context.demo.resume();
  await web.serveDashboard(backend);
  await saveDashboardAddress(context.store.db, context.sending.publicUrl ?? linkableUrl(web.url));
  const background = startBackground(context);
  try {
    if (isInTheClear(settings))
      context.log.warn(
        "LEAFWATCH_PUBLIC_URL is not an https address. Without a TLS proxy, passwords cross the network in the clear.",
      );
    if (!interrupt.aborted) print(`Leafwatch is ready at ${web.url}`);
    if (!interrupt.aborted) await onReady?.(web.url, context, interrupt);
    if (!interrupt.aborted) await once(interrupt, "abort");
    noteOrLog(context.log)("Stopping");
  } finally {
    await background.stop();
  }
}

/** The dashboard, the scheduler and a worker, in one process. */
export async function serve(onReady?: OnReady): Promise<void> {
  const storeSettings = readStoreSettings(process.env);
  const settings = readAccessSettings(process.env);
  const log = createLog(process.env);
  const interrupt = interruptSignal();
  // The port is taken before anything slow starts, so that a clash is reported at once. One that
  // other machines can reach has to wait until the store has shown an admin.
  let web = exposureOf(settings) ? null : await listen(settings, log);
  let context: OpenContext | undefined;
  try {
    context = await openStore(storeSettings, noteOrLog(log));
    await requireAdminIfExposed(context.store.db, settings);
    web ??= await listen(settings, log);
    await runUntilInterrupted({ settings, web, context }, interrupt, onReady);
  } finally {
    await web?.close();
    await context?.close();
  }
}
