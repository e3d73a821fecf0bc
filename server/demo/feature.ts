import { serverChanged, serverRemoved } from "../fleet/server-writes.ts";
import { dashboardStarted, type Feature, keeperOf } from "../platform/feature.ts";
import { endpoint } from "../platform/http/endpoint.ts";
import { DemoKeeper } from "./keeper.ts";

export const demo = {
  title: "Servers",
  endpoints: {
    getDemo: endpoint(
      "GET /demo",
      "viewer",
      "The demo's state",
      async (call) => keeperOf(call, DemoKeeper).status,
    ),
    startDemo: endpoint(
      "POST /demo",
      "admin",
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
    dashboardStarted.listen((services) => keeperOf(services, DemoKeeper).resume()),
    serverChanged.listen(
      async (services, { isDemo, paused }) => isDemo && keeperOf(services, DemoKeeper).setPaused(paused),
    ),
    serverRemoved.listen(async (services, { isDemo }) => isDemo && keeperOf(services, DemoKeeper).delete()),
  ],
} satisfies Feature;
