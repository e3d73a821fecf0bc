import { type Command, InvalidArgumentError, Option } from "commander";
import type { OperationKind } from "../../findings/model.ts";
import { checked, example, nameAndValue, numberFor } from "../../platform/terminal/options.ts";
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

const COMMANDS: Record<OperationKind, string> = {
  rebuild: "preview a guarded REINDEX INDEX CONCURRENTLY, and with --yes run it",
  vacuum: "preview a guarded VACUUM of an index's table, and with --yes run it",
  "clean-pending-list": "preview the guarded cleaning of a GIN index's pending list, and with --yes run it",
};

export function operationCommands(program: Command): void {
  for (const [kind, description] of Object.entries(COMMANDS) as [OperationKind, string][]) {
    const command = program
      .command(kind)
      .description(description)
      .argument("[connection]", "a direct connection to the index's database on the primary", "")
      .option("--index <name>", "one index, as SCHEMA.NAME is written in SQL")
      .option("--yes", "go on past the preview")
      .addOption(
        new Option("--format <format>", "how to print the result").choices(["text", "json"]).default("text"),
      )
      .option(
        "--limit <name=value>",
        "such as maxLagBytes=256MB or maxXminSeconds=none; can be repeated",
        parseLimit,
      )
      .option("--stop-at <time>", "the window's end, such as 2030-01-31T05:00:00Z", (text) =>
        checked(operationRequestInput.shape.stopAt, text),
      )
      .option(
        "--clean-up-wait <seconds>",
        "how long to keep trying a clean-up that is held up",
        plainNumber,
        30,
      )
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
        "leave out an index or partition that would give back less",
        (text) => checked(gainPercent, plainNumber(text)),
      )
      .addOption(
        new Option(
          "--clean-up",
          "only remove what this data folder's interrupted rebuilds have left",
        ).conflicts("index"),
      );
  }
}
