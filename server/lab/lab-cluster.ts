import type pg from "pg";
import { stageCachedExtension } from "../platform/local-postgres/cached-extension.ts";
import { connectTo, withClient } from "../platform/local-postgres/client.ts";
import { findInstallation } from "../platform/local-postgres/installation.ts";
import { createScratchCluster, type ScratchCluster } from "../platform/local-postgres/scratch-cluster.ts";
import { describeError, Problem } from "../platform/model/problem.ts";
import { NEWEST_MAJOR } from "../platform/model/versions.ts";

export type Settings = Record<string, string>;

/** Nothing runs in the background, and a table that is made and filled in one transaction writes no WAL. */
const QUIET_SETTINGS = {
  autovacuum: "off",
  jit: "off",
  checkpoint_timeout: "1d",
  max_wal_size: "4GB",
  max_wal_senders: "0",
  wal_level: "minimal",
  maintenance_work_mem: "256MB",
};

const CONTRIB = ["pgstattuple", "pg_buffercache", "pg_prewarm"];

export interface LabClusterOptions {
  /** Only the newest, which is the default, has the leafwatch extension. */
  major?: number;
  settings?: Settings;
  /** On the disk to measure. The default is the system's temporary folder. */
  parentDir?: string;
  onProgress?: (line: string) => void;
}

/** A PostgreSQL of our own, whose caches we may drop. */
export interface LabCluster {
  major: number;
  dataDir: string;
  /** Always in the same session, so that no run pays for starting one. */
  query<Row extends pg.QueryResultRow>(sql: string, values?: unknown[]): Promise<Row[]>;
}

export interface LabServer extends LabCluster {
  /** `settings` go on top of those that it was opened with. */
  restart(settings: Settings): Promise<void>;
  /** With a session that ends when the work does. */
  inDatabase<T>(database: string, work: (cluster: LabCluster) => Promise<T>): Promise<T>;
  destroy(): Promise<void>;
}

function clusterOf(scratch: ScratchCluster, session: () => pg.Client): LabCluster {
  return {
    major: scratch.installation.major,
    dataDir: scratch.dataDir,
    // Several statements give a result each.
    query: async (sql, values) => [await session().query(sql, values)].flat().at(-1)?.rows ?? [],
  };
}

async function setUp(scratch: ScratchCluster, options: LabClusterOptions): Promise<LabServer> {
  const { major, pgConfig } = scratch.installation;
  const staged = major === NEWEST_MAJOR ? await stageCachedExtension(pgConfig, options.onProgress) : null;
  let session: pg.Client;
  async function restart(settings: Settings): Promise<void> {
    await scratch.restart({ ...QUIET_SETTINGS, ...options.settings, ...settings, ...staged });
    session = await connectTo(scratch.connection);
  }
  await restart({});
  const cluster = clusterOf(scratch, () => session);
  for (const name of staged ? ["leafwatch", ...CONTRIB] : CONTRIB)
    await cluster.query(`CREATE EXTENSION ${name}`);
  return {
    ...cluster,
    restart,
    inDatabase: (database, work) =>
      withClient({ ...scratch.connection, database }, (client) => work(clusterOf(scratch, () => client))),
    destroy: scratch.destroy,
  };
}

export async function openLabServer(options: LabClusterOptions): Promise<LabServer> {
  const { major = NEWEST_MAJOR, parentDir, onProgress } = options;
  const installation = await findInstallation({ major, headers: major === NEWEST_MAJOR, onProgress });
  const scratch = await createScratchCluster({ installation, parentDir }).catch((cause: unknown) => {
    // A disk that takes no cluster ends the run, where a missing program only skips cells.
    throw new Problem("conflict", describeError(cause), { cause });
  });
  return setUp(scratch, options).catch(async (error: unknown) => {
    await scratch.destroy();
    throw error;
  });
}

/** The cluster and its files are gone when this settles. */
export async function withLabCluster<T>(
  options: LabClusterOptions,
  work: (cluster: LabCluster) => Promise<T>,
): Promise<T> {
  const server = await openLabServer(options);
  try {
    return await work(server);
  } finally {
    await server.destroy();
  }
}
