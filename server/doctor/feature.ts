import { once } from "node:events";
import type { Command } from "commander";
import type { Feature } from "../platform/feature.ts";
import { Problem } from "../platform/model/problem.ts";
import { readStoreSettings } from "../platform/settings.ts";
import { INTERRUPTED_EXIT_CODE, interruptSignal } from "../platform/terminal/interrupt.ts";
import { example, formatOption } from "../platform/terminal/options.ts";
import { note, print, showProgress } from "../platform/terminal/terminal.ts";
import { attempt, hasFailed, skipped } from "./checks.ts";
import { checkContents } from "./contents.ts";
import { checkDataFolder, checkDisk, checkNode, checkPrograms, checkSettings } from "./machine.ts";
import { formatReport, makeReport, type Report } from "./report.ts";
import { checkServers } from "./servers.ts";
import { StoreInspection } from "./store-inspection.ts";

function commands(program: Command): void {
  program
    .command("doctor")
    .description("check the installation and each server, without changing anything; exit 1 if a check fails")
    .argument("[server]", "a registered server's name or id; without it, every server")
    .option("--no-servers", "check only the installation, without connecting to watched servers")
    .option("--strict", "exit 1 on a warning too")
    .addOption(formatOption(["table", "json"]))
    .addHelpText("after", example("leafwatch doctor", 'leafwatch doctor "Orders primary" --format json'))
    .action(async (server: string | undefined, options: DoctorOptions) => {
      process.exitCode = await runDoctor(server, options);
    });
}

export const doctor = { commands } satisfies Feature;

export interface DoctorOptions {
  format: "table" | "json";
  servers: boolean;
  strict?: boolean;
}

/** A check that hangs still holds its socket, and must not keep the command from ending. */
const LINGER_MS = 2000;

async function examine(
  visit: StoreInspection,
  wanted: string | undefined,
  options: DoctorOptions,
): Promise<Report> {
  const { env } = process;
  const checks = [checkNode(), ...checkSettings(env)];
  const withoutServers = (why: string): Report =>
    makeReport({ checks: [...checks, skipped("servers", why)], servers: [] });
  let settings: ReturnType<typeof readStoreSettings>;
  try {
    settings = readStoreSettings(env);
  } catch {
    return withoutServers(
      "The data folder, the store and the servers are checked once the settings are valid.",
    );
  }

  showProgress("Checking this machine");
  const folder = await attempt("data-folder", () => checkDataFolder(settings));
  checks.push(...folder, ...(await attempt("disk", () => checkDisk(settings))));
  const programs = await attempt("postgresql", () => checkPrograms(settings));
  checks.push(...programs);

  showProgress("Checking the store");
  // Starting the private cluster would otherwise mend a folder or fetch a program.
  const mayStart = !hasFailed(folder) && programs.every(({ status }) => status === "ok");
  const { found, store } = await visit.open(settings, mayStart);
  checks.push(...found);
  if (!store)
    return withoutServers("The key, accounts, workers and servers cannot be checked without the store.");
  checks.push(...(await checkContents(store, settings, env)));
  if (!options.servers) return withoutServers("None was contacted, as asked.");
  const fleet = await checkServers(store, settings, wanted);
  return makeReport({ checks: [...checks, ...fleet.checks], servers: fleet.servers });
}

/** Gives the exit code. */
async function runDoctor(wanted: string | undefined, options: DoctorOptions): Promise<number> {
  if (wanted !== undefined && !options.servers)
    throw new Problem("invalid", "A server is named, and --no-servers is given.", { fix: "Leave one out." });
  const interrupt = interruptSignal();
  const visit = new StoreInspection();
  try {
    const report = await Promise.race([
      examine(visit, wanted, options),
      once(interrupt, "abort").then(() => null),
    ]);
    if (!report) {
      note("Interrupted.");
      return INTERRUPTED_EXIT_CODE;
    }
    print(options.format === "json" ? JSON.stringify(report, null, 2) : formatReport(report));
    return report.status === "failed" || (options.strict && report.status === "warning") ? 1 : 0;
  } finally {
    await visit.close();
    setTimeout(() => process.exit(), LINGER_MS).unref();
  }
}
