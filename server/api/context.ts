import { join } from "node:path";
import { clientConfig } from "../cluster/client.ts";
import { prepareDataDir } from "../cluster/data-folder.ts";
import { PACKAGE_ROOT } from "../cluster/package-root.ts";
import { joinCluster } from "../cluster/shared-cluster.ts";
import { DemoKeeper } from "../jobs/demo-keeper.ts";
import { LabKeeper } from "../jobs/lab-keeper.ts";
import type { Services } from "../jobs/services.ts";
import { openStore } from "../store/store.ts";
import { createVault, loadKeyFile } from "../store/vault.ts";
import { createLog } from "./log.ts";
import { readSendingSettings, type StoreSettings } from "./settings.ts";

const MIGRATIONS_DIR = join(PACKAGE_ROOT, "server/store/migrations");

/** What every use case works with. */
export interface Context extends Services {
  demo: DemoKeeper;
  lab: LabKeeper;
}

export interface OpenContext extends Context {
  /** Stops the demo and the lab, closes the store, and stops the private cluster unless another process is using it. */
  close(): Promise<void>;
}

export async function openContext(
  settings: StoreSettings,
  onProgress: (line: string) => void,
): Promise<OpenContext> {
  const {
    dataDir,
    databaseUrl,
    secretKey,
    passwordCommand = null,
    sending = readSendingSettings({}),
  } = settings;
  const log = createLog(process.env);
  if (!databaseUrl || !secretKey) await prepareDataDir(dataDir);
  const vault = createVault(secretKey ?? (await loadKeyFile(join(dataDir, "secret.key"))));
  const home = databaseUrl
    ? { connection: databaseUrl, leave: (): Promise<void> => Promise.resolve() }
    : await joinCluster({ dir: join(dataDir, "store"), onProgress });
  const location = typeof home.connection === "string" ? home.connection : clientConfig(home.connection);
  const store = await openStore(location, MIGRATIONS_DIR).catch(async (error: unknown) => {
    await home.leave();
    throw error;
  });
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
        .finally(store.close)
        .finally(home.leave),
  };
}
