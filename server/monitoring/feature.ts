import type { Feature } from "../platform/feature.ts";
import { endpoint } from "../platform/http/endpoint.ts";
import { describeApi } from "../platform/http/openapi.ts";
import { ownMetrics, scrape } from "./metrics.ts";

export const monitoring = {
  title: "Installation",
  endpoints: {
    getMetrics: endpoint("GET /metrics", "viewer", "Metrics for Prometheus", scrape, {
      isAtRoot: true,
      files: ["text/plain"],
    }),
    describeApi: endpoint("GET /openapi.json", "viewer", "This document", async ({ features }) =>
      describeApi(features),
    ),
  },
  metrics: ownMetrics,
  retention: {
    tallies: { part: "current", stays: "It has one row for each counter." },
  },
} satisfies Feature;
