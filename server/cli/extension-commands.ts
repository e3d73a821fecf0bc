import type { Command } from "commander";
import { example } from "./help.ts";

export function defineExtensionCommands(program: Command): void {
  program
    .command("extension")
    .description("manage the leafwatch extension's files")
    .command("install")
    .description("build the extension, and install it into a PostgreSQL on this machine")
    .option("--pg-config <path>", "the pg_config of that PostgreSQL (default: the one on PATH)")
    .addHelpText(
      "after",
      example("leafwatch extension install --pg-config /usr/lib/postgresql/18/bin/pg_config"),
    )
    .action(async (options: { pgConfig?: string }) =>
      (await import("./extension.ts")).extensionInstall(options),
    );
}
