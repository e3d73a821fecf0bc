import { type OpenContext, openContext } from "../../api/context.ts";
import type { StoreSettings } from "../settings.ts";
import { followStoreClock } from "../store/clock.ts";

/** Opens the store for a command, whose process then goes by the store's clock. */
export async function openStore(
  settings: StoreSettings,
  onProgress: (line: string) => void,
): Promise<OpenContext> {
  const context = await openContext(settings, onProgress);
  try {
    await followStoreClock(context.store.pool);
    return context;
  } catch (error) {
    await context.close();
    throw error;
  }
}
