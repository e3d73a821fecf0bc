import type { Logger } from "pino";
import type { AuditedAction } from "../audit/model.ts";
import { clusterIdOf } from "../clusters/store/servers.ts";
import { neighboursWithFindings } from "../findings/store/lifecycle.ts";
import { getIndex } from "../indexes/store/indexes.ts";
import { defineEvent, type Services, type Stoppable } from "../platform/feature.ts";
import { keepLease } from "../platform/queue/store/lease.ts";
import type { Queries, Store } from "../platform/store/store.ts";
import { queueRun } from "../runs/store/runs.ts";
import { readClusterWorkload } from "../workload/store/nodes.ts";
import type {
  Operation,
  OperationEnding,
  OperationPreview,
  OperationProgress,
  OperationSummary,
} from "./model/operation.ts";
import type { Intent } from "./model/server-state.ts";
import { FIRST_WAIT_SECONDS } from "./operation/clean-up.ts";
import { stoppedBy } from "./operation/guards.ts";
import {
  type Cleaned,
  type CleanUpTerms,
  type CleanUpTry,
  failure,
  Halt,
  inPhase,
  type OperationResult,
  type OperationSink,
} from "./operation/plan.ts";
import { saveTrials } from "./store/best-states.ts";
import {
  confirmOperationClaim,
  keepClaim,
  LONGEST_RETRY_MS,
  OPERATION_LEASES,
  type OperationClaim,
  saveCleanUp,
  saveEnding,
  saveIntent,
  savePreview,
} from "./store/claims.ts";
import { auditOperation, getOperation } from "./store/operations.ts";
import { readMaintenance, readPause } from "./store/settings.ts";
import { loadLogins, primaryOf } from "./stored-plan.ts";

const HEARTBEAT_MS = 400;
const FIRST_RETRY_MS = 2000;

export type OperationEvent = "ended" | "clean-up-pending" | "clean-up-ended";

/** In the transaction that stores the change. */
export const operationChanged =
  defineEvent<[tx: Queries, operation: OperationSummary, event: OperationEvent]>();

/** History and findings learn of an operation's effect now, and not at the next tick. */
async function measureAgain(tx: Queries, { indexId, kind, serverId: primaryId }: Operation): Promise<void> {
  if (indexId === null || kind === "build") {
    const { scannedId } = await readClusterWorkload(tx, await clusterIdOf(tx, primaryId));
    await queueRun(tx, { serverId: scannedId, kind: "snapshot", trigger: "request", indexId: null });
    return;
  }
  const { serverId } = await getIndex(tx, indexId);
  // VACUUM cleans every index of the table. Any of these runs also sees that a leftover has been dropped.
  const others = kind === "vacuum" ? await neighboursWithFindings(tx, indexId) : [];
  for (const id of [indexId, ...others])
    await queueRun(tx, { serverId, kind: "snapshot", trigger: "request", indexId: id, force: true });
}

/** Stores what an operation reports, keeps its lease, and aborts `signal` when it is to stop. */
export class StoringOperationSink implements OperationSink {
  intent: Intent | null;
  preview: OperationPreview | null;
  /** Its lines name the operation. */
  readonly log: Logger;
  readonly #services: Services;
  readonly #db: Store["db"];
  readonly #shutdown: AbortSignal;
  readonly #claim: OperationClaim;
  readonly #stop = new AbortController();
  readonly #heartbeat: Stoppable;
  #progress: OperationProgress | null = null;

  constructor(services: Services, claim: OperationClaim, shutdown: AbortSignal) {
    const { id: operationId, serverId, indexId, kind } = claim.operation;
    this.log = services.log.child({ operationId, serverId, indexId, kind });
    this.#services = services;
    this.#db = services.store.db;
    this.#shutdown = shutdown;
    this.#claim = claim;
    this.intent = claim.intent;
    this.preview = claim.operation.preview;
    this.#heartbeat = keepLease(OPERATION_LEASES, this.log, {
      job: "An operation's heartbeat",
      pauseMs: HEARTBEAT_MS,
      beat: () => this.#beat(),
      // Without the store, nobody could cancel it or see it.
      onLost: (loss) =>
        this.halt(
          failure(
            loss === "taken"
              ? "Another worker has taken it over."
              : "Leafwatch could no longer reach its store.",
          ),
        ),
    });
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  halt(ending: OperationEnding): void {
    this.#stop.abort(new Halt(ending));
  }

  async #beat(): Promise<void> {
    const reason = await keepClaim(this.#db, this.#claim, this.#progress);
    if (reason) this.halt({ status: "cancelled", reason, guard: null });
    const { paused, actor } = await readPause(this.#db);
    if (paused) this.halt(stoppedBy("pause", `All maintenance was paused by ${actor}.`));
  }

  async intended(intent: Intent | null): Promise<void> {
    // What we know serves our own clean-up, even if it cannot be stored.
    if (intent) this.intent = intent;
    await saveIntent(this.#db, this.#claim, intent);
    this.intent = intent;
  }

  async audit(entry: AuditedAction): Promise<void> {
    await this.#db.$transaction(async (tx) => {
      await confirmOperationClaim(tx, this.#claim);
      await auditOperation(tx, this.#claim.operation, entry);
    });
    this.log.info(entry, "An operation took a step.");
  }

  previewed(preview: OperationPreview): Promise<void> {
    this.preview = preview;
    return savePreview(this.#db, this.#claim, preview);
  }

  progressed(progress: OperationProgress): void {
    const { phase } = progress;
    if (phase !== this.#progress?.phase) this.log.debug({ phase }, "An operation entered a phase.");
    this.#progress = progress;
  }

  /** One try for each claim. Any worker makes the next, once the lease that `concluded` sets has lapsed. */
  cleanUp(tryOnce: CleanUpTry): Promise<Cleaned> {
    return tryOnce(this.#cleanUpTerms());
  }

  async #cleanUpTerms(): Promise<CleanUpTerms> {
    const { operation, attempt } = this.#claim;
    this.progressed(inPhase("cleaning up"));
    // After a failover the leftover is on the new primary, under the same OID.
    const serverId = await primaryOf(this.#db, operation.serverId);
    return {
      logins: await loadLogins(this.#services, serverId, operation.database),
      limits: (await readMaintenance(this.#db, serverId)).limits,
      waitSeconds: attempt * FIRST_WAIT_SECONDS,
      // A worker that is shut down finishes the short first try, and leaves a longer one to the next worker.
      signal: attempt > 1 ? this.#shutdown : undefined,
    };
  }

  async concluded(result: OperationResult, entries: AuditedAction[]): Promise<void> {
    // A later heartbeat would overwrite the time of the next try.
    await this.#heartbeat.stop();
    await this.#db.$transaction((tx) => this.#record(tx, result, entries));
    if (result.ending) {
      const { status, reason, guard } = result.ending;
      this.log[status === "failed" ? "warn" : "info"]({ status, reason, guard }, "An operation ended.");
    }
    if (result.cleaned) {
      const { status, summary: detail } = result.cleaned;
      this.log[status === "pending" ? "warn" : "info"]({ status, detail }, "A clean-up was tried.");
    }
  }

  async #record(tx: Queries, { ending, cleaned }: OperationResult, entries: AuditedAction[]): Promise<void> {
    const claim = this.#claim;
    if (this.preview) await savePreview(tx, claim, this.preview);
    if (ending) await saveEnding(tx, claim, ending);
    if (cleaned) await saveCleanUp(tx, claim, cleaned);
    const isPending = cleaned?.status === "pending";
    if (isPending)
      await OPERATION_LEASES.renew(
        tx,
        claim,
        Math.min(FIRST_RETRY_MS * 2 ** (claim.attempt - 1), LONGEST_RETRY_MS),
      );
    // That it is pending has been audited and announced already.
    if (isPending && !ending) return;
    const operation = await getOperation(tx, claim.id);
    for (const entry of entries) await auditOperation(tx, operation, entry);
    await operationChanged.emit(this.#services, tx, operation, ending ? "ended" : "clean-up-ended");
    if (isPending) await operationChanged.emit(this.#services, tx, operation, "clean-up-pending");
    const hasTakenEffect = this.preview?.steps.some(
      ({ after, status }) => after !== null || status === "done",
    );
    if (operation.indexId !== null) await saveTrials(tx, operation.indexId, this.preview?.steps ?? []);
    if (hasTakenEffect || cleaned) await measureAgain(tx, operation);
  }
}
