import { InvalidArgumentError } from "commander";
import type { z } from "zod";

/** Refuses an option's value in the words that the API would use. */
export function checked<Value>(schema: z.ZodType, value: Value): Value {
  const { error } = schema.safeParse(value);
  if (error) throw new InvalidArgumentError(error.issues[0]?.message ?? "");
  return value;
}
