import { withCpuTime } from "./cpu-time.ts";
import { recordServer } from "./environment.ts";
import { describeCell } from "./format.ts";
import type { CellPlan, CellResult, LabProgress } from "./model.ts";
import { LabServers } from "./servers.ts";
import { skipIfUnavailable, timeSides } from "./sides.ts";
import { type Batch, batchesOf, WORKLOADS } from "./workloads/all.ts";
import type { Dataset, Trial } from "./workloads/workload.ts";
import { confirmRoom } from "./workspace.ts";

/** Making the first cluster. */
const SET_UP_MS = 3000;
const RESTARTS_MS = 2000;
/** Until about this much is done, the guesses count for more than the pace so far. */
const TRUSTED_AFTER_MS = 20_000;

export interface LabOptions {
  folder: string;
  ioConcurrency: number;
  selfCheck: boolean;
}

export interface LabSink {
  progressed(progress: LabProgress): void;
  started(postgresVersion: string): Promise<void>;
  finished(plan: CellPlan, result: CellResult): Promise<void>;
}

/** With the round that is not kept. */
function cellMs(plan: CellPlan): number {
  return (plan.rounds + 1) * WORKLOADS[plan.workload].roundMs(plan);
}

function buildMs({ dataset }: Batch): number {
  return dataset.buildMs + RESTARTS_MS;
}

export function estimateMs(plans: readonly CellPlan[]): number {
  return [...batchesOf(plans).map(buildMs), ...plans.map(cellMs)].reduce((sum, ms) => sum + ms, SET_UP_MS);
}

/** Tells the sink what is being done, and corrects the guesses by the pace so far. */
class Pace {
  readonly #sink: LabSink;
  readonly #totalMs: number;
  readonly #startedMs = performance.now();
  #doneMs = 0;

  constructor(plans: readonly CellPlan[], sink: LabSink) {
    this.#totalMs = estimateMs(plans);
    this.#sink = sink;
  }

  advance(guessedMs: number): void {
    this.#doneMs += guessedMs;
  }

  report(doing: string): void {
    const spentMs = performance.now() - this.#startedMs;
    const slowness = (spentMs + TRUSTED_AFTER_MS) / (this.#doneMs + TRUSTED_AFTER_MS);
    this.#sink.progressed({
      doing,
      remainingMs: Math.round(Math.max(0, this.#totalMs - this.#doneMs) * slowness),
    });
  }
}

interface Lab extends LabOptions {
  servers: LabServers;
  pace: Pace;
  signal: AbortSignal;
}

async function measureCell(lab: Lab, dataset: Dataset, plan: CellPlan): Promise<CellResult> {
  const { servers, pace, signal, selfCheck } = lab;
  const dataDirs = new Set<string>();
  const trial: Trial = {
    plan,
    async prepare(major = plan.major) {
      const prepared = await servers.prepare(major, dataset, plan.ioMethod);
      dataDirs.add(prepared.server.dataDir);
      return prepared;
    },
    time(sides) {
      pace.report(describeCell(plan));
      const compared = selfCheck ? { baseline: sides.baseline, candidate: sides.baseline } : sides;
      return withCpuTime([...dataDirs], () => timeSides(compared, { rounds: plan.rounds, signal }));
    },
  };
  const result = await WORKLOADS[plan.workload].measure(trial);
  const { settings } = await recordServer((await trial.prepare()).server);
  const swept: Record<string, string> = plan.ioCombineLimitKb
    ? { io_combine_limit: `${plan.ioCombineLimitKb}kB` }
    : {};
  return { ...result, settings: { ...settings, ...swept } };
}

/** Measures the cells in scratch clusters, which are gone when this settles. */
export async function runLab(
  plans: readonly CellPlan[],
  options: LabOptions,
  sink: LabSink,
  signal: AbortSignal,
): Promise<void> {
  const pace = new Pace(plans, sink);
  const servers = new LabServers({
    ...options,
    onProgress: (line) => pace.report(line),
    onOpened: async (server) => sink.started((await recordServer(server)).postgresVersion),
  });
  let closing: Promise<void> | undefined;
  const cancel = (): void => {
    closing = servers.close().catch(() => undefined);
  };
  signal.addEventListener("abort", cancel);
  try {
    pace.report("Starting PostgreSQL");
    pace.advance(SET_UP_MS);
    for (const batch of batchesOf(plans)) {
      await confirmRoom(options.folder, batch.dataset);
      for (const plan of batch.plans) {
        signal.throwIfAborted();
        const result = await measureCell({ ...options, servers, pace, signal }, batch.dataset, plan).catch(
          skipIfUnavailable,
        );
        // A cancel takes the servers away, which must not pass for a cell that cannot run.
        signal.throwIfAborted();
        await sink.finished(plan, result);
        pace.advance(cellMs(plan) + (plan === batch.plans[0] ? buildMs(batch) : 0));
      }
      await servers.unload();
    }
  } finally {
    signal.removeEventListener("abort", cancel);
    await closing;
    await servers.close();
  }
}
