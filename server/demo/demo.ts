import { createHmac } from "node:crypto";
import { join } from "node:path";
import pg from "pg";
import type { Connection } from "../platform/connections/model.ts";
import { withClient } from "../platform/local-postgres/client.ts";
import { prepareDataDir } from "../platform/local-postgres/data-folder.ts";
import { stageExtension } from "../platform/local-postgres/extension.ts";
import { findInstallation } from "../platform/local-postgres/installation.ts";
import { joinCluster } from "../platform/local-postgres/shared-cluster.ts";
import { loadArchive } from "./archive.ts";
import { driveWorkload, finishShop, isLoaded, loadShop } from "./workload.ts";

const MAJOR = 18;
const DATABASE = "shop";
const DATABASE_WITHOUT_EXTENSION = "archive";
const MONITOR_ROLE = "leafwatch";

const SETTINGS = {
  // Too small to hold the larger indexes, so that scans of them really read.
  shared_buffers: "16MB",
  // With so few buffers a stream cannot look far enough ahead to hide the hand-off to an I/O worker, and
  // on a busy machine the timings would mostly measure that wait. This leaves the gain of combined reads.
  io_method: "sync",
  // A read stream may pin only its share of the buffers, which are divided among all possible processes.
  max_connections: "20",
  autovacuum_worker_slots: "2",
  autovacuum_max_workers: "2",
  max_worker_processes: "2",
  max_wal_senders: "0",
  wal_level: "minimal",
  max_wal_size: "256MB",
  synchronous_commit: "off",
  log_checkpoints: "off",
  jit: "off",
};

export interface DemoOptions {
  dir: string;
  onProgress?: (line: string) => void;
  /** Told when the workload starts to fail. It keeps trying. */
  onError?: (error: unknown) => void;
}

export interface Demo {
  /** A role with pg_monitor, which may read no table of the shop. It stays the same until the demo is deleted. */
  connection: Connection;
  setPaused(paused: boolean): void;
  stop(): Promise<void>;
}

function monitorConnection(superuser: Connection): Connection & { password: string } {
  const password = createHmac("sha256", superuser.password ?? "")
    .update(MONITOR_ROLE)
    .digest("hex");
  return { ...superuser, database: DATABASE, user: MONITOR_ROLE, password };
}

/** Each part is skipped if it is there, so that this also finishes a set-up that was interrupted. */
async function setUp(superuser: Connection, onProgress: DemoOptions["onProgress"]): Promise<void> {
  await withClient(superuser, async (admin) => {
    const lacks = async (sql: string, name: string): Promise<boolean> =>
      !(await admin.query(sql, [name])).rowCount;
    await admin.query("SELECT pg_advisory_lock(hashtext('demo set-up'))");
    if (await lacks("SELECT FROM pg_roles WHERE rolname = $1", MONITOR_ROLE)) {
      const password = pg.escapeLiteral(monitorConnection(superuser).password);
      await admin.query(`CREATE ROLE ${MONITOR_ROLE} LOGIN PASSWORD ${password} IN ROLE pg_monitor`);
    }
    for (const name of [DATABASE, DATABASE_WITHOUT_EXTENSION])
      if (await lacks("SELECT FROM pg_database WHERE datname = $1", name))
        await admin.query(`CREATE DATABASE ${name}`);
    await withClient({ ...superuser, database: DATABASE }, async (shop) => {
      await shop.query(
        "CREATE EXTENSION IF NOT EXISTS leafwatch; CREATE EXTENSION IF NOT EXISTS pgstattuple",
      );
      // An earlier release may have made this demo.
      await shop.query("ALTER EXTENSION leafwatch UPDATE");
      if (!(await isLoaded(shop))) {
        onProgress?.("Loading the demo's tables");
        await loadShop(shop);
      }
      await finishShop(shop);
    });
    await withClient({ ...superuser, database: DATABASE_WITHOUT_EXTENSION }, (archive) =>
      loadArchive(archive, MONITOR_ROLE),
    );
  });
}

/** Starts a PostgreSQL with the extension and a running workload, or resumes the one in `dir`. */
export async function startDemo({ dir, onProgress, onError }: DemoOptions): Promise<Demo> {
  await prepareDataDir(dir);
  const installation = await findInstallation({ major: MAJOR, headers: true, onProgress });
  const paths = await stageExtension({
    pgConfig: installation.pgConfig,
    into: join(dir, "extension"),
    onProgress,
  });
  const cluster = await joinCluster({ dir, installation, settings: { ...SETTINGS, ...paths }, onProgress });
  try {
    await setUp(cluster.connection, onProgress);
  } catch (error) {
    await cluster.leave();
    throw error;
  }
  const driver = driveWorkload({ ...cluster.connection, database: DATABASE }, onError);
  return {
    connection: monitorConnection(cluster.connection),
    setPaused: driver.setPaused,
    stop: () => driver.stop().finally(cluster.leave),
  };
}
