import { type Command, InvalidArgumentError } from "commander";
import { checked, nameAndValue, numberFor } from "../../platform/terminal/options.ts";
import { DEFAULT_THRESHOLDS, type ThresholdOverrides, thresholdsInput } from "../../thresholds/model.ts";

export function positiveNumber(text: string): number {
  const value = Number(text);
  if (value > 0 && Number.isFinite(value)) return value;
  throw new InvalidArgumentError("Give a number above 0.");
}

export function pageCount(text: string): number {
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
      "measure only this index, and no table, as NAME or SCHEMA.NAME; can be repeated",
      (name, names: string[] = []) => [...names, name],
    )
    .option("--exact", "read every page, instead of sampling large indexes and tables")
    .option("--no-dead-rows", "do not sample tables for dead tuples; bloat may then be understated")
    .option("--max-mb-per-second <rate>", "pause between reads to keep under this rate", positiveNumber)
    .option(
      "--max-pages <count>",
      "read at most this many pages; the remaining indexes are estimated",
      pageCount,
    )
    .option(
      "--time-limit <seconds>",
      "stop reading after this long; the remaining indexes are estimated",
      positiveNumber,
    )
    .option(
      "--threshold <name=value>",
      "set a threshold for findings, such as bloatPercent=30 or bloatBytes=50MB; can be repeated",
      threshold,
    );
}
