import { Argument, Command } from "commander";
import pg from "pg";
import { formatCount, formatDuration } from "../../server/platform/format/quantities.ts";
import { findBestSet } from "./best-set.ts";
import { withManagedServer } from "./databases.ts";
import { loadWorkload, roundsOf, runCalls } from "./workload.ts";
import { WORKLOAD_NAMES, WORKLOADS, type WorkloadName } from "./workloads/list.ts";

const workloadArgument = (): Argument => new Argument("<workload>").choices(WORKLOAD_NAMES);

async function load(name: WorkloadName, url: string, { run }: { run: boolean }): Promise<void> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    await loadWorkload(client, WORKLOADS[name]);
    if (!run) return;
    const calls = roundsOf(WORKLOADS[name]).flat();
    console.log(
      `Ran ${formatCount(calls.length)} calls in ${formatDuration(await runCalls(client, calls))}.`,
    );
  } finally {
    await client.end();
  }
}

export const loadCommand: Command = new Command("load-workload")
  .description("Loads one of the advisor's workloads into an empty database, and runs it once.")
  .addArgument(workloadArgument())
  .argument("<url>", "a superuser's, on a server that preloads pg_stat_statements")
  .option("--no-run", "only load it")
  .action(load);

export const bestSetCommand: Command = new Command("best-set")
  .description("Searches for a workload's best set of indexes by building them, and prints it as JSON.")
  .addArgument(workloadArgument())
  .action(async (name: WorkloadName) => {
    const set = await withManagedServer((server) => findBestSet(server, WORKLOADS[name], console.error));
    console.log(JSON.stringify(set, null, 2));
  });
