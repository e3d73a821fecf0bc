import type { Feature } from "../platform/feature.ts";
import { sourceCommands } from "./command.ts";

export const sources = {
  commands: sourceCommands,
} satisfies Feature;
