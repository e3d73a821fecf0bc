import { isDeepStrictEqual } from "node:util";
import { type Command, InvalidArgumentError } from "commander";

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
