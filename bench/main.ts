import { statSync } from "node:fs";
import { Argument, Command, InvalidArgumentError } from "commander";
import { describeError } from "../server/platform/model/problem.ts";
import { accuracy } from "./accuracy.ts";
import { bestSetCommand, loadCommand } from "./advisor/commands.ts";
import { advisor, advisorPeer, advisorScale } from "./advisor/report.ts";
import type { Benchmark } from "./benchmark.ts";
import { btreeSpeed, cachedBtreeSpeed } from "./btree-speed.ts";
import { cycleCost } from "./cycle-cost.ts";
import { forecast } from "./forecast.ts";
import { integrity } from "./integrity.ts";
import { jobs } from "./jobs.ts";
import { rangePrefetching, selfCheck } from "./lab.ts";
import { load } from "./load.ts";
import { manyIndexes } from "./many-indexes.ts";
import { neighbour } from "./neighbour.ts";
import { prefetch } from "./prefetch.ts";
import { rowSample } from "./rows.ts";
import { scanMemory } from "./scan-memory.ts";
import { largeStore } from "./store/large-store.ts";
import { btreeStreaming, hashStreaming } from "./streaming.ts";

const BENCHMARKS: Record<string, Benchmark> = {
  pgstatindex: btreeStreaming,
  pgstathashindex: hashStreaming,
  btree: btreeSpeed,
  "btree-cached": cachedBtreeSpeed,
  jobs,
  rows: rowSample,
  integrity,
  advisor,
  "advisor-peer": advisorPeer,
  "advisor-scale": advisorScale,
  prefetch,
  range: rangePrefetching,
  "self-check": selfCheck,
  accuracy,
  indexes: manyIndexes,
  "scan-memory": scanMemory,
  pgbench: neighbour,
  cost: cycleCost,
  forecast,
  store: largeStore,
  load,
};

/** A whole number of turns through the orders of three contenders, and of four. */
const DEFAULT_ROUNDS = 24;

function parseRounds(text: string): number {
  if (!/^\d+$/.test(text) || Number(text) < 2)
    throw new InvalidArgumentError("Give a whole number from 2 up.");
  return Number(text);
}

function parseSize(text: string): number {
  if (Number(text) >= 0.1 && Number(text) <= 1000) return Number(text);
  throw new InvalidArgumentError("Give a number from 0.1 to 1000.");
}

function parseFolder(path: string): string {
  if (statSync(path, { throwIfNoEntry: false })?.isDirectory()) return path;
  throw new InvalidArgumentError("Give a folder that exists.");
}

async function run(
  names: string[],
  { dir, ...options }: { rounds: number; indexGb?: number; dir?: string; checkout?: string },
): Promise<void> {
  for (const [name, benchmark] of Object.entries(BENCHMARKS)) {
    if (names.length > 0 && !names.includes(name)) continue;
    console.log(`${await benchmark({ ...options, parentDir: dir, onProgress: console.error })}\n`);
  }
}

await new Command("npm run bench --")
  .description("Times the extension and the dashboard in scratch clusters, and prints Markdown.")
  .addArgument(
    new Argument("[benchmark...]", "which to run; all by default").choices(Object.keys(BENCHMARKS)),
  )
  .option("--rounds <count>", "runs of each contender in each cache state", parseRounds, DEFAULT_ROUNDS)
  .option("--index-gb <size>", "the size of the index in rows (default: 10) and integrity (1.3)", parseSize)
  .option("--dir <folder>", "a folder on the disk to measure (default: the temporary folder)", parseFolder)
  .option("--checkout <folder>", "another checkout to measure in load", parseFolder)
  .action(run)
  .addCommand(loadCommand)
  .addCommand(bestSetCommand)
  .parseAsync()
  .catch((error: unknown) => {
    console.error(describeError(error));
    process.exitCode = 1;
  });
