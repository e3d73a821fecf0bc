import { Command } from "commander";
import { FEATURES } from "../features.ts";
import type { Features } from "../platform/feature.ts";
import { VERSION } from "../platform/package.ts";
import { example, refuseConflictingRepeats } from "../platform/terminal/options.ts";
import { serveDemo } from "./demo.ts";
import { serve, worker } from "./serve.ts";
import { settingsHelp } from "./settings-help.ts";

export const program = new Command("leafwatch")
  .description("Finds bloated, unused and duplicate PostgreSQL indexes, and tracks how they decay.")
  .version(VERSION)
  .addHelpText("after", example("leafwatch demo"))
  // With their arguments, the names leave too little room for descriptions to wrap.
  .configureHelp({ subcommandTerm: (command) => command.name() })
  .configureOutput({
    outputError: (text, write) => write(text.replace(/(:\/\/[^:\s]*:|password\s*=\s*)\S+/g, "$1***")),
  });

program
  .command("serve")
  .description("run the dashboard and its schedules")
  .addHelpText("after", settingsHelp)
  .addHelpText("after", example("LEAFWATCH_PORT=8080 leafwatch serve"))
  .action(() => serve());

program
  .command("worker")
  .description("run schedules and scans without the dashboard; any number can share a store")
  .addHelpText(
    "after",
    example("LEAFWATCH_DATABASE_URL=postgres://store.example.com/leafwatch leafwatch worker"),
  )
  .action(worker);

program
  .command("demo")
  .description("run the dashboard with a local PostgreSQL 18 whose indexes decay")
  .addHelpText("after", example("leafwatch demo"))
  .action(serveDemo);

for (const feature of FEATURES as Features) feature.commands?.(program, FEATURES);
refuseConflictingRepeats(program);
