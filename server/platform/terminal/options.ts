import { isDeepStrictEqual } from "node:util";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { z } from "zod";

export function example(...lines: string[]): string {
  return `\nExample:\n${lines.map((line) => `  ${line}`).join("\n")}`;
}

/** Refuses an option's value in the words that the API would use. */
export function checked<Value>(schema: z.ZodType, value: Value): Value {
  const { error } = schema.safeParse(value);
  if (error) throw new InvalidArgumentError(error.issues[0]?.message ?? "");
  return value;
}

const SIZE_UNITS = ["", "kB", "MB", "GB", "TB"];

/** Only a name that ends in `Bytes` takes a unit. What is no number gives NaN, which every schema refuses. */
export function numberFor(name: string, text: string): number {
  const [, digits, unit = ""] = /^(\d+(?:\.\d+)?(?:e\d+)?) ?([kMGT]B)?$/.exec(text) ?? [];
  if (!name.endsWith("Bytes")) return unit ? Number.NaN : Number(digits);
  return Math.round(Number(digits) * 1024 ** SIZE_UNITS.indexOf(unit));
}

/** Splits NAME=VALUE, where the name must be a key of `known`. */
export function nameAndValue(text: string, known: object): [string, string] {
  const [, name = "", value = ""] = /^(\w+)=(.+)$/.exec(text) ?? [];
  if (Object.hasOwn(known, name)) return [name, value];
  throw new InvalidArgumentError(`Write NAME=VALUE, with one of ${Object.keys(known).join(", ")}.`);
}

/** Whether all that an option held is still in its new value: a list's items, a NAME=VALUE's pairs, or the value itself. */
function keeps(value: unknown, earlier: unknown): boolean {
  if (Array.isArray(value) && Array.isArray(earlier)) return earlier.every((item) => value.includes(item));
  if (value instanceof Object && earlier instanceof Object)
    return isDeepStrictEqual(value, { ...value, ...earlier });
  return value === earlier;
}

/** Commander lets a repeated option replace its earlier value. This makes that an error, in every subcommand too. */
export function refuseConflictingRepeats(command: Command): void {
  for (const option of command.options.filter((one) => !one.isBoolean() && !one.negate)) {
    const parse = option.parseArg;
    option.argParser((text: string, earlier: unknown) => {
      const value = parse ? parse(text, earlier) : text;
      const isRepeat = command.getOptionValueSource(option.attributeName()) === "cli";
      if (!isRepeat || keeps(value, earlier)) return value;
      throw new InvalidArgumentError(
        "It would replace a value that was given before it. Give only one of them.",
      );
    });
  }
  command.commands.forEach(refuseConflictingRepeats);
}

/** The first format is the default. */
export function formatOption(formats: readonly string[], description = "how to print the result"): Option {
  return new Option("--format <format>", description).choices(formats).default(formats[0]);
}
