import { serverChanged, serverRemoved } from "../fleet/server-writes.ts";
import { dashboardStarted, type Feature, keeperOf } from "../platform/feature.ts";
import { forAdmin, forViewer } from "../platform/http/endpoint.ts";
import { runStarting } from "../runs/worker.ts";
import { DemoKeeper } from "./keeper.ts";

export const demo = {
  title: "Servers",
  endpoints: {
    getDemo: forViewer("GET /demo", "The demo's state", async (call) => keeperOf(call, DemoKeeper).status),
    startDemo: forAdmin(
      "POST /demo",
      "Start the demo",
      async (call) => {
        const keeper = keeperOf(call, DemoKeeper);
        void keeper.start();
        return keeper.status;
      },
      { status: 202 },
    ),
  },
  keeper: DemoKeeper,
  listeners: [
    dashboardStarted.listen((_url, _interrupt, services) => keeperOf(services, DemoKeeper).resume()),
    runStarting.listen((serverId, services) => keeperOf(services, DemoKeeper).whenStarted(serverId)),
    serverChanged.listen(
      async ({ isDemo, paused }, services) => isDemo && keeperOf(services, DemoKeeper).setPaused(paused),
    ),
    serverRemoved.listen(async ({ isDemo }, services) => isDemo && keeperOf(services, DemoKeeper).delete()),
  ],
} satisfies Feature;
