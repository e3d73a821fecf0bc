import { DEFAULT_BUDGET } from "../../clusters/model.ts";
import type { IndexOperationKind } from "../../findings/model.ts";
import { resolveLocalConnection } from "../../platform/connections/libpq/local-connection.ts";
import { withLink } from "../../platform/connections/link.ts";
import type { Connection } from "../../platform/connections/model.ts";
import { connectionSource } from "../../platform/connections/password-command.ts";
import { formatCounted, formatNames } from "../../platform/format/quantities.ts";
import { describeError, isProblem, Problem } from "../../platform/model/problem.ts";
import { readPasswordCommand, readStoreSettings, workingDir } from "../../platform/settings.ts";
import { INTERRUPTED_EXIT_CODE, interruptSignal } from "../../platform/terminal/interrupt.ts";
import { note, print, printable, withProgress } from "../../platform/terminal/terminal.ts";
import { selectOneIndex } from "../../snapshots/command/index-names.ts";
import { resultOf } from "../checks/cost.ts";
import type { CleanUp, OperationEnding } from "../model/operation.ts";
import { DEFAULT_LIMITS } from "../model/settings.ts";
import { measure } from "../operation/measure.ts";
import { performOperation } from "../operation/perform.ts";
import { type Cleaned, type OperationPlan, toPrimary } from "../operation/plan.ts";
import { previewOperation } from "../operation/preview.ts";
import { finishOperation, runOperation } from "../operation/workflow.ts";
import { isAlive } from "../queries/activity.ts";
import { checkDistrusted } from "./distrusted.ts";
import { Journal, type OpenIntent } from "./journal.ts";
import { type Invocation, JournalSink, type OperationOptions } from "./journal-sink.ts";
import { formatCleanUp, formatOutcome, formatPreview } from "./text.ts";

function withoutSwap({ swapped: _, ...cleanUp }: Cleaned): CleanUp {
  return cleanUp;
}

function findAbandoned({ logins, journal, interrupt }: Invocation): Promise<OpenIntent[]> {
  return journal.findAbandoned((backend) =>
    withLink(logins.monitor, interrupt, (link) => isAlive(link, backend)),
  );
}

/** Takes over the intents of commands that have died, and cleans up after each. */
async function cleanAbandoned(invocation: Invocation): Promise<CleanUp[]> {
  await invocation.journal.prepare();
  const results: CleanUp[] = [];
  for (const { id, intent } of await findAbandoned(invocation)) {
    note(`Cleaning up after an earlier command on ${intent.quotedName}`);
    const sink = new JournalSink(invocation, id);
    await sink.intended(intent);
    const cleaned = await finishOperation(sink, null);
    if (cleaned) results.push(withoutSwap(cleaned));
  }
  return results;
}

async function onlyCleanUp(invocation: Invocation): Promise<number> {
  const cleanUps = await cleanAbandoned(invocation);
  if (invocation.options.format === "json") print(JSON.stringify({ cleanUps }, null, 2));
  else print(cleanUps.map(formatCleanUp).join("\n") || "No clean-up is pending for this server.");
  return cleanUps.every(({ status }) => status === "done") ? 0 : 1;
}

/** How the work on one index ended. */
interface Report {
  json: object;
  text: string;
  isSuccess: boolean;
  /** Nothing more may be started. */
  isCleanUpPending?: boolean;
}

async function onlyPreview({ logins, interrupt }: Invocation, plan: OperationPlan): Promise<Report> {
  const preview = await withProgress(
    "Measuring the index, and checking the server",
    previewOperation(logins, plan, interrupt),
  );
  const verdict = preview.canStart
    ? "Nothing was changed. Add --yes to go on."
    : "Refused: a check has failed.";
  return {
    json: { status: "previewed", preview },
    text: `${formatPreview(preview)}\n${verdict}`,
    isSuccess: preview.canStart,
  };
}

async function perform(invocation: Invocation, plan: OperationPlan): Promise<Report> {
  const { logins, interrupt } = invocation;
  const sink = new JournalSink(invocation);
  const { ending, cleaned } = await runOperation(sink, interrupt, () =>
    performOperation(logins, plan, sink, interrupt),
  );
  const { preview } = sink;
  return {
    json: { ...ending, ...resultOf(preview), cleanUp: cleaned && withoutSwap(cleaned), preview },
    text: [formatOutcome(ending, preview), ...(cleaned ? [formatCleanUp(cleaned)] : [])].join("\n"),
    isSuccess: ending.status === "succeeded",
    isCleanUpPending: cleaned?.status === "pending",
  };
}

/** A preview only tells of what an earlier command has left. */
async function dealWithAbandoned(invocation: Invocation): Promise<void> {
  if (!invocation.options.yes) {
    if ((await findAbandoned(invocation)).length > 0)
      note(
        "An earlier command on this server was interrupted. --yes cleans up after it before starting. To clean up only, use --clean-up.",
      );
    return;
  }
  const earlier = await cleanAbandoned(invocation);
  for (const cleanUp of earlier) note(formatCleanUp(cleanUp));
  if (earlier.some(({ status }) => status === "pending"))
    throw new Problem("conflict", "Nothing new is started while a clean-up is pending.", {
      fix: `If it can never be finished, delete its file in ${invocation.journal.intentsDir}.`,
    });
}

type PlanFor = (index: string) => Promise<OperationPlan>;

async function operateOn(invocation: Invocation, index: string, planFor: PlanFor): Promise<Report> {
  return (invocation.options.yes ? perform : onlyPreview)({ ...invocation, index }, await planFor(index));
}

/** Each index once, by its quoted name. A partition is left to its partitioned index, if that is named too. */
async function resolveNames(invocation: Invocation, names: string[], plan: OperationPlan): Promise<string[]> {
  const listed = measure(invocation.logins.monitor, plan, () => [], invocation.interrupt);
  const { listing } = await withProgress("Looking up the indexes", listed);
  const indexes = [...new Set(names.map((name) => selectOneIndex(listing.indexes, name)))];
  const oids = new Set<number | null>(indexes.map(({ oid }) => oid));
  return indexes.flatMap(({ parentOid, quotedName }) => (oids.has(parentOid) ? [] : quotedName));
}

function withoutPreview(status: OperationEnding["status"], reason: string): Report {
  const ending = { status, reason, guard: null };
  const json = { ...ending, ...resultOf(null), cleanUp: null, preview: null };
  return { json, text: formatOutcome(ending, null), isSuccess: false };
}

/** One after another. One that is refused or fails does not hold up the rest. */
async function operateOnEach(invocation: Invocation, indexes: string[], planFor: PlanFor): Promise<Report> {
  const { options, interrupt } = invocation;
  const show = options.format === "text" ? print : () => undefined;
  const reports: Report[] = [];
  for (const index of indexes) {
    show(printable(`[${reports.length + 1} of ${indexes.length}] ${index}`));
    const hindrance = reports.some(({ isCleanUpPending }) => isCleanUpPending) && "a clean-up is pending";
    const why = interrupt.aborted ? "the command was interrupted" : hindrance;
    const report = why
      ? withoutPreview("cancelled", `It was not started, because ${why}.`)
      : await operateOn(invocation, index, planFor).catch((error: unknown) =>
          withoutPreview(interrupt.aborted ? "cancelled" : "failed", describeError(error)),
        );
    show(`${report.text}\n\n`);
    reports.push({ ...report, json: { index, ...report.json } });
  }
  const others = indexes.filter((_, at) => !reports[at]?.isSuccess);
  const share = `${indexes.length - others.length} of ${formatCounted(indexes.length, "index", "indexes")}`;
  const rest = others.length > 0 ? `, but not ${formatNames(others, 10)}` : "";
  return {
    json: { operations: reports.map(({ json }) => json) },
    text: printable(`${options.yes ? "Rebuilt" : "Ready to rebuild"} ${share}${rest}.`),
    isSuccess: others.length === 0,
  };
}

async function operateOnAll(
  invocation: Invocation,
  connection: Connection,
  first: string,
  names: string[],
): Promise<number> {
  const { kind, journal, limits, options, interrupt } = invocation;
  const { stopAt = null, minGainPercent = null } = options;
  const planFor: PlanFor = async (index) => ({
    ...{ kind, stopAt, minGainPercent, database: null, limits, budget: DEFAULT_BUDGET, checksDeadRows: true },
    choose: (indexes) => selectOneIndex(indexes, index),
    findDistrusted: (indexes, signal) =>
      checkDistrusted(connection, kind === "rebuild" ? indexes : [], signal),
    ...{ timings: await journal.readTimings(), outlook: null, checks: [] },
  });
  const several = names.length > 1 && (await resolveNames(invocation, names, await planFor(first)));
  await dealWithAbandoned(invocation);
  const { json, text, isSuccess } = await (several
    ? operateOnEach(invocation, several, planFor)
    : operateOn(invocation, first, planFor));
  print(options.format === "json" ? JSON.stringify(json, null, 2) : text);
  if (options.yes) note(`The audit log is ${journal.auditPath}`);
  if (isSuccess) return 0;
  return interrupt.aborted ? INTERRUPTED_EXIT_CODE : 1;
}

/** Operations with no store. Gives the exit code. */
export async function operate(
  kind: IndexOperationKind,
  connectionText: string,
  options: OperationOptions,
): Promise<number> {
  const names = [...new Set(options.index)];
  const [first] = names;
  if (first === undefined && !options.cleanUp)
    throw new Problem("invalid", "No index is named.", { fix: "Add --index SCHEMA.NAME." });
  const interrupt = interruptSignal();
  const connection = toPrimary(await resolveLocalConnection(connectionText, workingDir(process.env)));
  const source = connectionSource(connection, readPasswordCommand(process.env));
  const journal = new Journal(
    readStoreSettings(process.env).dataDir,
    `${connection.host}:${connection.port}`,
  );
  const limits = { ...DEFAULT_LIMITS, ...options.limit };
  const invocation = {
    kind,
    logins: { monitor: source, maintenance: source },
    journal,
    limits,
    options,
    interrupt,
  };
  if (first === undefined) return onlyCleanUp(invocation);
  return operateOnAll(invocation, connection, first, names).catch((error: unknown) => {
    // A pending clean-up must be reported, also after Ctrl-C.
    if (interrupt.aborted && !(isProblem(error) && error.code === "conflict")) return INTERRUPTED_EXIT_CODE;
    throw error;
  });
}
