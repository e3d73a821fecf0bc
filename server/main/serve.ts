import { once } from "node:events";
import { hostname } from "node:os";
import { exposureOf, isInTheClear, requireAdminIfExposed } from "../accounts/exposure.ts";
import { FEATURES } from "../features.ts";
import { dashboardStarted, type Services } from "../platform/feature.ts";
import { type AccessSettings, readAccessSettings } from "../platform/http/access-settings.ts";
import { createLog } from "../platform/log.ts";
import { type OpenServices, startJobs } from "../platform/services.ts";
import { readStoreSettings } from "../platform/settings.ts";
import { interruptSignal } from "../platform/terminal/interrupt.ts";
import { noteOrLog, print } from "../platform/terminal/terminal.ts";
import { openStore } from "../platform/terminal/with-store.ts";
import { createBackend } from "./backend.ts";
import { publishBackend } from "./published.ts";
import { listen, type WebServer } from "./web-server.ts";

/** Called once the dashboard answers. Leafwatch stops if it throws. */
type OnReady = (url: string, services: Services, interrupt: AbortSignal) => Promise<void>;

interface Running {
  settings: AccessSettings;
  web: WebServer;
  services: Services;
}

/** A browser cannot open the address that stands for every interface, so the machine's name takes its place. */
function linkableUrl(listeningUrl: string): string {
  return listeningUrl.replace(/(?<=^http:\/\/)(0\.0\.0\.0|\[::\])(?=:)/, hostname());
}

async function runUntilInterrupted(
  { settings, web, services }: Running,
  interrupt: AbortSignal,
  onReady?: OnReady,
): Promise<void> {
  const backend = createBackend(services, settings);
  publishBackend(backend);
  await dashboardStarted.emit(services, linkableUrl(web.url), interrupt);
  await web.serveDashboard(backend);
  const { THREAD_ENTRY } = await import("./run-thread.ts");
  const background = startJobs({ ...services, threadEntry: THREAD_ENTRY });
  try {
    if (isInTheClear(settings))
      services.log.warn(
        "LEAFWATCH_PUBLIC_URL is not an https address. Without a TLS proxy, passwords cross the network in the clear.",
      );
    if (!interrupt.aborted) print(`Leafwatch is ready at ${web.url}`);
    if (!interrupt.aborted) await onReady?.(web.url, services, interrupt);
    if (!interrupt.aborted) await once(interrupt, "abort");
    noteOrLog(services.log)("Stopping");
  } finally {
    await background.stop();
  }
}

/** The dashboard, the scheduler and a worker, in one process. Runs have a thread of their own. */
export async function serve(onReady?: OnReady): Promise<void> {
  const storeSettings = readStoreSettings(process.env);
  const settings = readAccessSettings(process.env);
  const log = createLog(process.env);
  const interrupt = interruptSignal();
  // The port is taken before anything slow starts, so that a clash is reported at once. One that
  // other machines can reach has to wait until the store has shown an admin.
  let web = exposureOf(settings) ? null : await listen(settings, log);
  let services: OpenServices | undefined;
  try {
    services = await openStore(FEATURES, storeSettings, noteOrLog(log));
    await requireAdminIfExposed(services.store.db, settings);
    web ??= await listen(settings, log);
    await runUntilInterrupted({ settings, web, services }, interrupt, onReady);
  } finally {
    await web?.close();
    await services?.close();
  }
}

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
