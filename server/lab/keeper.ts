import { join } from "node:path";
import { isDeepStrictEqual } from "node:util";
import type { Services } from "../platform/feature.ts";
import { describeError, Problem } from "../platform/model/problem.ts";
import { keepLease, type Lease } from "../platform/queue/store/lease.ts";
import { recordMachine } from "./environment.ts";
import { describeMachine } from "./format.ts";
import type { CellPlan, LabPreview, LabProgress, LabRequest, LabStatus, Machine } from "./model.ts";
import { planCells } from "./plan.ts";
import { estimateMs, type LabSink, runLab } from "./run-lab.ts";
import {
  createLabRun,
  findRunningLab,
  finishLabRun,
  getLabRunSummary,
  LAB_LEASES,
  listLabCells,
  noteLabVersion,
  reopenLabRun,
  reportLabProgress,
  type StoredCell,
  saveLabCell,
} from "./store.ts";
import { emptyWorkspace, inspectWorkspace, type Workspace } from "./workspace.ts";

const HEARTBEAT_MS = 1000;

function hardwareOf({ processor, cores, fileSystem }: Machine): unknown {
  return [processor, cores, fileSystem];
}

/** A skipped cell gets another try, since what it lacked may have been installed. */
function isUnmeasured({ result }: StoredCell): boolean {
  return result === null || result.skipReason !== null;
}

/** Runs a lab in this process and not through the queue, since it is this machine's disk that is asked about. */
export class LabKeeper {
  readonly #services: Services;
  readonly #ownFolder: string;
  readonly #shutdown = new AbortController();
  #work: Promise<void> = Promise.resolve();

  constructor(services: Services) {
    this.#services = services;
    this.#ownFolder = join(services.dataDir, "lab");
  }

  async #inspect(request: LabRequest, plans: CellPlan[]): Promise<Workspace> {
    const workspace = await inspectWorkspace(request.folder, this.#ownFolder, plans);
    return { ...workspace, refusal: (await findRunningLab(this.#services.store.db)) ?? workspace.refusal };
  }

  async preview(request: LabRequest): Promise<LabPreview> {
    const plans = planCells(request);
    const { refusal, ...workspace } = await this.#inspect(request, plans);
    const cost = { cellCount: plans.length, estimatedMs: Math.round(estimateMs(plans)) };
    return { ...cost, ...workspace, refusal: refusal && describeError(refusal) };
  }

  /** Gives the run's id, without waiting for it. */
  async start(request: LabRequest): Promise<number> {
    const plans = planCells(request);
    const { folder, refusal } = await this.#inspect(request, plans);
    if (refusal) throw refusal;
    const claim = await createLabRun(this.#services.store.db, request, await recordMachine(folder), plans);
    this.#work = this.#run(claim, request, folder);
    return claim.id;
  }

  async resume(id: number): Promise<number> {
    const { db } = this.#services.store;
    const { request, machine, status } = await getLabRunSummary(db, id);
    const waiting = (await listLabCells(db, id)).filter(isUnmeasured).map(({ plan }) => plan);
    if (status === "succeeded" && waiting.length === 0)
      throw new Problem("conflict", `Lab run ${id} has no cell left.`, { fix: "Start a new one." });
    const { folder, refusal } = await this.#inspect(request, waiting);
    if (refusal) throw refusal;
    if (!isDeepStrictEqual(hardwareOf(machine), hardwareOf(await recordMachine(folder)))) {
      throw new Problem("conflict", `Lab run ${id} began on another machine: ${describeMachine(machine)}`, {
        fix: "Resume it there, or start a new one.",
      });
    }
    this.#work = this.#run(await reopenLabRun(db, id), request, folder);
    return id;
  }

  /** Ctrl-C also kills the programs that the lab is waiting for, which must not pass for their failure. */
  stopOn(interrupt: AbortSignal): void {
    if (interrupt.aborted) this.#shutdown.abort();
    interrupt.addEventListener("abort", () => this.#shutdown.abort());
  }

  /** Resolves once the scratch clusters are gone. A run under way is left interrupted. */
  stop(): Promise<void> {
    this.#shutdown.abort();
    return this.#work;
  }

  async #measure(claim: Lease, request: LabRequest, folder: string, cancel: AbortController): Promise<void> {
    const { store, log } = this.#services;
    let progress: LabProgress | null = null;
    const heartbeat = keepLease(LAB_LEASES, log, {
      job: "The lab's heartbeat",
      pauseMs: HEARTBEAT_MS,
      async beat() {
        if (await reportLabProgress(store.db, claim, progress)) cancel.abort();
      },
      // A lease that lapsed unnoticed, as after Ctrl-Z, is simply renewed.
      onLost: (loss) => loss === "taken" && cancel.abort(),
    });
    try {
      const waiting = (await listLabCells(store.db, claim.id)).filter(isUnmeasured);
      const positions = new Map(waiting.map(({ plan, position }) => [plan, position]));
      const sink: LabSink = {
        progressed(latest) {
          progress = latest;
        },
        started: (version) => noteLabVersion(store.db, claim, version),
        finished: (plan, result) => saveLabCell(store.db, claim, positions.get(plan) as number, result),
      };
      if (request.folder === null) await emptyWorkspace(folder);
      const signal = AbortSignal.any([cancel.signal, this.#shutdown.signal]);
      await runLab([...positions.keys()], { ...request, folder }, sink, signal);
    } finally {
      await heartbeat.stop();
    }
  }

  /** Never rejects. If even the ending cannot be stored, the run soon reads as interrupted. */
  async #run(claim: Lease, request: LabRequest, folder: string): Promise<void> {
    const { store, log } = this.#services;
    const cancel = new AbortController();
    const finish = (status: LabStatus, error: string | null = null): Promise<void> => {
      log[error ? "warn" : "info"]({ labRunId: claim.id, status, error }, "A lab run ended.");
      return finishLabRun(store.db, claim, status, error);
    };
    const fail = (error: unknown): Promise<void> => {
      if (cancel.signal.aborted) return finish("cancelled");
      if (this.#shutdown.signal.aborted) return finish("interrupted");
      return finish("failed", describeError(error));
    };
    log.info({ labRunId: claim.id }, "A lab run started.");
    await this.#measure(claim, request, folder, cancel)
      .then(() => finish("succeeded"), fail)
      .catch((error: unknown) =>
        log.error(
          { labRunId: claim.id, error: describeError(error) },
          "A lab run's result could not be stored.",
        ),
      );
  }
}
