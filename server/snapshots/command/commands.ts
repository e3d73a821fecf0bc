import { type Command, Option } from "commander";
import type { Features } from "../../platform/feature.ts";
import { example } from "../../platform/terminal/options.ts";
import type { SnapshotRequest } from "../../runs/model.ts";
import { type CheckOptions, check } from "./check.ts";
import { withLookOptions } from "./look-options.ts";
import { type ScanOptions, scan } from "./scan.ts";
import { SCAN_FORMATS } from "./scan-output.ts";
import { snapshot } from "./snapshot.ts";

const UNKNOWN_EXIT_CODE = 3;

export function snapshotCommands(program: Command, features: Features): void {
  withLookOptions(program.command("scan"))
    .description("measure one database's indexes once, and store nothing")
    .argument("[connection]", "a URI or keyword string; PG* variables and ~/.pgpass fill in the rest", "")
    .addOption(
      new Option("--format <format>", "how to print the result").choices(SCAN_FORMATS).default("table"),
    )
    .addHelpText("after", example("leafwatch scan postgres://monitor@db.example.com/shop --format json"))
    .action(async (connection: string, options: ScanOptions) => {
      process.exitCode = await scan(connection, options);
    });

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
      process.exitCode = await check(features, connection, options);
    });

  program
    .command("snapshot")
    .description("take and store a snapshot now")
    .argument("[server]", "a registered server's name or id; without it, every server that is not paused")
    .option("--exact", "read every page, where a large index would be sampled")
    .option("--force", "measure also the indexes whose tables show no change")
    .addHelpText("after", example('leafwatch snapshot "Orders primary"'))
    .action(async (server: string | undefined, request: SnapshotRequest) => {
      process.exitCode = await snapshot(features, server, request);
    });
}
