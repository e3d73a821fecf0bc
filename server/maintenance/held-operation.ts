import type { Logger } from "pino";
import type { AuditedAction } from "../audit/model.ts";
import type { Services, Stoppable } from "../platform/feature.ts";
import { repeat } from "../platform/queue/repeat.ts";
import type { Store } from "../platform/store/store.ts";
import { ClaimLost } from "../runs/store/claims.ts";
import type { OperationEnding, OperationPreview, OperationProgress } from "./model/operation.ts";
import type { Intent } from "./model/situation.ts";
import { stoppedBy } from "./operation/guards.ts";
import { failure, Halt, type OperationSink } from "./operation/plan.ts";
import {
  confirmOperationClaim,
  keepClaim,
  LEASE_MS,
  type OperationClaim,
  saveIntent,
  savePreview,
} from "./store/claims.ts";
import { auditOperation } from "./store/operations.ts";
import { readPause } from "./store/settings.ts";

const HEARTBEAT_MS = 400;

/** Stores what an operation reports, keeps its lease, and aborts `signal` when it is to stop. */
export class HeldOperation implements OperationSink {
  intent: Intent | null;
  preview: OperationPreview | null;
  /** Its lines name the operation. */
  readonly log: Logger;
  readonly #db: Store["db"];
  readonly #claim: OperationClaim;
  readonly #stop = new AbortController();
  readonly #heartbeat: Stoppable;
  readonly #watchdog: NodeJS.Timeout;
  #progress: OperationProgress | null = null;

  constructor({ store, log }: Services, claim: OperationClaim) {
    const { id: operationId, serverId, indexId, kind } = claim.operation;
    this.log = log.child({ operationId, serverId, indexId, kind });
    this.#db = store.db;
    this.#claim = claim;
    this.intent = claim.intent;
    this.preview = claim.operation.preview;
    // Without the store, nobody could cancel it or see it.
    this.#watchdog = setTimeout(
      () => this.halt(failure("Leafwatch could no longer reach its store.")),
      LEASE_MS,
    );
    this.#heartbeat = repeat("An operation's heartbeat", HEARTBEAT_MS, this.log, () => this.#beat());
  }

  get signal(): AbortSignal {
    return this.#stop.signal;
  }

  halt(ending: OperationEnding): void {
    this.#stop.abort(new Halt(ending));
  }

  async #beat(): Promise<void> {
    try {
      const reason = await keepClaim(this.#db, this.#claim, this.#progress);
      this.#watchdog.refresh();
      if (reason) this.halt({ status: "cancelled", reason, guard: null });
      const { paused, actor } = await readPause(this.#db);
      if (paused) this.halt(stoppedBy("pause", `All maintenance was paused by ${actor}.`));
    } catch (error) {
      if (!(error instanceof ClaimLost)) throw error;
      this.halt(failure("Another worker has taken it over."));
    }
  }

  async intended(intent: Intent | null): Promise<void> {
    // What we know serves our own clean-up, even if it cannot be stored.
    if (intent) this.intent = intent;
    await saveIntent(this.#db, this.#claim, intent);
    this.intent = intent;
  }

  async did(deed: AuditedAction): Promise<void> {
    await this.#db.$transaction(async (tx) => {
      await confirmOperationClaim(tx, this.#claim);
      await auditOperation(tx, this.#claim.operation, deed);
    });
    this.log.info(deed, "An operation took a step.");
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

  async release(): Promise<void> {
    await this.#heartbeat.stop();
    clearTimeout(this.#watchdog);
  }
}
