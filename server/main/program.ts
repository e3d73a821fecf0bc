import { Command, Option } from "commander";
import { defineAccountCommands } from "../accounts/command/account-commands.ts";
import { defineExportCommands } from "../cli/export-commands.ts";
import { defineExtensionCommands } from "../cli/extension-commands.ts";
import { refuseConflictingRepeats } from "../cli/repeated-options.ts";
import { defineDoctorCommands } from "../doctor/command.ts";
import { defineServersCommands } from "../fleet/command/servers.ts";
import { type LabOptions, withLabOptions } from "../lab/command/options.ts";
import { defineOperationCommands } from "../maintenance/command/options.ts";
import { VERSION } from "../platform/package.ts";
import { example } from "../platform/terminal/options.ts";
import { print } from "../platform/terminal/terminal.ts";
import type { SnapshotRequest } from "../runs/model.ts";
import type { CheckOptions } from "../snapshots/command/check.ts";
import { withLookOptions } from "../snapshots/command/look-options.ts";
import type { ScanOptions } from "../snapshots/command/scan.ts";
import { SCAN_FORMATS } from "../snapshots/command/scan-output.ts";
import { defineStoreCommands } from "../storage/command/store-commands.ts";

// Each command is loaded when it runs: `scan` should not wait for Prisma and the queue.

export const program = new Command("leafwatch")
  .description("Measures how PostgreSQL indexes decay.")
  .version(VERSION)
  .addHelpText("after", example("leafwatch demo"))
  .configureOutput({
    outputError: (text, write) => write(text.replace(/(:\/\/[^:\s]*:|password\s*=\s*)\S+/g, "$1***")),
  });

program
  .command("serve")
  .description("run the dashboard and its schedules")
  .addHelpText("after", example("LEAFWATCH_PORT=8080 leafwatch serve"))
  .action(async () => (await import("./serve.ts")).serve());

program
  .command("worker")
  .description("run schedules and scans without the dashboard; any number can share a store")
  .addHelpText(
    "after",
    example("LEAFWATCH_DATABASE_URL=postgres://store.example.com/leafwatch leafwatch worker"),
  )
  .action(async () => (await import("./worker.ts")).worker());

program
  .command("setup-script")
  .description("print the SQL that lets estimates use column statistics; run it in each watched database")
  .addHelpText("after", example("leafwatch setup-script | psql postgres://admin@db.example.com/shop"))
  .action(async () => print((await import("../sources/estimate/setup-script.ts")).setupScript(null)));

program
  .command("demo")
  .description("run the dashboard with a local PostgreSQL 18 whose indexes decay")
  .addHelpText("after", example("leafwatch demo"))
  .action(async () => (await import("./demo.ts")).demo());

withLookOptions(program.command("scan"))
  .description("measure one database's indexes once, and store nothing")
  .argument("[connection]", "a URI or keyword string; PG* variables and ~/.pgpass fill in the rest", "")
  .addOption(
    new Option("--format <format>", "how to print the result").choices(SCAN_FORMATS).default("table"),
  )
  .addHelpText("after", example("leafwatch scan postgres://monitor@db.example.com/shop --format json"))
  .action(async (connection: string, options: ScanOptions) => {
    process.exitCode = await (await import("../snapshots/command/scan.ts")).scan(connection, options);
  });

const UNKNOWN_EXIT_CODE = 3;

withLookOptions(program.command("check"))
  .description(
    "judge a database or the stored fleet; exit 0 if it is well, 1 to warn, 2 if critical, 3 if unknown",
  )
  .argument("[connection]", "a database to measure now; without it, the stored fleet's findings")
  .addOption(
    new Option("--format <format>", "how to print the result").choices(["text", "json"]).default("text"),
  )
  .addHelpText("after", example("leafwatch check postgres://monitor@db.example.com/shop"))
  .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : UNKNOWN_EXIT_CODE))
  .action(async (connection: string | undefined, options: CheckOptions) => {
    process.exitCode = await (await import("../snapshots/command/check.ts")).check(connection, options);
  });

program
  .command("snapshot")
  .description("take and store a snapshot now")
  .argument("[server]", "a registered server's name or id; without it, every server that is not paused")
  .option("--exact", "read every page, where a large index would be sampled")
  .option("--force", "measure also the indexes whose tables show no change")
  .addHelpText("after", example('leafwatch snapshot "Orders primary"'))
  .action(async (server: string | undefined, request: SnapshotRequest) => {
    process.exitCode = await (await import("../snapshots/command/snapshot.ts")).snapshot(server, request);
  });

withLabOptions(program.command("lab"))
  .description("measure what streaming reads and io_method are worth on this machine, in scratch clusters")
  .addHelpText(
    "after",
    example("leafwatch lab --workload pgstatindex --cache cold --dir /mnt/data --format markdown"),
  )
  .action(async (options: LabOptions) => {
    process.exitCode = await (await import("../lab/command/lab.ts")).lab(options);
  });

defineOperationCommands(program);
defineServersCommands(program.command("servers"));
defineAccountCommands(program);
defineExtensionCommands(program);
defineExportCommands(program);
defineStoreCommands(program);
defineDoctorCommands(program);
refuseConflictingRepeats(program);
