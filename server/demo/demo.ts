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
import { loadShipments } from "./shipments.ts";
import { driveWorkload, finishShop, isLoaded, loadShop } from "./workload.ts";

const MAJOR = 18;
const DATABASE = "shop";
const DATABASE_WITHOUT_EXTENSION = "archive";
const MONITOR_ROLE = "leafwatch";
const OWNER_ROLE = "shop_owner";

const SETTINGS = {
  shared_preload_libraries: "pg_stat_statements",
  // The slow query would start a worker at every call.
  max_parallel_workers_per_gather: "0",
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

/** Loading the tables is no part of the shop's workload. */
const UNTRACKED = "SET pg_stat_statements.track = none";

export interface DemoOptions {
  dir: string;
  onProgress?: (line: string) => void;
  /** Told when the workload starts to fail. It keeps trying. */
  onError?: (error: unknown) => void;
}

interface Login {
  user: string;
  password: string;
}

export interface Demo {
  /** A role with pg_monitor and pg_read_all_data. It stays the same until the demo is deleted. */
  connection: Connection;
  /** The owner of the tables, for maintenance. */
  owner: Login;
  setPaused(paused: boolean): void;
  stop(): Promise<void>;
}

function loginOf(user: string, superuser: Connection): Login {
  const password = createHmac("sha256", superuser.password ?? "")
    .update(user)
    .digest("hex");
  return { user, password };
}

async function giveTablesToOwner(client: pg.Client): Promise<void> {
  const { rows } = await client.query(
    "SELECT quote_ident(tablename) AS name FROM pg_tables WHERE schemaname = 'public' AND tableowner = current_user",
  );
  for (const { name } of rows) await client.query(`ALTER TABLE ${name} OWNER TO ${OWNER_ROLE}`);
  await client.query(`GRANT CREATE ON SCHEMA public TO ${OWNER_ROLE}`);
}

/** Each part is skipped if it is there, so that this also finishes a set-up that was interrupted. */
async function setUp(superuser: Connection, onProgress: DemoOptions["onProgress"]): Promise<void> {
  await withClient(superuser, async (admin) => {
    const lacks = async (sql: string, name: string): Promise<boolean> =>
      !(await admin.query(sql, [name])).rowCount;
    await admin.query(UNTRACKED);
    await admin.query("SELECT pg_advisory_lock(hashtext('demo set-up'))");
    for (const role of [MONITOR_ROLE, OWNER_ROLE]) {
      const password = pg.escapeLiteral(loginOf(role, superuser).password);
      if (await lacks("SELECT FROM pg_roles WHERE rolname = $1", role))
        await admin.query(`CREATE ROLE ${role} LOGIN PASSWORD ${password} IN ROLE pg_monitor`);
    }
    await admin.query(`GRANT pg_read_all_data TO ${MONITOR_ROLE}`);
    for (const name of [DATABASE, DATABASE_WITHOUT_EXTENSION])
      if (await lacks("SELECT FROM pg_database WHERE datname = $1", name))
        await admin.query(`CREATE DATABASE ${name}`);
    await withClient({ ...superuser, database: DATABASE_WITHOUT_EXTENSION }, async (archive) => {
      await archive.query(UNTRACKED);
      await loadArchive(archive);
      await giveTablesToOwner(archive);
    });
    await withClient({ ...superuser, database: DATABASE }, async (shop) => {
      await shop.query(UNTRACKED);
      for (const name of ["leafwatch", "pgstattuple", "pg_stat_statements"])
        await shop.query(`CREATE EXTENSION IF NOT EXISTS ${name}`);
      // An earlier release may have made this demo.
      await shop.query("ALTER EXTENSION leafwatch UPDATE");
      if (!(await isLoaded(shop))) {
        onProgress?.("Loading the demo's tables");
        await loadShop(shop);
      }
      await finishShop(shop);
      await loadShipments(shop);
      await giveTablesToOwner(shop);
    });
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
    connection: { ...cluster.connection, database: DATABASE, ...loginOf(MONITOR_ROLE, cluster.connection) },
    owner: loginOf(OWNER_ROLE, cluster.connection),
    setPaused: driver.setPaused,
    stop: () => driver.stop().finally(cluster.leave),
  };
}
