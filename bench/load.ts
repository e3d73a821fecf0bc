import { execFile } from "node:child_process";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { markdownTable } from "../server/platform/format/markup.ts";
import {
  formatBytes,
  formatCount,
  formatDuration,
  formatRatio,
} from "../server/platform/format/quantities.ts";
import { createScratchFolder } from "../server/platform/local-postgres/scratch-folder.ts";
import { isActive, type Run } from "../server/runs/model.ts";
import { startServer, type TestDatabase } from "../test/postgres.ts";
import type { Benchmark, BenchOptions } from "./benchmark.ts";
import { makeSmallIndexes } from "./small-indexes.ts";
import { type Dashboard, startDashboard } from "./store/dashboard.ts";

const INDEX_COUNT = 50_000;
const SERVER_COUNT = 300;
/** The first stores every index as new, and the second compares each with what is stored. */
const SNAPSHOT_COUNT = 2;
const IDLE_MS = 3000;
const AFTER_IMPORT_MS = 30_000;
const PROBE_PAUSE_MS = 20;
/** Kubernetes's default. */
const PROBE_TIMEOUT_MS = 1000;
const POLL_MS = 1000;
const TARGET = { ratio: 3, slowestMs: 100, peakBytes: 400 * 2 ** 20 };

interface Probe {
  ms: number;
  hasFailed: boolean;
}

async function probeDuring(url: string, work: Promise<unknown>): Promise<Probe[]> {
  const probes: Probe[] = [];
  const ended = work.then(() => true);
  do {
    const startedMs = performance.now();
    const isOk = await fetch(url)
      .then((response) => response.text().then(() => response.ok))
      .catch(() => false);
    const ms = performance.now() - startedMs;
    probes.push({ ms, hasFailed: !isOk || ms > PROBE_TIMEOUT_MS });
  } while (!(await Promise.race([ended, sleep(PROBE_PAUSE_MS, false)])));
  return probes;
}

function slowestMs(probes: Probe[]): number {
  return Math.max(...probes.map(({ ms }) => ms));
}

async function call<Answer>({ url }: Dashboard, path: string, body?: object): Promise<Answer> {
  const post = body && {
    method: "POST",
    headers: { "content-type": "application/json" },
    body: JSON.stringify(body),
  };
  const response = await fetch(`${url}/api/v1/${path}`, post);
  if (!response.ok) throw new Error(`${path} failed: ${await response.text()}`);
  return (await response.json()) as Answer;
}

async function snapshot(dashboard: Dashboard, serverId: number): Promise<void> {
  let run = await call<Run>(dashboard, `servers/${serverId}/snapshots`, { force: true });
  while (isActive(run)) run = await sleep(POLL_MS).then(() => call<Run>(dashboard, `runs/${run.id}`));
  if (run.measuredCount < INDEX_COUNT)
    throw new Error(
      `A snapshot ended as ${run.status}, with ${run.measuredCount} indexes. ${run.error ?? ""}`,
    );
}

/** The kernel's high-water mark, which covers every thread. */
async function peakResidentBytes({ pid }: Dashboard): Promise<number> {
  return 1024 * Number(/VmHWM:\s*(\d+)/.exec(await readFile(`/proc/${pid}/status`, "utf8"))?.[1]);
}

function verdict(isMet: boolean): string {
  return isMet ? "yes" : "no";
}

async function largeSnapshots(dashboard: Dashboard, { connection }: TestDatabase): Promise<string[][]> {
  const server = { name: "Large", connection, paused: true, databases: { include: [connection.database] } };
  const { id } = await call<{ id: number }>(dashboard, "servers", server);
  // A dashboard that is in use has loaded its pages.
  for (const path of ["/", `/servers/${id}`]) await dashboard.timePage(path);
  const beforeBytes = await peakResidentBytes(dashboard);
  const healthz = `${dashboard.url}/healthz`;
  const [idle, busy]: [Probe[], Probe[]] = [[], []];
  for (let count = 0; count < SNAPSHOT_COUNT; count += 1) {
    idle.push(...(await probeDuring(healthz, sleep(IDLE_MS))));
    busy.push(...(await probeDuring(healthz, snapshot(dashboard, id))));
  }
  const [idleMs, busyMs, peakBytes] = [slowestMs(idle), slowestMs(busy), await peakResidentBytes(dashboard)];
  return [
    [
      `The slowest \`/healthz\` during snapshots of ${formatCount(INDEX_COUNT)} indexes`,
      `${formatDuration(busyMs)} in ${formatCount(busy.length)} probes, ${formatRatio(busyMs / idleMs)} its slowest when idle`,
      `${TARGET.ratio}×, or under ${TARGET.slowestMs} ms`,
      verdict(busyMs <= TARGET.ratio * idleMs || busyMs < TARGET.slowestMs),
    ],
    [
      "Peak memory of `serve`",
      `${formatBytes(peakBytes)}, from ${formatBytes(beforeBytes)} before the first snapshot`,
      formatBytes(TARGET.peakBytes),
      verdict(peakBytes <= TARGET.peakBytes),
    ],
  ];
}

/** The first snapshots begin when the import commits. Probes that pass while none is taken would prove nothing. */
async function scanForAWhile({ url }: Dashboard): Promise<void> {
  await sleep(AFTER_IMPORT_MS);
  const metrics = await (await fetch(`${url}/metrics`)).text();
  if (!/^leafwatch_runs_total.kind="snapshot",status="succeeded". [1-9]/m.test(metrics))
    throw new Error("No imported server was scanned.");
}

async function largeImport(
  dashboard: Dashboard,
  { connection }: TestDatabase,
  folder: string,
): Promise<string[][]> {
  const { host, port, database, user, password } = connection;
  const lines = Array.from({ length: SERVER_COUNT }, (_, n) =>
    [`s${n}`, host, port, database, user, password].join(),
  );
  const file = join(folder, "fleet.csv");
  await writeFile(file, ["name,host,port,database,user,password", ...lines].join("\n"));
  const work = promisify(execFile)(process.execPath, [dashboard.command, "servers", "import", file], {
    env: dashboard.env,
  }).then(() => scanForAWhile(dashboard));
  return Promise.all(
    ["/readyz", "/healthz"].map(async (path) => {
      const probes = await probeDuring(dashboard.url + path, work);
      const failedCount = probes.filter(({ hasFailed }) => hasFailed).length;
      return [
        `Failed \`${path}\` probes while ${SERVER_COUNT} servers are imported, and for ${AFTER_IMPORT_MS / 1000} s after`,
        `${failedCount} of ${formatCount(probes.length)}, the slowest in ${formatDuration(slowestMs(probes))}`,
        "None",
        verdict(failedCount === 0),
      ];
    }),
  );
}

async function withDashboard(
  { parentDir, checkout }: BenchOptions,
  work: (dashboard: Dashboard, folder: string) => Promise<string[][]>,
): Promise<string[][]> {
  const folder = await createScratchFolder(parentDir);
  try {
    const dashboard = await startDashboard(join(folder.path, "data"), checkout);
    return await work(dashboard, folder.path).finally(dashboard.stop);
  } finally {
    await folder.remove();
  }
}

export const load: Benchmark = async (options) => {
  const server = await startServer({ settings: { shared_buffers: "1GB", max_connections: "200" } });
  try {
    options.onProgress(`load: importing ${SERVER_COUNT} servers`);
    await server.query("CREATE EXTENSION leafwatch; CREATE TABLE t (id int PRIMARY KEY)");
    const imported = await withDashboard(options, (dashboard, folder) =>
      largeImport(dashboard, server, folder),
    );
    options.onProgress(`load: ${formatCount(INDEX_COUNT)} indexes`);
    const database = await makeSmallIndexes(server, INDEX_COUNT);
    const snapshots = await withDashboard(options, (dashboard) => largeSnapshots(dashboard, database));
    return [
      "### Under load",
      markdownTable(["Work", "Result", "Target", "Met"], [...snapshots, ...imported]),
    ].join("\n\n");
  } finally {
    await server.stop();
  }
};
