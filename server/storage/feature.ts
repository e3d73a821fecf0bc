import type { Feature } from "../platform/feature.ts";
import { storageEndpoints } from "./api.ts";
import { backupCommands, keyCommands } from "./command/store-commands.ts";
import { startPruning } from "./pruning.ts";

export const storage = {
  title: "Installation",
  endpoints: storageEndpoints,
  commands(program) {
    backupCommands(program);
    keyCommands(program.command("key"));
  },
  jobs: [startPruning],
  retention: {
    switches: { part: "current", stays: "It has one row for each setting." },
    migrations: { part: "current", stays: "It has one row for each migration." },
  },
} satisfies Feature;
