import type { Command } from "commander";
import { example } from "../platform/terminal/options.ts";
import type { ReportOptions } from "../report/command.ts";

export function defineExportCommands(program: Command): void {
  program
    .command("report")
    .description("write a server's findings and stored figures as one HTML file, to attach to a ticket")
    .argument("<server>", "a registered server's name or id")
    .option("-o, --output <file>", "write to this file, in place of standard output")
    .addHelpText("after", example('leafwatch report "Orders primary" --output orders.html'))
    .action(async (server: string, options: ReportOptions) =>
      (await import("../report/command.ts")).report(server, options),
    );
}
