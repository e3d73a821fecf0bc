import { z } from "zod";
import { intactText } from "../connections/model.ts";

/** Lower case, so that "Prod" on a server and "prod" in a route cannot miss each other. */
export const tagInput = intactText(50)
  .trim()
  .toLowerCase()
  .min(1, "A tag cannot be empty.")
  .regex(/^[^,\p{Cc}]*$/u, "A tag cannot hold a comma or a line break.");

export const tagsInput = z
  .array(tagInput, "Give a list of tags.")
  .max(20, "Give at most 20 tags.")
  .transform((tags) => [...new Set(tags)]);
