import { randomUUID } from "node:crypto";
import { DEFAULT_BUDGET } from "../../clusters/model.ts";
import type { OperationKind } from "../../findings/model.ts";
import { resolveLocalConnection } from "../../platform/connections/libpq/local-connection.ts";
import { connectionSource } from "../../platform/connections/password-command.ts";
import { Problem } from "../../platform/model/problem.ts";
import { readPasswordCommand, readStoreSettings, workingDir } from "../../platform/settings.ts";
import { INTERRUPTED_EXIT_CODE, interruptSignal } from "../../platform/terminal/interrupt.ts";
import { note, print, printableSql, showProgress, withProgress } from "../../platform/terminal/terminal.ts";
import { selectOneIndex } from "../../snapshots/command/index-names.ts";
import { paceOf, resultOf } from "../checks/cost.ts";
import type { OperationPreview } from "../model/operation.ts";
import { DEFAULT_LIMITS } from "../model/settings.ts";
import type { Intent } from "../model/situation.ts";
import { settleStep } from "../operation/clean-up.ts";
import { performOperation } from "../operation/perform.ts";
import { type OperationPlan, type OperationSink, toPrimary } from "../operation/plan.ts";
import { previewOperation } from "../operation/preview.ts";
import {
  cleanAbandoned,
  cleanPatiently,
  describeCleanUp,
  findAbandoned,
  type OperationOptions,
  onlyCleanUp,
  type Setting,
  shown,
} from "./clean-up.ts";
import { Journal } from "./journal.ts";
import { formatOutcome, formatPreview, formatProgress } from "./text.ts";

async function onlyPreview(setting: Setting, plan: OperationPlan): Promise<number> {
  const { logins, options, interrupt } = setting;
  if ((await findAbandoned(setting)).length > 0)
    note(
      "An earlier command on this server was interrupted. --yes cleans up after it first, and --clean-up does only that.",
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

/** Keeps what the workflow reports, and shows it. A log or a pipe gets a line for each phase. */
class CommandSink implements OperationSink {
  readonly id = randomUUID();
  intent: Intent | null = null;
  preview: OperationPreview | null = null;
  readonly #setting: Setting;
  #lastLine = "";

  constructor(setting: Setting) {
    this.#setting = setting;
  }

  intended: OperationSink["intended"] = (intent) => {
    this.intent = intent;
    return this.#setting.journal.saveIntent(this.id, intent);
  };

  did: OperationSink["did"] = (deed) => {
    if (deed.outcome === "started") note(printableSql(deed.statement ?? "").join("\n"));
    return this.#setting.journal.audit({ ...deed, database: this.preview?.database ?? null });
  };

  previewed: OperationSink["previewed"] = async (preview) => {
    if (!this.preview && this.#setting.options.format === "text") print(`${formatPreview(preview)}\n`);
    this.preview = preview;
  };

  progressed: OperationSink["progressed"] = (progress) => {
    const line = formatProgress(progress, process.stderr.isTTY);
    if (process.stderr.isTTY) showProgress(line);
    else if (line !== this.#lastLine) note(line);
    this.#lastLine = line;
  };
}

async function perform(setting: Setting, plan: OperationPlan): Promise<number> {
  const { logins, journal, options, interrupt } = setting;
  await journal.prepare();
  const earlier = await cleanAbandoned(setting);
  earlier.map(describeCleanUp).forEach((text) => void note(text));
  if (earlier.some(({ status }) => status === "pending"))
    throw new Problem("conflict", "Nothing new is started while a clean-up is pending.", {
      fix: `If it can never be finished, delete its file in ${journal.intentsDir}.`,
    });

  const sink = new CommandSink(setting);
  const ending = await performOperation(logins, plan, sink, interrupt);
  const { id, intent, preview } = sink;
  const cleaned = intent && (await cleanPatiently(setting, { id, intent }));
  if (intent && cleaned) settleStep(preview, intent, cleaned);
  const { kind } = plan;
  await journal.audit({
    ...{ action: "conclude", subject: preview?.quotedName ?? options.index ?? null, statement: null },
    ...{ outcome: ending.status, detail: ending.reason, database: preview?.database ?? null },
    ...{ kind, pace: paceOf(kind, preview?.steps ?? []) },
  });
  if (options.format === "json")
    print(
      JSON.stringify(
        { ...ending, ...resultOf(preview), cleanUp: cleaned && shown(cleaned), preview },
        null,
        2,
      ),
    );
  else print([formatOutcome(ending, preview), ...(cleaned ? [describeCleanUp(cleaned)] : [])].join("\n"));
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
  const setting = { logins: { monitor: source, maintenance: source }, journal, limits, options, interrupt };
  if (index === undefined) return onlyCleanUp(setting);
  const plan: OperationPlan = {
    ...{ kind, stopAt, minGainPercent, database: null, limits, budget: DEFAULT_BUDGET, checksDeadRows: true },
    choose: (indexes) => selectOneIndex(indexes, index),
    ...{ pace: await journal.readPace(kind), outlook: null, checks: [] },
  };
  if (options.yes) return perform(setting, plan);
  return onlyPreview(setting, plan).catch((error: unknown) => {
    if (interrupt.aborted) return INTERRUPTED_EXIT_CODE;
    throw error;
  });
}
