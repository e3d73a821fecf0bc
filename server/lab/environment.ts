import { statfs } from "node:fs/promises";
import { availableParallelism, cpus, loadavg, machine, release, totalmem, type } from "node:os";
import type { LabCluster, Settings } from "./lab-cluster.ts";
import type { Machine } from "./model.ts";

const RECORDED_SETTINGS = [
  "data_checksums",
  "effective_io_concurrency",
  "io_combine_limit",
  "io_max_combine_limit",
  "io_method",
  "io_workers",
  "maintenance_io_concurrency",
  "shared_buffers",
  "wal_level",
];

/** By Linux's magic numbers. */
const FILE_SYSTEMS = new Map([
  [0xef53, "ext4"],
  [0x58465342, "XFS"],
  [0x9123683e, "Btrfs"],
  [0x2fc12fc1, "ZFS"],
  [0x01021994, "tmpfs"],
  [0x794c7630, "overlayfs"],
]);

/** What a reader needs in order to judge or repeat a measurement. */
export interface Environment extends Machine {
  postgresVersion: string;
  settings: Settings;
}

/** `folder` is on the disk that is measured. */
export async function recordMachine(folder: string): Promise<Machine> {
  const fileSystem = (await statfs(folder)).type;
  return {
    processor: cpus()[0]?.model ?? null,
    cores: availableParallelism(),
    memoryBytes: totalmem(),
    operatingSystem: `${type()} ${release()} ${machine()}`,
    fileSystem: FILE_SYSTEMS.get(fileSystem) ?? null,
    loadAverage: loadavg()[0] ?? null,
  };
}

export async function recordServer(cluster: LabCluster): Promise<Omit<Environment, keyof Machine>> {
  const rows = await cluster.query<{ name: string; value: string }>(
    "SELECT name, current_setting(name) AS value FROM pg_settings WHERE name = ANY ($1) ORDER BY name",
    [[...RECORDED_SETTINGS, "server_version"]],
  );
  const { server_version, ...settings } = Object.fromEntries(rows.map(({ name, value }) => [name, value]));
  return { postgresVersion: server_version as string, settings };
}

export async function recordEnvironment(cluster: LabCluster): Promise<Environment> {
  return { ...(await recordMachine(cluster.dataDir)), ...(await recordServer(cluster)) };
}
