import { type Command, InvalidArgumentError } from "commander";
import { checked, nameAndValue, numberFor } from "../../platform/terminal/options.ts";
import { DEFAULT_THRESHOLDS, type ThresholdOverrides, thresholdsInput } from "../../thresholds/model.ts";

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
export function withLookOptions(command: Command): Command {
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
