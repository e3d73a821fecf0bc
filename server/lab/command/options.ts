import { type Command, InvalidArgumentError, Option } from "commander";
import { checked, formatOption } from "../../platform/terminal/options.ts";
import {
  CACHE_STATES,
  CANDIDATE_MAJORS,
  INDEX_TYPES,
  INSERT_ORDERS,
  IO_COMBINE_LIMITS_KB,
  IO_METHODS,
  LAB_EXPORT_FORMATS,
  LAB_PRESETS,
  LAB_WORKLOADS,
  type LabExportFormat,
  type LabRequest,
  labRequestInput,
  readCount,
  splitCounts,
} from "../model.ts";

/** Each flag that describes a run, and the request's field that it sets. */
const AXES = {
  workload: "workloads",
  indexType: "indexTypes",
  rows: "rows",
  order: "orders",
  cache: "caches",
  ioMethod: "ioMethods",
  major: "majors",
  ioCombineLimit: "ioCombineLimitsKb",
  rangeEntries: "rangeEntries",
} as const;

export interface LabOptions extends Partial<Record<keyof typeof AXES, unknown[]>> {
  preset?: string;
  format: "table" | LabExportFormat;
  rounds?: number;
  ioConcurrency?: number;
  selfCheck?: boolean;
  dir?: string;
  dryRun?: boolean;
  resume?: number;
  show?: number;
}

const DESCRIBING = [...Object.keys(AXES), "preset", "rounds", "ioConcurrency", "selfCheck", "dir", "dryRun"];

export function parseCount(text: string): number {
  const count = readCount(text);
  if (count !== null && Number.isSafeInteger(count)) return count;
  throw new InvalidArgumentError("Give a whole number, such as 50000, 50k or 10M.");
}

function checkedAs<Value>(field: keyof LabRequest, value: Value): Value {
  checked(labRequestInput, { [field]: value });
  return value;
}

function listOf(read: (text: string) => unknown): (text: string, earlier?: unknown[]) => unknown[] {
  return (text, earlier = []) => [
    ...new Set([...earlier, ...text.split(",").map((item) => read(item.trim()))]),
  ];
}

function choiceOption(flags: string, choices: readonly (string | number)[]): Option {
  const read = (text: string): unknown => {
    const choice = choices.find((known) => String(known) === text.replace(/(?<=\d)kB$/i, ""));
    if (choice === undefined) throw new InvalidArgumentError(`Choose from ${choices.join(", ")}.`);
    return choice;
  };
  return new Option(flags, choices.join(", ")).argParser(listOf(read));
}

function countsOf(field: "rows" | "rangeEntries"): ReturnType<typeof listOf> {
  return (text, earlier = []) =>
    checkedAs(field, [...new Set([...earlier, ...splitCounts(field, text).map(parseCount)])]);
}

function runIdOption(flags: string, description: string, others: string[]): Option {
  return new Option(flags, description).conflicts([...DESCRIBING, ...others]).argParser((text) => {
    if (/^[1-9]\d{0,8}$/.test(text)) return Number(text);
    throw new InvalidArgumentError("Give the number of a lab run.");
  });
}

export function withLabOptions(command: Command): Command {
  return command
    .addOption(new Option("--preset <preset>", "how much to measure (default: quick)").choices(LAB_PRESETS))
    .addOption(formatOption(["table", ...LAB_EXPORT_FORMATS]))
    .option("--dir <folder>", "a folder on the disk to measure (default: the data folder)")
    .option("--rounds <count>", "runs of each side in each cell", (text) =>
      checkedAs("rounds", parseCount(text)),
    )
    .option("--io-concurrency <count>", "effective_io_concurrency (default: 16)", (text) =>
      checkedAs("ioConcurrency", parseCount(text)),
    )
    .option("--self-check", "run each baseline against itself, to see how noisy this machine is")
    .option("--dry-run", "say what it would take, and stop")
    .addOption(runIdOption("--resume <id>", "go on with a run that did not finish", ["show"]))
    .addOption(runIdOption("--show <id>", "print an earlier run", []))
    .optionsGroup("Filters, each a list with commas:")
    .addOption(choiceOption("--workload <names>", LAB_WORKLOADS))
    .addOption(choiceOption("--index-type <types>", INDEX_TYPES))
    .option("--rows <counts>", "such as 1M,10M,50M, in place of the preset's sizes", countsOf("rows"))
    .addOption(choiceOption("--order <orders>", INSERT_ORDERS))
    .addOption(choiceOption("--cache <states>", CACHE_STATES))
    .addOption(choiceOption("--io-method <methods>", IO_METHODS))
    .addOption(choiceOption("--major <majors>", CANDIDATE_MAJORS))
    .addOption(choiceOption("--io-combine-limit <kB>", IO_COMBINE_LIMITS_KB))
    .option(
      "--range-entries <counts>",
      "the lengths of range scans (default: 10,5000)",
      countsOf("rangeEntries"),
    );
}

export function requestOf(options: LabOptions, folder: string | null): LabRequest {
  const { preset, rounds, ioConcurrency, selfCheck } = options;
  const axes = Object.entries(AXES).map(([flag, field]) => [field, options[flag as keyof typeof AXES]]);
  return labRequestInput.parse({
    preset,
    rounds,
    ioConcurrency,
    selfCheck,
    folder,
    ...Object.fromEntries(axes),
  });
}
