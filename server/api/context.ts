import { join } from "node:path";
import { DemoKeeper } from "../demo/keeper.ts";
import { LabKeeper } from "../lab/keeper.ts";
import { createLog } from "../platform/log.ts";
import type { Services } from "../platform/services.ts";
import { readSendingSettings, type StoreSettings } from "../platform/settings.ts";
import { openHome } from "../platform/store/home.ts";

/** What every use case works with. */
export interface Context extends Services {
  demo: DemoKeeper;
  lab: LabKeeper;
  /** Aborts when the client of a request has gone. Long reads stop then; changes are always finished. */
  signal?: AbortSignal;
}

export interface OpenContext extends Context {
  /** Stops the demo and the lab, closes the store, and stops the private cluster unless another process is using it. */
  close(): Promise<void>;
}

export async function openContext(
  settings: StoreSettings,
  onProgress: (line: string) => void,
): Promise<OpenContext> {
  const { dataDir, passwordCommand = null, sending = readSendingSettings({}) } = settings;
  const log = createLog(process.env);
  const { store, vault, close } = await openHome(settings, onProgress);
  const services = { store, vault, log, passwordCommand, sending };
  const demo = new DemoKeeper(services, join(dataDir, "demo"));
  const lab = new LabKeeper(services, join(dataDir, "lab"));
  return {
    ...services,
    demo,
    lab,
    close: () =>
      lab
        .stop()
        .finally(() => demo.stop())
        .finally(close),
  };
}
