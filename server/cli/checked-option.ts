import { InvalidArgumentError } from "commander";
import type { z } from "zod";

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
