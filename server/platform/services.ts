import type { Features, Services, Stoppable } from "./feature.ts";
import { createLog } from "./log.ts";
import { readSendingSettings, type StoreSettings } from "./settings.ts";
import { openHome } from "./store/home.ts";

export interface OpenServices extends Services {
  /** Stops the keepers, closes the store, and stops the private cluster unless another process is using it. */
  close(): Promise<void>;
}

async function stopAll(parts: Stoppable[]): Promise<void> {
  const outcomes = await Promise.allSettled(parts.map((part) => part.stop()));
  for (const outcome of outcomes) if (outcome.status === "rejected") throw outcome.reason;
}

export async function openServices(
  features: Features,
  settings: StoreSettings,
  onProgress: (line: string) => void,
): Promise<OpenServices> {
  const { dataDir, passwordCommand = null, sending = readSendingSettings({}) } = settings;
  const log = createLog(process.env);
  const { store, vault, close } = await openHome(settings, onProgress);
  const keepers: Stoppable[] = [];
  const services = { features, keepers, dataDir, store, vault, log, passwordCommand, sending };
  for (const { keeper } of features) if (keeper) keepers.push(new keeper(services));
  return { ...services, close: () => stopAll(keepers).finally(close) };
}

/** Starts all that `serve` and `worker` do by themselves. */
export function startJobs(services: Services): Stoppable {
  const started = services.features.flatMap(({ jobs = [] }) => jobs.map((start) => start(services)));
  return { stop: () => stopAll(started) };
}
