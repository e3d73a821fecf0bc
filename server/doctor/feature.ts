import { type Command, Option } from "commander";
import type { Feature } from "../platform/feature.ts";
import { example } from "../platform/terminal/options.ts";
import { type DoctorOptions, runDoctor } from "./doctor.ts";

function commands(program: Command): void {
  program
    .command("doctor")
    .description("check the installation and each server, and change nothing; exit 1 if a check fails")
    .argument("[server]", "a registered server's name or id; without it, every server")
    .option("--no-servers", "check the installation alone, and contact no watched server")
    .option("--strict", "exit 1 on a warning too")
    .addOption(
      new Option("--format <format>", "how to print the result").choices(["table", "json"]).default("table"),
    )
    .addHelpText("after", example("leafwatch doctor", 'leafwatch doctor "Orders primary" --format json'))
    .action(async (server: string | undefined, options: DoctorOptions) => {
      process.exitCode = await runDoctor(server, options);
    });
}

export const doctor = { commands } satisfies Feature;
