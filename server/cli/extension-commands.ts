import type { Command } from "commander";
import { example } from "../platform/terminal/options.ts";

export function defineExtensionCommands(program: Command): void {
  const extension = program
    .command("extension")
    .description("manage the leafwatch extension's files")
    .addHelpText("after", example("leafwatch extension install"));

  extension
    .command("install")
    .description("build the extension, and install it into a PostgreSQL on this machine")
    .option("--pg-config <path>", "the pg_config of that PostgreSQL (default: the one on PATH)")
    .addHelpText(
      "after",
      example("leafwatch extension install --pg-config /usr/lib/postgresql/18/bin/pg_config"),
    )
    .action(async (options: { pgConfig?: string }) =>
      (await import("../sources/command.ts")).extensionInstall(options),
    );

  extension
    .command("archive")
    .description("write the extension's source as a .tar.gz, to build on a host that has no Node.js")
    .option("-o, --output <path>", "a file, a folder, or - for standard output (default: this folder)")
    .addHelpText("after", example("leafwatch extension archive --output /tmp"))
    .action(async (options: { output?: string }) =>
      (await import("../sources/command.ts")).extensionArchive(options),
    );
}
