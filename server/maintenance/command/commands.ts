import { type Command, InvalidArgumentError, Option } from "commander";
import type { IndexOperationKind } from "../../findings/model.ts";
import { checked, example, formatOption, nameAndValue, numberFor } from "../../platform/terminal/options.ts";
import { operationRequestInput } from "../model/operation.ts";
import { DEFAULT_LIMITS, gainPercent, type Limits, limitsInput } from "../model/settings.ts";
import type { OperationOptions } from "./journal-sink.ts";
import { operate } from "./operate.ts";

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

const COMMANDS: Record<IndexOperationKind, string> = {
  rebuild: "preview REINDEX INDEX CONCURRENTLY with safety checks; --yes runs it",
  vacuum: "preview a VACUUM of an index's table with safety checks; --yes runs it",
  "clean-pending-list": "preview cleaning a GIN index's pending list with safety checks; --yes runs it",
  "trial-build": "preview building an index on a sample of its table, to predict a rebuild; --yes runs it",
  summarize: "preview summarizing a BRIN index's new ranges with safety checks; --yes runs it",
};

export function operationCommands(program: Command): void {
  for (const [kind, description] of Object.entries(COMMANDS) as [IndexOperationKind, string][]) {
    const command = program
      .command(kind)
      .description(description)
      .argument("[connection]", "a direct connection to the index's database on the primary", "")
      .option(
        "--index <name>",
        `the index, as SCHEMA.NAME, quoted as in SQL${kind === "rebuild" ? "; can be repeated" : ""}`,
        (name, earlier: string[] = []) => (kind === "rebuild" ? [...earlier, name] : [name]),
      )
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
