import { accessMethodOf } from "../catalog/model/access-methods.ts";
import {
  type CheckMethod,
  type Examined,
  FAULT_KINDS,
  type Fault,
  type FaultKind,
  type IntegrityCheck,
  type MethodReport,
  MOST_PLACES,
} from "../catalog/model/integrity.ts";
import type { CatalogIndex } from "../catalog/model/listing.ts";
import { isStatementError } from "../platform/connections/session.ts";
import { OutOfTime } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import * as skips from "../snapshots/skips.ts";
import { type CheckContext, type CheckPlan, type CheckPosition, Uncheckable } from "./checks/method.ts";
import { type Choice, NO_ROOM_FOR_AMCHECK, type Step } from "./choose-methods.ts";

// Takes one index through its methods, piece by piece, and looks twice at every fault.

/** An unfinished full check that has met no fault, from which another run can go on. */
export interface CheckProgress {
  fileNode: number;
  startedAt: string;
  savedAt: string;
  /** The methods that have come to an end. */
  done: MethodReport[];
  /** The one under way, with what it has examined so far. */
  current: MethodReport;
  position: CheckPosition;
  fraction: number;
}

/** What the methods made of an index. The workflow adds when, where, and at what cost. */
export type Observed = Pick<
  IntegrityCheck,
  "result" | "startedAt" | "methods" | "faults" | "reason" | "notCovered" | "notes"
>;

export interface CheckWatcher {
  /** After each piece but the last. There is nothing to go on from once a fault is known. */
  advanced(fraction: number, progress: CheckProgress | null): Promise<void>;
  /** A new kind of fault is confirmed, and the check goes on to learn its extent. */
  faulted(soFar: Observed): Promise<void>;
}

const UNCONFIRMED: Skip = {
  kind: "error",
  reason: "A fault was seen, but a second look did not find it again. Check the index again.",
};

const TIMED_OUT: Skip = {
  kind: "error",
  reason: "A statement of the check timed out or was cancelled. Check again when the server is less busy.",
};

const RECOVERY_CONFLICT: Skip = {
  kind: "error",
  reason:
    "The standby cancelled the check to go on with recovery. Check again, or turn on hot_standby_feedback.",
};

const SKIPS_BY_CODE: Record<string, Skip> = {
  "55P03": skips.LOCKED,
  "57014": TIMED_OUT,
  "40001": RECOVERY_CONFLICT,
  "40P01": RECOVERY_CONFLICT,
};

/** Rethrows what is not this index's own trouble. A server's message can quote a key, so only its code is kept. */
export function skipAfter(error: unknown, { runBudget }: CheckContext): Skip {
  if (error instanceof OutOfTime) return skips.postponed(runBudget.endsWithHours ? "hours" : "time");
  if (error instanceof Uncheckable) return { kind: "limit", reason: error.message };
  if (!isStatementError(error)) throw error;
  const reason = `The check failed with SQLSTATE ${error.code}. The server's log has the message.`;
  return SKIPS_BY_CODE[error.code ?? ""] ?? { kind: "error", reason };
}

function possibleFaults(index: CatalogIndex): FaultKind[] {
  const isOrdered = accessMethodOf(index).hasLeaves;
  return FAULT_KINDS.filter(
    (kind) => (kind !== "duplicate-key" || index.isUnique) && (kind !== "out-of-order" || isOrdered),
  );
}

export function unchecked(index: CatalogIndex, reason: string): Observed {
  return {
    ...{ result: "unchecked", startedAt: new Date().toISOString(), reason },
    ...{ methods: [], faults: [], notCovered: possibleFaults(index), notes: [] },
  };
}

function plus(a: number | null, b: number | null): number | null {
  return a === null && b === null ? null : (a ?? 0) + (b ?? 0);
}

function withPiece(report: MethodReport, piece: Examined): MethodReport {
  return {
    ...report,
    entryCount: plus(report.entryCount, piece.entryCount),
    rowCount: plus(report.rowCount, piece.rowCount),
    entryDraws: plus(report.entryDraws, piece.entryDraws),
    rowDraws: plus(report.rowDraws, piece.rowDraws),
  };
}

function withFault(earlier: Fault | undefined, fault: Fault): Fault {
  return {
    ...fault,
    count: (earlier?.count ?? 0) + fault.count,
    estimatedCount: plus(earlier?.estimatedCount ?? null, fault.estimatedCount),
    places: [...(earlier?.places ?? []), ...fault.places].slice(0, MOST_PLACES),
  };
}

function canGoOnLater({ isFull, isResumable }: CheckPlan): boolean {
  return isFull && isResumable;
}

export class IndexCheck {
  readonly #context: CheckContext;
  readonly #index: CatalogIndex;
  readonly #watcher: CheckWatcher;
  readonly #resumed: CheckProgress | null;
  readonly #startedAt: string;
  readonly #steps: Step[];
  readonly #notes: string[];
  readonly #done: MethodReport[];
  readonly #faults = new Map<`${CheckMethod} ${FaultKind}`, Fault>();
  #current: MethodReport | null = null;

  constructor(
    context: CheckContext,
    index: CatalogIndex,
    { steps, obstacles }: Choice,
    earlier: CheckProgress | null,
    watcher: CheckWatcher,
  ) {
    const canResume =
      earlier?.fileNode === index.fileNode &&
      steps.some(({ method, plan }) => method === earlier.current.method && canGoOnLater(plan));
    this.#context = context;
    this.#index = index;
    this.#watcher = watcher;
    this.#resumed = canResume ? earlier : null;
    this.#startedAt = this.#resumed?.startedAt ?? new Date().toISOString();
    this.#done = [...(this.#resumed?.done ?? [])];
    this.#steps = steps.filter((step) => !this.#done.some(({ method }) => method === step.method));
    this.#notes = [...obstacles, ...steps.flatMap(({ plan }) => plan.note ?? [])];
  }

  /** `skip` is why it came to no result. */
  async run(): Promise<{ observed: Observed; skip: Skip | null }> {
    const needed = this.#steps.filter(({ plan, isExtra }) => !isExtra && !canGoOnLater(plan));
    const neededPages = needed.reduce((sum, { plan }) => sum + plan.pages, 0);
    let skip = neededPages > this.#context.runBudget.pagesLeft ? skips.postponed("pages") : null;
    for (const step of skip ? [] : this.#steps) {
      // The extension sees all that amcheck can.
      if (this.#faults.size > 0 && step.isExtra) continue;
      // The next method may take long, or lose the connection.
      if (this.#faults.size > 0) await this.#watcher.faulted(this.observed());
      const trouble = await this.#follow(step).catch((error: unknown) => skipAfter(error, this.#context));
      if (!trouble) continue;
      if (step.isExtra && trouble !== UNCONFIRMED) {
        this.#notes.push(
          trouble.kind === "postponed" ? NO_ROOM_FOR_AMCHECK : `amcheck did not finish. ${trouble.reason}`,
        );
        continue;
      }
      // Another method may yet find a fault, but can no longer pass the index.
      skip ??= trouble;
      if (trouble.kind === "postponed" || trouble === skips.LOCKED) break;
    }
    if (this.#faults.size > 0) {
      if (skip) this.#notes.push(`The check did not finish. ${skip.reason}`);
      return { observed: this.observed(), skip: null };
    }
    if (!skip && this.#done.length === 0) skip = { kind: "limit", reason: this.#notes.splice(0).join(" ") };
    const observed = this.observed();
    return { observed: skip ? { ...observed, result: "unchecked", reason: skip.reason } : observed, skip };
  }

  /** A method that is only part of the way has read no index in full, and cannot tell a fault's extent. */
  observed(): Observed {
    const isFaulty = (method: CheckMethod): boolean =>
      [...this.#faults.values()].some((fault) => fault.method === method);
    const partial = this.#current && isFaulty(this.#current.method) ? this.#current : null;
    const methods = [...this.#done, ...(partial ? [{ ...partial, isFull: false }] : [])];
    const faults = [...this.#faults.values()].map((fault) =>
      this.#done.some(({ method }) => method === fault.method) ? fault : { ...fault, estimatedCount: null },
    );
    return {
      ...{ result: faults.length > 0 ? "corrupt" : "passed", startedAt: this.#startedAt },
      ...{ methods, faults, reason: null, notes: [...this.#notes] },
      notCovered: possibleFaults(this.#index).filter(
        (kind) =>
          !methods.some(({ sees }) => sees.includes(kind)) && !faults.some((one) => one.kind === kind),
      ),
    };
  }

  async #follow({ method, plan }: Step): Promise<Skip | null> {
    const { runBudget } = this.#context;
    const { isFull, sees } = plan;
    const resumed = this.#resumed?.current.method === method ? this.#resumed : null;
    const nothing = { entryCount: null, rowCount: null, entryDraws: null, rowDraws: null };
    let report = resumed?.current ?? { method, isFull, sees, ...nothing };
    let position = resumed?.position ?? null;
    const goesOnLater = canGoOnLater(plan);
    if (!goesOnLater && plan.pages > runBudget.pagesLeft) return skips.postponed("pages");
    for (;;) {
      if (goesOnLater && runBudget.pagesLeft === 0) return skips.postponed("pages");
      const piece = await plan.read(position);
      report = withPiece(report, piece);
      this.#current = report;
      const knownCount = this.#faults.size;
      if (piece.faults.length > 0) {
        const confirmed = await plan.confirm(piece.faults, position);
        if (confirmed.length === 0 && knownCount === 0) return UNCONFIRMED;
        for (const fault of confirmed) {
          const key = `${method} ${fault.kind}` as const;
          this.#faults.set(key, withFault(this.#faults.get(key), fault));
        }
      }
      if (!piece.next) break;
      if (this.#faults.size > knownCount) await this.#watcher.faulted(this.observed());
      position = piece.next.position;
      const { fraction } = piece.next;
      const progress = {
        ...{ fileNode: this.#index.fileNode, startedAt: this.#startedAt, savedAt: new Date().toISOString() },
        ...{ done: this.#done, current: report, position, fraction },
      };
      await this.#watcher.advanced(fraction, goesOnLater && this.#faults.size === 0 ? progress : null);
    }
    this.#done.push(report);
    this.#current = null;
    return null;
  }
}
