import { type Command, InvalidArgumentError, Option } from "commander";
import type { Features } from "../../platform/feature.ts";
import { checked, example, nameAndValue, numberFor } from "../../platform/terminal/options.ts";
import type { SnapshotRequest } from "../../runs/model.ts";
import { DEFAULT_THRESHOLDS, type ThresholdOverrides, thresholdsInput } from "../../thresholds/model.ts";
import { type CheckOptions, check } from "./check.ts";
import { SCAN_FORMATS, type ScanOptions, scan } from "./scan.ts";
import { snapshot } from "./snapshot.ts";

function positiveNumber(text: string): number {
  const value = Number(text);
  if (value > 0 && Number.isFinite(value)) return value;
  throw new InvalidArgumentError("Give a number above 0.");
}

function pageCount(text: string): number {
  if (/^\d{4,15}$/.test(text) && Number(text) >= 1000) return Number(text);
  throw new InvalidArgumentError("Give a whole number from 1000 up.");
}

function threshold(text: string, earlier: ThresholdOverrides = {}): ThresholdOverrides {
  const [name, value] = nameAndValue(text, DEFAULT_THRESHOLDS);
  return { ...earlier, ...checked(thresholdsInput, { [name]: numberFor(name, value) }) };
}

/** The options that `scan` and `check` share. */
export function withMeasureOptions(command: Command): Command {
  return command
    .option(
      "--index <name>",
      "only this index, as NAME or SCHEMA.NAME; can be repeated",
      (name, names: string[] = []) => [...names, name],
    )
    .option("--exact", "read every page, where a large index would be sampled")
    .option("--no-dead-rows", "leave the tables alone, and so overlook entries of dead rows")
    .option("--max-mb-per-second <rate>", "pause between reads to keep under this rate", positiveNumber)
    .option("--max-pages <count>", "read no more pages than this; what is left gets an estimate", pageCount)
    .option(
      "--time-limit <seconds>",
      "stop reading after this long; what is left gets an estimate",
      positiveNumber,
    )
    .option(
      "--threshold <name=value>",
      "such as bloatPercent=30 or bloatBytes=50MB; can be repeated",
      threshold,
    );
}

const UNKNOWN_EXIT_CODE = 3;

export function snapshotCommands(program: Command, features: Features): void {
  withMeasureOptions(program.command("scan"))
    .description("measure one database's indexes once, and store nothing")
    .argument("[connection]", "a URI or keyword string; PG* variables and ~/.pgpass fill in the rest", "")
    .addOption(
      new Option("--format <format>", "how to print the result").choices(SCAN_FORMATS).default("table"),
    )
    .addHelpText("after", example("leafwatch scan postgres://monitor@db.example.com/shop --format json"))
    .action(async (connection: string, options: ScanOptions) => {
      process.exitCode = await scan(connection, options);
    });

  withMeasureOptions(program.command("check"))
    .description(
      "judge a database or the stored fleet; exit 0 if it is well, 1 to warn, 2 if critical, 3 if unknown",
    )
    .argument("[connection]", "a database to measure now; without it, the stored fleet's findings")
    .addOption(
      new Option("--format <format>", "how to print the result").choices(["text", "json"]).default("text"),
    )
    .addHelpText("after", example("leafwatch check postgres://monitor@db.example.com/shop"))
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : UNKNOWN_EXIT_CODE))
    .action(async (connection: string | undefined, options: CheckOptions) => {
      process.exitCode = await check(features, connection, options);
    });

  program
    .command("snapshot")
    .description("take and store a snapshot now")
    .argument("[server]", "a registered server's name or id; without it, every server that is not paused")
    .option("--exact", "read every page, where a large index would be sampled")
    .option("--force", "measure also the indexes whose tables show no change")
    .addHelpText("after", example('leafwatch snapshot "Orders primary"'))
    .action(async (server: string | undefined, request: SnapshotRequest) => {
      process.exitCode = await snapshot(features, server, request);
    });
}
