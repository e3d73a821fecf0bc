import { readFileSync } from "node:fs";
import { join } from "node:path";
import { Command, Option } from "commander";
import { PACKAGE_ROOT } from "../cluster/package-root.ts";
import { describeError } from "../model/problem.ts";
import type { SnapshotRequest } from "../model/run.ts";
import type { CheckOptions } from "./check.ts";
import { example } from "./help.ts";
import { type LabOptions, withLabOptions } from "./lab-options.ts";
import { withLookOptions } from "./look-options.ts";
import { defineOperationCommands } from "./operation-options.ts";
import type { ScanOptions } from "./scan.ts";
import { SCAN_FORMATS } from "./scan-output.ts";
import { defineServersCommands } from "./servers.ts";
import { note, print } from "./terminal.ts";

// Each command is loaded when it runs: `scan` should not wait for Prisma and the queue.

const { version } = JSON.parse(readFileSync(join(PACKAGE_ROOT, "package.json"), "utf8")) as {
  version: string;
};

const program = new Command("leafwatch")
  .description("Measures how PostgreSQL indexes decay.")
  .version(version)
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
  .action(async () => print((await import("../target/setup-script.ts")).setupScript(null)));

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
    process.exitCode = await (await import("./scan.ts")).scan(connection, options);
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
    process.exitCode = await (await import("./check.ts")).check(connection, options);
  });

program
  .command("snapshot")
  .description("take and store a snapshot now")
  .argument("[server]", "a registered server's name or id; without it, every server that is not paused")
  .option("--exact", "read every page, where a large index would be sampled")
  .option("--force", "measure also the indexes whose tables show no change")
  .addHelpText("after", example('leafwatch snapshot "Orders primary"'))
  .action(async (server: string | undefined, request: SnapshotRequest) => {
    process.exitCode = await (await import("./snapshot.ts")).snapshot(server, request);
  });

withLabOptions(program.command("lab"))
  .description("measure what streaming reads and io_method are worth on this machine, in scratch clusters")
  .addHelpText(
    "after",
    example("leafwatch lab --workload pgstatindex --cache cold --dir /mnt/data --format markdown"),
  )
  .action(async (options: LabOptions) => {
    process.exitCode = await (await import("./lab.ts")).lab(options);
  });

defineOperationCommands(program);
defineServersCommands(program.command("servers"));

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

// A reader that has left, such as `head` or a closed terminal, must not cut a clean-up short.
for (const stream of [process.stdout, process.stderr]) {
  stream.on("error", (error: NodeJS.ErrnoException) => {
    if (error.code !== "EPIPE" && error.code !== "EIO") throw error;
  });
}

try {
  await program.parseAsync();
} catch (error) {
  note(`leafwatch: ${describeError(error)}`);
  process.exitCode = 1;
}
