import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { AuditedAction } from "../../audit/model.ts";
import type { IndexOperationKind } from "../../findings/model.ts";
import { formatSpan } from "../../platform/format/times.ts";
import { note, print, printableSql, showProgress, withProgress } from "../../platform/terminal/terminal.ts";
import { timingsOf } from "../builds/duration.ts";
import type { OperationPreview, OperationProgress } from "../model/operation.ts";
import type { Intent } from "../model/server-state.ts";
import type { Limits } from "../model/settings.ts";
import type { Cleaned, CleanUpTry, Logins, OperationResult, OperationSink } from "../operation/plan.ts";
import type { Journal, JournalEntry } from "./journal.ts";
import { formatPreview, formatProgress } from "./text.ts";

const RETRY_MS = 500;

export interface OperationOptions {
  index?: string[];
  yes?: boolean;
  format: "text" | "json";
  limit?: Partial<Limits>;
  stopAt?: string;
  minGainPercent?: number;
  cleanUp?: boolean;
  cleanUpWait: number;
}

/** What one use of the command works with. */
export interface Invocation {
  kind: IndexOperationKind;
  logins: Logins;
  journal: Journal;
  limits: Limits;
  options: OperationOptions;
  /** The index that it is at, as the user named it. */
  index?: string;
  interrupt: AbortSignal;
}

/** Keeps what an operation reports in the journal, and shows it. A log or a pipe gets a line for each phase. */
export class JournalSink implements OperationSink {
  intent: Intent | null = null;
  preview: OperationPreview | null = null;
  readonly #invocation: Invocation;
  readonly #intentId: string;
  #lastLine = "";

  constructor(invocation: Invocation, intentId: string = randomUUID()) {
    this.#invocation = invocation;
    this.#intentId = intentId;
  }

  intended(intent: Intent | null): Promise<void> {
    this.intent = intent;
    return this.#invocation.journal.saveIntent(this.#intentId, intent);
  }

  audit(entry: AuditedAction & Pick<JournalEntry, "kind" | "timings">): Promise<void> {
    if (entry.outcome === "started") note(printableSql(entry.statement ?? "").join("\n"));
    const database = this.preview?.database ?? this.intent?.database.name ?? null;
    return this.#invocation.journal.audit({ ...entry, database });
  }

  async previewed(preview: OperationPreview): Promise<void> {
    if (!this.preview && this.#invocation.options.format === "text") print(`${formatPreview(preview)}\n`);
    this.preview = preview;
  }

  progressed(progress: OperationProgress): void {
    const line = formatProgress(progress, process.stderr.isTTY);
    if (process.stderr.isTTY) showProgress(line);
    else if (line !== this.#lastLine) note(line);
    this.#lastLine = line;
  }

  /** Tries until --clean-up-wait is over. Ctrl-C does not cut that short, since a clean-up is what it asks for. */
  async cleanUp(tryOnce: CleanUpTry): Promise<Cleaned> {
    const { logins, limits, options } = this.#invocation;
    const waitMs = 1000 * options.cleanUpWait;
    const deadlineMs = Date.now() + waitMs;
    async function retry(last: Cleaned): Promise<Cleaned> {
      if (last.status !== "pending" || Date.now() >= deadlineMs) return last;
      await sleep(RETRY_MS);
      return retry(await tryOnce({ logins, limits, waitSeconds: (deadlineMs - Date.now()) / 1000 }));
    }
    const first = await withProgress("Cleaning up", tryOnce({ logins, limits, waitSeconds: 0 }));
    if (first.status === "pending") note(`Clean-up pending. ${first.summary}`);
    return withProgress(`Waiting up to ${formatSpan(waitMs)} to clean up`, retry(first));
  }

  async concluded({ cleaned }: OperationResult, entries: AuditedAction[]): Promise<void> {
    const { kind, index } = this.#invocation;
    const { preview, intent } = this;
    // A later preview learns its duration from this.
    const conclusion = {
      subject: preview?.quotedName ?? index ?? null,
      kind,
      timings: preview?.accessMethod ? timingsOf(preview, preview.accessMethod) : [],
    };
    for (const entry of entries)
      await this.audit({
        ...entry,
        ...(entry.action === "conclude" ? conclusion : { subject: intent?.quotedName ?? null }),
      });
    if (cleaned && cleaned.status !== "pending") await this.intended(null);
  }
}
