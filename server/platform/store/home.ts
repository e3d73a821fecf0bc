import { realpath } from "node:fs/promises";
import { join } from "node:path";
import { clientConfig, superuserConnection } from "../local-postgres/client.ts";
import { clusterExists, readClusterFiles } from "../local-postgres/cluster-files.ts";
import { prepareDataDir } from "../local-postgres/data-folder.ts";
import { findPostmaster } from "../local-postgres/postmaster.ts";
import { joinCluster } from "../local-postgres/shared-cluster.ts";
import { Problem } from "../model/problem.ts";
import { type KeySettings, openVault } from "./key/key.ts";
import type { Vault } from "./key/vault.ts";
import { migrate } from "./migrate.ts";
import type { StoreLocation } from "./pool.ts";
import { connectStore, openingProblem, type Store } from "./store.ts";
import { MIGRATIONS_DIR, newerStore, readStoreVersion, requireUnicode, type SchemaState } from "./version.ts";

/** Where the store and its key are kept. */
export interface StoreHome extends KeySettings {
  /** Null means the private cluster in the data folder. */
  databaseUrl: string | null;
}

type OnProgress = (line: string) => void;

export interface Reached {
  location: StoreLocation;
  /** Stops the private cluster unless another process is using it. */
  leave(): Promise<void>;
}

function clusterDir({ dataDir }: StoreHome): string {
  return join(dataDir, "store");
}

/** False if the private cluster is meant, and has not been made yet. */
export function hasServer(home: StoreHome): boolean {
  return home.databaseUrl !== null || clusterExists(clusterDir(home));
}

/** Makes and starts nothing. Null if the private cluster is meant, and is not running. */
export async function findRunningStore(home: StoreHome): Promise<StoreLocation | null> {
  if (home.databaseUrl || !hasServer(home)) return home.databaseUrl;
  const files = await readClusterFiles(await realpath(clusterDir(home)));
  if (!(await findPostmaster(files))) return null;
  return { ...clientConfig(superuserConnection(files, null)), folder: files.dir };
}

/** Makes, starts or joins the private cluster if that is meant. It leaves the schema as it is. */
export async function reachStore(home: StoreHome, onProgress: OnProgress): Promise<Reached> {
  if (home.databaseUrl) return { location: home.databaseUrl, leave: () => Promise.resolve() };
  await prepareDataDir(home.dataDir);
  const folder = clusterDir(home);
  const { connection, leave } = await joinCluster({ dir: folder, onProgress });
  return { location: { ...clientConfig(connection), folder }, leave };
}

export interface FoundStore {
  store: Store;
  state: Exclude<SchemaState, "newer">;
  close(): Promise<void>;
}

async function enter<Entered>(
  home: StoreHome,
  onProgress: OnProgress,
  prepare: (found: FoundStore) => Promise<Entered>,
): Promise<Entered> {
  const { location, leave } = await reachStore(home, onProgress);
  const store = await connectStore(location);
  const close = (): Promise<void> => store.close().finally(leave);
  try {
    await requireUnicode(store.pool);
    const { state } = await readStoreVersion(store.pool);
    if (state === "newer") throw newerStore();
    return await prepare({ store, state, close });
  } catch (error) {
    await close();
    throw openingProblem(error, location);
  }
}

/** Gives `work` the store without upgrading it or asking for its key. One from a newer release is refused. */
export async function withStoreAsFound<Result>(
  home: StoreHome,
  onProgress: OnProgress,
  work: (found: FoundStore) => Promise<Result>,
): Promise<Result> {
  const found = await enter(home, onProgress, async (entered) => entered);
  try {
    return await work(found);
  } finally {
    await found.close();
  }
}

/** The same, but a mistyped folder or database is an error, and not a new store. */
export async function withExistingStore<Result>(
  home: StoreHome,
  onProgress: OnProgress,
  work: (found: FoundStore) => Promise<Result>,
): Promise<Result> {
  const place = home.databaseUrl ? "the database of LEAFWATCH_DATABASE_URL" : home.dataDir;
  const missing = new Problem("not-found", `There is no store in ${place}.`, {
    fix: "Set LEAFWATCH_DATA_DIR and LEAFWATCH_DATABASE_URL as they are for `leafwatch serve`.",
  });
  if (!hasServer(home)) throw missing;
  return withStoreAsFound(home, onProgress, (found) =>
    found.state === "absent" ? Promise.reject(missing) : work(found),
  );
}

export interface OpenHome {
  store: Store;
  vault: Vault;
  close(): Promise<void>;
}

/** The store, brought up to date, and the key that opens its secrets. A wrong key stops it before any upgrade. */
export function openHome(home: StoreHome, onProgress: OnProgress): Promise<OpenHome> {
  return enter(home, onProgress, async ({ store, state, close }) => {
    const vault = await openVault(store.pool, home);
    if (state === "older") onProgress("Upgrading the store");
    if (state !== "current") await migrate(store.pool, MIGRATIONS_DIR);
    return { store, vault, close };
  });
}
