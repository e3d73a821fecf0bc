import { freemem } from "node:os";
import { describeError, isProblem, Problem } from "../platform/model/problem.ts";
import { hasAsynchronousIo, NEWEST_MAJOR } from "../platform/model/versions.ts";
import { touchBuffers } from "./cache-state.ts";
import { type LabServer, openLabServer, type Settings } from "./lab-cluster.ts";
import type { IoMethod } from "./model.ts";
import type { RelationFiles } from "./relation-files.ts";
import type { Dataset, Prepared } from "./workloads/workload.ts";

const MB = 1024 * 1024;
/** PostgreSQL's default. With less, a read stream may not pin enough buffers to look ahead. */
const LEAST_BUFFER_BYTES = 128 * MB;
const MOST_MEMORY_SHARE = 0.4;

export interface ServersOptions {
  folder: string;
  ioConcurrency: number;
  onProgress: (line: string) => void;
  onOpened: (server: LabServer) => Promise<void>;
}

interface Loaded {
  relations: RelationFiles[];
  /** Undefined until it runs with some cell's settings. */
  ioMethod?: IoMethod | null;
}

function availableBytes(): number {
  return Math.min(freemem(), process.constrainedMemory() || Number.POSITIVE_INFINITY);
}

function baseSettings(major: number, ioConcurrency: number): Settings {
  return {
    search_path: "lab, public",
    effective_io_concurrency: String(ioConcurrency),
    maintenance_io_concurrency: String(ioConcurrency),
    // Or one dataset's WAL would still take up room beside the next.
    wal_recycle: "off",
    synchronize_seqscans: "off",
    max_parallel_workers_per_gather: "0",
    // A backend's share of the pins is the buffers over the most processes that there could be.
    max_connections: "10",
    max_worker_processes: "0",
    autovacuum_max_workers: "1",
    ...(hasAsynchronousIo(major) && { autovacuum_worker_slots: "1", io_max_combine_limit: "1MB" }),
  };
}

/** The server's log is deleted with the cluster, so the error quotes its last message. */
function failedWith(ioMethod: IoMethod | null, error: unknown): Problem {
  const cause = /FATAL: +(.*)|(invalid value for parameter.*)/.exec(describeError(error));
  const said = cause?.[2] ?? cause?.[1] ?? describeError(error);
  return new Problem(
    "unavailable",
    `PostgreSQL does not start here${ioMethod ? ` with io_method = ${ioMethod}` : ""}: ${said}.`,
    {
      fix:
        ioMethod === "io_uring"
          ? "That needs a build with liburing, and a kernel and container that allow it."
          : null,
    },
  );
}

/** One scratch server for each major, made when first asked for. */
export class LabServers {
  readonly #options: ServersOptions;
  /** A major that this machine lacks keeps its failure, so that it is looked for once. */
  readonly #servers = new Map<number, Promise<LabServer>>();
  readonly #loaded = new Map<number, Loaded>();
  readonly #mostBufferBytes = MOST_MEMORY_SHARE * availableBytes();
  /** `close` waits for this, since a server that starts after its folder is gone would be left running. */
  #starting: Promise<unknown> = Promise.resolve();
  #isClosed = false;

  constructor(options: ServersOptions) {
    this.#options = options;
  }

  #start<Result>(work: () => Promise<Result>): Promise<Result> {
    if (this.#isClosed) return Promise.reject(new Error("The lab has ended."));
    const started = work();
    this.#starting = started.catch(() => undefined);
    return started;
  }

  #open(major: number): Promise<LabServer> {
    const { folder, ioConcurrency, onProgress, onOpened } = this.#options;
    const settings = baseSettings(major, ioConcurrency);
    const known = this.#servers.get(major);
    if (known) return known;
    const opening = this.#start(() => openLabServer({ major, settings, parentDir: folder, onProgress }));
    this.#servers.set(major, opening);
    return opening.then((server) => onOpened(server).then(() => server));
  }

  async #restart(server: LabServer, dataset: Dataset, ioMethod: IoMethod | null): Promise<void> {
    const bufferBytes = Math.max(
      LEAST_BUFFER_BYTES,
      Math.min(1.1 * dataset.residentBytes, this.#mostBufferBytes),
    );
    const settings = {
      ...dataset.settings,
      shared_buffers: `${Math.ceil(bufferBytes / MB)}MB`,
      ...(ioMethod && { io_method: ioMethod }),
    };
    await this.#start(() => server.restart(settings)).catch((error: unknown) => {
      throw isProblem(error) ? failedWith(ioMethod, error) : error;
    });
  }

  async #load(server: LabServer, dataset: Dataset): Promise<Loaded> {
    this.#options.onProgress(`Building: ${dataset.name}, on PostgreSQL ${server.major}`);
    await this.#restart(server, dataset, null);
    await server.query("CREATE SCHEMA lab");
    const loaded = { relations: await dataset.build(server) };
    this.#loaded.set(server.major, loaded);
    return loaded;
  }

  /** Call `unload` before asking for another dataset. */
  async prepare(major: number, dataset: Dataset, wanted: IoMethod | null): Promise<Prepared> {
    const server = await this.#open(major);
    const loaded = this.#loaded.get(major) ?? (await this.#load(server, dataset));
    const ioMethod = hasAsynchronousIo(major) ? wanted : null;
    if (loaded.ioMethod !== ioMethod) {
      loaded.ioMethod = undefined;
      await this.#restart(server, dataset, ioMethod);
      const [main] = loaded.relations;
      if (main?.database === null) await touchBuffers(server, main.name);
      loaded.ioMethod = ioMethod;
    }
    return { server, relations: loaded.relations };
  }

  /** Gives the disk back. The newest server stays, since most datasets need it. */
  async unload(): Promise<void> {
    for (const [major, { ioMethod, relations }] of this.#loaded) {
      const server = await this.#open(major);
      const hasOwnDatabase = relations.some(({ database }) => database !== null);
      if (major !== NEWEST_MAJOR || hasOwnDatabase) {
        this.#servers.delete(major);
        await server.destroy();
        continue;
      }
      if (ioMethod === undefined) await this.#start(() => server.restart({}));
      await server.query("DROP SCHEMA lab CASCADE");
    }
    this.#loaded.clear();
  }

  /** Ends any statement under way. Safe to call twice. */
  async close(): Promise<void> {
    this.#isClosed = true;
    await this.#starting;
    for (const opened of await Promise.allSettled(this.#servers.values())) {
      if (opened.status === "fulfilled") await opened.value.destroy();
    }
  }
}
