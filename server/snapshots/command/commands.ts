import { type Command, InvalidArgumentError } from "commander";
import type { Features } from "../../platform/feature.ts";
import { example, formatOption } from "../../platform/terminal/options.ts";
import type { SnapshotRequest } from "../../runs/model.ts";
import { MOST_JOBS } from "../jobs.ts";
import { type CheckOptions, check } from "./check.ts";
import { withMeasureOptions } from "./options.ts";
import { SCAN_FORMATS, type ScanOptions, scan } from "./scan.ts";
import { withRecallOptions } from "./scan-recall.ts";
import { snapshot } from "./snapshot.ts";

const UNKNOWN_EXIT_CODE = 3;

function jobCount(text: string): number {
  if (/^[1-9]\d*$/.test(text) && Number(text) <= MOST_JOBS) return Number(text);
  throw new InvalidArgumentError(`Give a whole number from 1 to ${MOST_JOBS}.`);
}

export function snapshotCommands(program: Command, features: Features): void {
  withRecallOptions(withMeasureOptions(program.command("scan")))
    .description("measure one database's indexes and tables once, and store nothing")
    .argument("[connection]", "a URI or keyword string; PG* variables and ~/.pgpass fill in the rest", "")
    .option(
      "--jobs <count>",
      `with --exact, read each large B-tree over this many connections at once, up to ${MOST_JOBS}`,
      jobCount,
    )
    .addOption(formatOption(SCAN_FORMATS))
    .option("--all", "do not shorten a long table or list of findings; JSON and CSV are never shortened")
    .addHelpText("after", example("leafwatch scan postgres://monitor@db.example.com/shop --format json"))
    .action(async (connection: string, options: ScanOptions) => {
      process.exitCode = await scan(connection, options);
    });

  withRecallOptions(withMeasureOptions(program.command("check")))
    .description(
      "report findings as a monitoring check; exit 0 for OK, 1 for warning, 2 for critical, 3 for unknown",
    )
    .argument(
      "[connection]",
      "a database to measure now; without it, the stored findings of all servers are reported",
    )
    .addOption(formatOption(["text", "json"]))
    .addHelpText("after", example("leafwatch check postgres://monitor@db.example.com/shop"))
    .exitOverride(({ exitCode }) => process.exit(exitCode === 0 ? 0 : UNKNOWN_EXIT_CODE))
    .action(async (connection: string | undefined, options: CheckOptions) => {
      process.exitCode = await check(features, connection, options);
    });

  program
    .command("snapshot")
    .description("take and store a snapshot now")
    .argument("[server]", "a registered server's name or id; without it, every server that is not paused")
    .option("--exact", "read every page, instead of sampling large indexes and tables")
    .option("--force", "also measure tables that show no change, and their indexes")
    .addHelpText("after", example('leafwatch snapshot "Orders primary"'))
    .action(async (server: string | undefined, request: SnapshotRequest) => {
      process.exitCode = await snapshot(features, server, request);
    });
}
