import { type Command, InvalidArgumentError, Option } from "commander";
import { DEFAULT_BUDGET } from "../../clusters/model.ts";
import type { OperationKind } from "../../findings/model.ts";
import { resolveLocalConnection } from "../../platform/connections/libpq/local-connection.ts";
import { withLink } from "../../platform/connections/link.ts";
import { connectionSource } from "../../platform/connections/password-command.ts";
import { Problem } from "../../platform/model/problem.ts";
import { readPasswordCommand, readStoreSettings, workingDir } from "../../platform/settings.ts";
import { INTERRUPTED_EXIT_CODE, interruptSignal } from "../../platform/terminal/interrupt.ts";
import { checked, example, formatOption, nameAndValue, numberFor } from "../../platform/terminal/options.ts";
import { note, print, withProgress } from "../../platform/terminal/terminal.ts";
import { selectOneIndex } from "../../snapshots/command/index-names.ts";
import { resultOf } from "../checks/cost.ts";
import { type CleanUp, operationRequestInput } from "../model/operation.ts";
import { DEFAULT_LIMITS, gainPercent, type Limits, limitsInput } from "../model/settings.ts";
import { performOperation } from "../operation/perform.ts";
import { type Cleaned, type OperationPlan, toPrimary } from "../operation/plan.ts";
import { previewOperation } from "../operation/preview.ts";
import { finishOperation, runOperation } from "../operation/workflow.ts";
import { isAlive } from "../queries/activity.ts";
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

async function onlyPreview(invocation: Invocation, plan: OperationPlan): Promise<number> {
  const { logins, options, interrupt } = invocation;
  if ((await findAbandoned(invocation)).length > 0)
    note(
      "An earlier command on this server was interrupted. --yes cleans up after it before starting. To clean up only, use --clean-up.",
    );
  const preview = await withProgress(
    "Measuring the index, and checking the server",
    previewOperation(logins, plan, interrupt),
  );
  const verdict = preview.canStart
    ? "Nothing was changed. Add --yes to go on."
    : "Refused: a check has failed.";
  print(
    options.format === "json"
      ? JSON.stringify({ status: "previewed", preview }, null, 2)
      : `${formatPreview(preview)}\n${verdict}`,
  );
  return preview.canStart ? 0 : 1;
}

async function perform(invocation: Invocation, plan: OperationPlan): Promise<number> {
  const { logins, journal, options, interrupt } = invocation;
  const earlier = await cleanAbandoned(invocation);
  for (const cleanUp of earlier) note(formatCleanUp(cleanUp));
  if (earlier.some(({ status }) => status === "pending"))
    throw new Problem("conflict", "Nothing new is started while a clean-up is pending.", {
      fix: `If it can never be finished, delete its file in ${journal.intentsDir}.`,
    });

  const sink = new JournalSink(invocation);
  const { ending, cleaned } = await runOperation(sink, interrupt, () =>
    performOperation(logins, plan, sink, interrupt),
  );
  const { preview } = sink;
  if (options.format === "json")
    print(
      JSON.stringify(
        { ...ending, ...resultOf(preview), cleanUp: cleaned && withoutSwap(cleaned), preview },
        null,
        2,
      ),
    );
  else print([formatOutcome(ending, preview), ...(cleaned ? [formatCleanUp(cleaned)] : [])].join("\n"));
  note(`The audit log is ${journal.auditPath}`);
  if (ending.status === "succeeded") return 0;
  return interrupt.aborted ? INTERRUPTED_EXIT_CODE : 1;
}

/** One operation, with no store. Gives the exit code. */
export async function operate(
  kind: OperationKind,
  connectionText: string,
  options: OperationOptions,
): Promise<number> {
  const { index, stopAt = null, minGainPercent = null } = options;
  if (index === undefined && !options.cleanUp)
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
  if (index === undefined) return onlyCleanUp(invocation);
  const plan: OperationPlan = {
    ...{ kind, stopAt, minGainPercent, database: null, limits, budget: DEFAULT_BUDGET, checksDeadRows: true },
    choose: (indexes) => selectOneIndex(indexes, index),
    ...{ pace: await journal.readPace(kind), outlook: null, checks: [] },
  };
  if (options.yes) return perform(invocation, plan);
  return onlyPreview(invocation, plan).catch((error: unknown) => {
    if (interrupt.aborted) return INTERRUPTED_EXIT_CODE;
    throw error;
  });
}

function limitValue(name: string, text: string): unknown {
  if (name === "ignoredStandbys") return text.split(",");
  return text === "none" ? null : numberFor(name, text);
}

export function parseLimit(text: string, earlier: Partial<Limits> = {}): Partial<Limits> {
  const [name, value] = nameAndValue(text, DEFAULT_LIMITS);
  return { ...earlier, ...checked(limitsInput, { [name]: limitValue(name, value) }) };
}

function plainNumber(text: string): number {
  if (/^\d{1,9}(\.\d+)?$/.test(text)) return Number(text);
  throw new InvalidArgumentError("Give a number, 0 or more.");
}

const COMMANDS: Record<OperationKind, string> = {
  rebuild: "preview REINDEX INDEX CONCURRENTLY with safety checks; --yes runs it",
  vacuum: "preview a VACUUM of an index's table with safety checks; --yes runs it",
  "clean-pending-list": "preview cleaning a GIN index's pending list with safety checks; --yes runs it",
};

export function operationCommands(program: Command): void {
  for (const [kind, description] of Object.entries(COMMANDS) as [OperationKind, string][]) {
    const command = program
      .command(kind)
      .description(description)
      .argument("[connection]", "a direct connection to the index's database on the primary", "")
      .option("--index <name>", "the index, as SCHEMA.NAME, quoted as in SQL")
      .option("--yes", "run the operation after the preview")
      .addOption(formatOption(["text", "json"]))
      .option(
        "--limit <name=value>",
        "set a safety limit, such as maxLagBytes=256MB or maxXminSeconds=none; can be repeated",
        parseLimit,
      )
      .option(
        "--stop-at <time>",
        "stop if still running at this time, such as 2030-01-31T05:00:00Z",
        (text) => checked(operationRequestInput.shape.stopAt, text),
      )
      .option("--clean-up-wait <seconds>", "how long to keep retrying a blocked clean-up", plainNumber, 30)
      .addHelpText(
        "after",
        example(`leafwatch ${kind} postgres://owner@db.example.com/shop --index public.orders_idx --yes`),
      )
      .action(async (connection: string, options: OperationOptions) => {
        process.exitCode = await operate(kind, connection, options);
      });
    if (kind !== "rebuild") continue;
    command
      .option(
        "--min-gain-percent <percent>",
        "skip an index or partition with less bloat than this",
        (text) => checked(gainPercent, plainNumber(text)),
      )
      .addOption(
        new Option(
          "--clean-up",
          "only drop the invalid indexes left by interrupted rebuilds that used this data folder",
        ).conflicts("index"),
      );
  }
}
