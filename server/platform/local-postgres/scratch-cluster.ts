import { once } from "node:events";
import { type AddressInfo, createServer } from "node:net";
import type { Connection } from "../connections/model.ts";
import { describeError } from "../model/problem.ts";
import { superuserConnection } from "./client.ts";
import { type ClusterFiles, createClusterFiles, readClusterFiles } from "./cluster-files.ts";
import type { Installation } from "./installation.ts";
import { findPostmaster, startPostmaster, stopPostmaster } from "./postmaster.ts";
import { createScratchFolder, type ScratchFolder } from "./scratch-folder.ts";

type Settings = Record<string, string>;

export interface ScratchOptions {
  installation: Installation;
  settings?: Settings;
  /** Also listens on a free port of 127.0.0.1, which it keeps across restarts. */
  tcp?: boolean;
  /** Where its folder is made. The default is the system's temporary folder. */
  parentDir?: string;
  /** Fills the cluster's folder. The default runs initdb. */
  createFiles?: (dir: string, installation: Installation) => Promise<void>;
}

export interface ScratchCluster {
  /** The superuser, on the database "postgres". */
  readonly connection: Connection;
  readonly installation: Installation;
  /** Deleted with the cluster, and reachable by the server: a place for the caller's own files. */
  readonly dir: string;
  readonly dataDir: string;
  readonly logFile: string;
  /** `settings` go on top of those given at creation, for this start only. */
  start(settings?: Settings): Promise<void>;
  stop(): Promise<void>;
  restart(settings?: Settings): Promise<void>;
  /** Stops it and deletes its files, which also happens when this process ends. Safe to call twice. */
  destroy(): Promise<void>;
}

export async function freePort(): Promise<number> {
  const server = createServer().listen(0, "127.0.0.1");
  await once(server, "listening");
  const { port } = server.address() as AddressInfo;
  await once(server.close(), "close");
  return port;
}

function control(
  folder: ScratchFolder,
  files: ClusterFiles,
  options: ScratchOptions,
  tcpPort: number | null,
): ScratchCluster {
  const { installation } = options;
  const stop = async (): Promise<void> => void (await stopPostmaster(files, "fast"));
  async function start(settings?: Settings): Promise<void> {
    if (await findPostmaster(files)) throw new Error("The cluster is running already.");
    await startPostmaster(files, { installation, settings: { ...options.settings, ...settings }, tcpPort });
  }
  return {
    connection: superuserConnection(files, tcpPort),
    installation,
    dir: files.dir,
    dataDir: files.dataDir,
    logFile: files.logFile,
    start,
    stop,
    restart: (settings) => stop().then(() => start(settings)),
    destroy: () => stopPostmaster(files, "immediate").then(folder.remove),
  };
}

async function create(options: ScratchOptions, started: boolean): Promise<ScratchCluster> {
  const folder = await createScratchFolder(options.parentDir);
  try {
    const { installation, createFiles } = options;
    await (createFiles?.(folder.path, installation) ?? createClusterFiles(folder.path, installation, false));
    const files = await readClusterFiles(folder.path);
    for (let attempt = 1; ; attempt += 1) {
      const cluster = control(folder, files, options, options.tcp ? await freePort() : null);
      try {
        if (started) await cluster.start();
        return cluster;
      } catch (error) {
        await cluster.stop();
        // Another process can take the port between our look and the server's bind.
        if (attempt === 5 || !describeError(error).includes("Address already in use")) throw error;
      }
    }
  } catch (error) {
    await folder.remove();
    throw error;
  }
}

/** A cluster that lives no longer than this process. It is not started. */
export function createScratchCluster(options: ScratchOptions): Promise<ScratchCluster> {
  return create(options, false);
}

export function startScratchCluster(options: ScratchOptions): Promise<ScratchCluster> {
  return create(options, true);
}
