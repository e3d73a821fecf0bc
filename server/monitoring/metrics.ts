import { addFleetSeries } from "../fleet/metrics.ts";
import { Problem } from "../platform/model/problem.ts";
import { VERSION } from "../platform/package.ts";
import type { Services } from "../platform/services.ts";
import { withinTime } from "../platform/time-limit.ts";
import type { Exposition } from "./exposition.ts";
import { oneAtATime } from "./one-at-a-time.ts";
import { readAtOnce, readStoreBytes } from "./store.ts";
import { addWorkSeries } from "./work-series.ts";

/** Inside Prometheus's default of 10 seconds. */
const LIMIT_MS = 8000;

function addProcessSeries(series: Exposition): void {
  const { user, system } = process.cpuUsage();
  series.add("leafwatch_build_info", { version: VERSION, node_version: process.versions.node }, 1);
  series.add("process_start_time_seconds", {}, Math.round(performance.timeOrigin) / 1000);
  series.add("process_cpu_seconds_total", {}, (user + system) / 1e6);
  series.add("process_resident_memory_bytes", {}, process.memoryUsage.rss());
}

function tooSlow(): never {
  throw new Problem("unavailable", `The store did not give the metrics within ${LIMIT_MS / 1000} seconds.`, {
    fix: "Run `leafwatch doctor`.",
  });
}

async function collect(store: Services["store"]): Promise<string> {
  const { Exposition } = await import("./exposition.ts");
  const series = new Exposition();
  await readAtOnce(store, LIMIT_MS, async (tx) => {
    await addFleetSeries(series, tx);
    await addWorkSeries(series, tx);
    series.add("leafwatch_store_size_bytes", {}, await readStoreBytes(tx));
  });
  addProcessSeries(series);
  return series.text();
}

// The limit is inside, so that a reading which hangs is not handed to every later scrape.
const scrape = oneAtATime((store) => withinTime(LIMIT_MS, collect(store), tooSlow));

/** All or nothing: a scrape that fails shows in Prometheus's `up`, and one with holes would pass for good news. */
export function renderMetrics({ store }: Pick<Services, "store">): Promise<string> {
  return scrape(store);
}
