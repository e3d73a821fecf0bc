import pTimeout from "p-timeout";
import type { Feature, Services } from "../platform/feature.ts";
import { forViewer } from "../platform/http/endpoint.ts";
import { describeApi } from "../platform/http/openapi.ts";
import { counter, defineMetrics, gauge, type MetricDefinition } from "../platform/metrics.ts";
import { Problem } from "../platform/model/problem.ts";
import { VERSION } from "../platform/package.ts";
import { oneAtATime } from "./readiness.ts";
import { readAtOnce, readStoreBytes } from "./store.ts";

/** Inside Prometheus's default of 10 seconds. */
const LIMIT_MS = 8000;

const ownMetrics = defineMetrics(
  {
    leafwatch_store_size_bytes: gauge("The size of the store's tables, with their indexes."),
    leafwatch_build_info: gauge("Always 1. The labels give the versions that the answering process runs.", [
      "version",
      "node_version",
    ]),
    process_start_time_seconds: gauge("When the process that answered started."),
    process_cpu_seconds_total: counter("User and system CPU time of the process that answered."),
    process_resident_memory_bytes: gauge("Resident memory of the process that answered."),
  },
  async (add, db) => {
    const { user, system } = process.cpuUsage();
    add("leafwatch_store_size_bytes", {}, await readStoreBytes(db));
    add("leafwatch_build_info", { version: VERSION, node_version: process.versions.node }, 1);
    add("process_start_time_seconds", {}, Math.round(performance.timeOrigin) / 1000);
    add("process_cpu_seconds_total", {}, (user + system) / 1e6);
    add("process_resident_memory_bytes", {}, process.memoryUsage.rss());
  },
);

function tooSlow(): never {
  throw new Problem("unavailable", `The store did not give the metrics within ${LIMIT_MS / 1000} seconds.`, {
    fix: "Run `leafwatch doctor`.",
  });
}

interface Exposition {
  mediaType: string;
  text: string;
}

/** Each scrape has a registry of its own, so that nothing lingers of a server or an index that has gone. */
async function collect({ features, store }: Services): Promise<Exposition> {
  const { Counter, Gauge, Registry } = await import("prom-client");
  const registry = new Registry();
  await readAtOnce(store, LIMIT_MS, async (tx) => {
    for (const { definitions, collect } of features.flatMap(({ metrics }) => metrics ?? [])) {
      await collect((name, labels, value) => {
        // A metric is registered with its first value, since prom-client shows 0 for one that has none.
        if (value === null || value === undefined) return;
        const { type, help, labels: labelNames } = definitions[name] as MetricDefinition;
        const Metric = type === "counter" ? Counter : Gauge;
        const known = registry.getSingleMetric(name) as InstanceType<typeof Metric> | undefined;
        (known ?? new Metric({ name, help, labelNames, registers: [registry] })).inc(labels, Number(value));
      }, tx);
    }
  });
  return { mediaType: registry.contentType, text: await registry.metrics() };
}

/** All or nothing: a scrape that fails shows in Prometheus's `up`, and one with holes would pass for good news. */
const scrape = oneAtATime((services) =>
  pTimeout(collect(services), { milliseconds: LIMIT_MS, fallback: tooSlow }),
);

export const monitoring = {
  title: "Installation",
  endpoints: {
    getMetrics: forViewer("GET /metrics", "Metrics for Prometheus", scrape, {
      isAtRoot: true,
      files: ["text/plain"],
    }),
    describeApi: forViewer("GET /openapi.json", "This document", async ({ features }) =>
      describeApi(features),
    ),
  },
  metrics: ownMetrics,
  retention: {
    tallies: { part: "current", stays: "It has one row for each counter." },
  },
} satisfies Feature;
