import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { markdownTable } from "../server/platform/format/markup.ts";
import { formatBytes, formatCount, formatDuration } from "../server/platform/format/quantities.ts";
import { startServer } from "../test/postgres.ts";
import type { Benchmark } from "./benchmark.ts";
import { INDEXES_PER_TABLE, makeSmallIndexes } from "./small-indexes.ts";

const INDEX_COUNT = 50_000;
const TARGET_BYTES = 400 * 2 ** 20;
const FORMATS = [["table", "--all"], ["json"], ["csv"]];

/** Linux's own record of the peak. `getrusage` would include that of this process, from before the exec. */
const REPORT_PEAK = `import { readFileSync, writeSync } from "node:fs";
  process.on("exit", () => writeSync(2, readFileSync("/proc/self/status", "utf8")));`;

async function scan(url: string, format: string[]): Promise<string[]> {
  const startedMs = performance.now();
  const preload = `--import=data:text/javascript,${encodeURIComponent(REPORT_PEAK)}`;
  const child = spawn(process.execPath, [preload, "bin/leafwatch.js", "scan", url, "--format", ...format]);
  let outputBytes = 0;
  child.stdout.on("data", (chunk: Buffer) => {
    outputBytes += chunk.length;
  });
  const [errors, [exitCode]] = await Promise.all([text(child.stderr), once(child, "close")]);
  const peakKb = /^VmHWM:\s*(\d+)/m.exec(errors)?.[1];
  if (exitCode !== 0 || !peakKb) throw new Error(`The scan failed. ${errors}`);
  return [
    `\`${format.join(" ")}\``,
    ...[1024 * Number(peakKb), TARGET_BYTES, outputBytes].map((bytes) => formatBytes(bytes)),
    formatDuration(performance.now() - startedMs),
  ];
}

export const scanMemory: Benchmark = async ({ onProgress }) => {
  const server = await startServer({ settings: { shared_buffers: "1GB", autovacuum: "off" } });
  const rows: string[][] = [];
  try {
    onProgress(`scan-memory: making ${formatCount(INDEX_COUNT)} indexes`);
    const { url } = await makeSmallIndexes(server, INDEX_COUNT);
    for (const format of FORMATS) rows.push(await scan(url, format));
  } finally {
    await server.stop();
  }
  return [
    "### The memory of `scan`",
    `${formatCount(INDEX_COUNT)} small indexes on ${formatCount(INDEX_COUNT / INDEXES_PER_TABLE)} tables, with the extension. The peak is that of the process's resident set.`,
    markdownTable(["Format", "Peak memory", "Target", "Output", "Time"], rows),
  ].join("\n\n");
};
