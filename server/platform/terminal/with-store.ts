import type { Call, Features } from "../feature.ts";
import { LOCAL_ADMIN } from "../model/access.ts";
import { type OpenServices, openServices } from "../services.ts";
import { readStoreSettings, type StoreSettings } from "../settings.ts";
import { followStoreClock } from "../store/clock.ts";
import { withExistingStore } from "../store/home.ts";
import { note, withProgress } from "./terminal.ts";

/** Opens the store for a command, whose process then goes by the store's clock. */
export async function openStore(
  features: Features,
  settings: StoreSettings,
  onProgress: (line: string) => void,
): Promise<OpenServices> {
  const services = await openServices(features, settings, onProgress);
  try {
    await followStoreClock(services.store.pool);
    return services;
  } catch (error) {
    await services.close();
    throw error;
  }
}

/** Joins the store, or starts it for as long as the work takes. */
export async function withStore<Result>(
  features: Features,
  work: (call: Call) => Promise<Result>,
): Promise<Result> {
  const opening = openStore(features, readStoreSettings(process.env), note);
  const services = await withProgress("Opening the store", opening);
  // A command reports for itself, and JSON lines would break its progress up.
  if (!process.env.LEAFWATCH_LOG_LEVEL) services.log.level = "error";
  try {
    return await work({ ...services, actor: LOCAL_ADMIN });
  } finally {
    await services.close();
  }
}

/** For work that makes no sense in a new store: mistyped settings are then an error. */
export function withKnownStore<Result>(
  features: Features,
  work: (call: Call) => Promise<Result>,
): Promise<Result> {
  return withExistingStore(readStoreSettings(process.env), note, () => withStore(features, work));
}
