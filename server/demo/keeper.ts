import { join } from "node:path";
import { ALL_DATABASES, DEFAULT_TIMING_MAX_BYTES, type NewServer, NO_BUDGET } from "../clusters/model.ts";
import { findDemoServer, insertServer, serverNames, updateServer } from "../clusters/store/servers.ts";
import { maintenanceInput } from "../maintenance/model/settings.ts";
import { readMaintenance, saveMaintenance } from "../maintenance/store/settings.ts";
import type { Services } from "../platform/feature.ts";
import { deleteCluster } from "../platform/local-postgres/shared-cluster.ts";
import { describeError } from "../platform/model/problem.ts";
import { queueRun } from "../runs/store/runs.ts";
import { queueTimingOfLargest } from "../timings/server-timings.ts";
import { type Demo, startDemo } from "./demo.ts";
import type { DemoStatus } from "./model.ts";

const SETTINGS: Omit<NewServer, "name" | "connection"> = {
  schedule: { kind: "interval", seconds: 3 },
  timingSchedule: { kind: "interval", seconds: 20 },
  timingMaxBytes: DEFAULT_TIMING_MAX_BYTES,
  recallSchedule: null,
  integritySchedule: { kind: "interval", seconds: 300 },
  readsStatements: true,
  viewersSeeQueryText: true,
  advisorSchedule: { kind: "interval", seconds: 30 },
  advisorMaxBytes: null,
  budget: NO_BUDGET,
  databases: ALL_DATABASES,
  preferredForScans: false,
  checksDeadRows: true,
  paused: false,
};
const OFF: DemoStatus = { state: "off", message: null, serverId: null };

/** Runs the demo's PostgreSQL and workload for as long as its server is registered and this process lives. */
export class DemoKeeper {
  status: DemoStatus = OFF;
  readonly #services: Services;
  readonly #dir: string;
  #demo: Demo | null = null;
  #starting: Promise<void> = Promise.resolve();

  constructor(services: Services) {
    this.#services = services;
    this.#dir = join(services.dataDir, "demo");
  }

  /** Resolves when the demo runs or has failed; `status` says which. */
  start(): Promise<void> {
    if (this.status.state === "off" || this.status.state === "failed") {
      this.status = { ...this.status, state: "starting", message: "Starting the demo" };
      this.#starting = this.#launch().catch(async (error: unknown) => {
        await this.#demo?.stop().catch(() => undefined);
        this.#demo = null;
        this.status = { ...this.status, state: "failed", message: describeError(error) };
        this.#services.log.error({ error: describeError(error) }, "The demo did not start.");
      });
    }
    return this.#starting;
  }

  /** Starts a demo that was registered before this process began. */
  async resume(): Promise<void> {
    const server = await findDemoServer(this.#services.store.db);
    if (!server) return;
    this.status = { ...this.status, serverId: server.id };
    void this.start();
  }

  /** The scheduler starts before a resumed demo's PostgreSQL does, and its first runs would fail. */
  async whenStarted(serverId: number): Promise<void> {
    if (serverId === this.status.serverId) await this.#starting;
  }

  setPaused(paused: boolean): void {
    this.#demo?.setPaused(paused);
  }

  async stop(): Promise<void> {
    await this.#starting;
    await this.#halt();
  }

  async #halt(): Promise<void> {
    await this.#demo?.stop();
    this.#demo = null;
    this.status = OFF;
  }

  async delete(): Promise<void> {
    await this.stop();
    await deleteCluster(this.#dir);
  }

  async #launch(): Promise<void> {
    this.#demo = await startDemo({
      dir: this.#dir,
      onProgress: (message) => {
        if (this.status.state === "starting") this.status = { ...this.status, message };
      },
      onError: (error) =>
        this.#services.log.warn({ error: describeError(error) }, "The demo's workload failed a step."),
    });
    const server = await this.#register(this.#demo);
    if (!server) return this.#halt();
    const { id, paused } = server;
    this.#demo.setPaused(paused);
    // Behind the first snapshot, so that the Streaming page has an answer without waiting for the schedule.
    if (!paused) await this.#services.store.db.$transaction((tx) => queueTimingOfLargest(tx, id));
    this.status = { state: "running", message: null, serverId: id };
  }

  /** Null if its server was removed while the demo was starting again. */
  #register({ connection, owner }: Demo): Promise<{ id: number; paused: boolean } | null> {
    const { store, vault } = this.#services;
    return store.db.$transaction(async (tx) => {
      const allowMaintenance = (id: number): Promise<void> =>
        saveMaintenance(tx, vault, id, maintenanceInput.parse({ enabled: true, login: owner }));
      const existing = await findDemoServer(tx);
      if (existing) {
        await updateServer(tx, vault, existing.id, { connection });
        // An earlier release's demo has no login that could change anything.
        const { login, policy } = await readMaintenance(tx, existing.id);
        if (!login && !policy) await allowMaintenance(existing.id);
        return existing;
      }
      if (this.status.serverId !== null) return null;
      const taken = await serverNames(tx);
      let name = "Demo";
      for (let count = 2; taken.includes(name); count += 1) name = `Demo ${count}`;
      const id = await insertServer(tx, vault, { ...SETTINGS, name, connection }, true);
      await allowMaintenance(id);
      await queueRun(tx, { serverId: id, kind: "snapshot", trigger: "request", indexId: null });
      await queueRun(tx, { serverId: id, kind: "integrity", trigger: "request", indexId: null });
      return { id, paused: false };
    });
  }
}
