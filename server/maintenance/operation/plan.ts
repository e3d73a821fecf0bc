import type { AuditedAction } from "../../audit/model.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import type { OwnScanLedger } from "../../catalog/own-scans.ts";
import type { Budget } from "../../clusters/model.ts";
import type { IndexOperationKind } from "../../findings/model.ts";
import type { RebuildOutlook } from "../../forecast/model.ts";
import type { ConnectionSource } from "../../platform/connections/link.ts";
import type { Connection } from "../../platform/connections/model.ts";
import type { BestState } from "../../sources/kinds/model.ts";
import type { StepTiming } from "../builds/duration.ts";
import type { Distrust } from "../checks/integrity-checks.ts";
import type {
  BuildOrder,
  CleanUp,
  OperationEnding,
  OperationPreview,
  OperationProgress,
  OperationRequest,
  SafetyCheck,
} from "../model/operation.ts";
import type { Intent } from "../model/server-state.ts";
import type { Limits, Policy } from "../model/settings.ts";

/** The two may be one and the same. */
export interface Logins {
  monitor: ConnectionSource;
  maintenance: ConnectionSource;
}

/** Of several hosts, only the primary will do. A lone standby is left to the checks, which explain it better. */
export function toPrimary(connection: Connection): Connection {
  return { ...connection, targetSessionAttrs: connection.otherHosts.length > 0 ? "primary" : "any" };
}

/** What every operation is given. */
export interface PlanTerms extends OperationRequest {
  /** Null is the connection's own. */
  database: string | null;
  limits: Limits;
  /** Absent if a user asked for it. */
  policy?: Pick<Policy, "includeUnique"> & { windowMs: number };
  /** For measuring. */
  budget: Budget;
  checksDeadRows: boolean;
  /** Absent where there is no store. */
  ownScans?: OwnScanLedger;
  /** By quoted name, what the store knows of the index or its partitions, trial builds included. */
  bestStates?: Map<string, BestState>;
  /** Of earlier operations on the same server, newest first. */
  timings: StepTiming[];
  /** What the caller has checked. */
  checks: SafetyCheck[];
}

/** For an index that exists. */
export interface OperationPlan extends PlanTerms {
  kind: IndexOperationKind;
  /** Throws if the index is not among them. */
  choose(indexes: CatalogIndex[]): CatalogIndex;
  outlook: RebuildOutlook | null;
  /** What is known against these indexes. */
  findDistrusted(indexes: CatalogIndex[], signal: AbortSignal): Promise<Distrust[]>;
}

export interface BuildPlan extends PlanTerms {
  kind: "build";
  order: BuildOrder;
}

export interface CleanUpTerms {
  logins: Logins;
  limits: Limits;
  /** How long a drop may wait for one transaction. It is kept within bounds. */
  waitSeconds: number;
  /** Gives up a drop, which leaves the clean-up pending. */
  signal?: AbortSignal;
}

export interface Cleaned extends CleanUp {
  /** The new index's size, if the rebuild got as far as its swap. */
  swapped: { sizeBytes: number | null } | null;
}

/** Never rejects. A failure, as when the server or the store is down, leaves the clean-up pending. */
export type CleanUpTry = (terms: CleanUpTerms | Promise<CleanUpTerms>) => Promise<Cleaned>;

export interface OperationResult {
  /** Null if it had ended before, and only its clean-up was left. */
  ending: OperationEnding | null;
  cleaned: Cleaned | null;
}

/**
 * Where an operation is recorded: the store for a worker, and files for a command. An error thrown from here ends
 * the work, so nothing is done that has not been recorded.
 */
export interface OperationSink {
  /** The last that it was told of each. */
  readonly intent: Intent | null;
  readonly preview: OperationPreview | null;
  /** Must be durable when it returns. Null says that nothing can be left on the server. */
  intended(intent: Intent | null): Promise<void>;
  audit(entry: AuditedAction): Promise<void>;
  /** Called again whenever a step changes. */
  previewed(preview: OperationPreview): Promise<void>;
  progressed(progress: OperationProgress): void;
  /** Decides how often the clean-up is tried, and gives the last try's result. */
  cleanUp(tryOnce: CleanUpTry): Promise<Cleaned>;
  /** Records the result with its audit entries, and erases the intent unless the clean-up is pending. */
  concluded(result: OperationResult, entries: AuditedAction[]): Promise<void>;
}

/** An abort's reason. Any other reason counts as a cancel. */
export class Halt extends Error {
  readonly ending: OperationEnding;

  constructor(ending: OperationEnding) {
    super(ending.reason ?? ending.status);
    this.ending = ending;
  }
}

export function endingOf({ reason }: AbortSignal): OperationEnding {
  return reason instanceof Halt
    ? reason.ending
    : { status: "cancelled", reason: "It was cancelled.", guard: null };
}

export function failure(reason: string): OperationEnding {
  return { status: "failed", reason, guard: null };
}

export function inPhase(phase: string): OperationProgress {
  return { phase, fraction: null, waitingFor: [], lagBytes: null };
}
