import { readBody } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { pauseInput } from "@/server/model/maintenance.ts";

export const GET: Route = respond(200, ({ api }) => api.getMaintenancePause());

export const PUT: Route = respond(200, async ({ api, request }) =>
  api.setMaintenancePause((await readBody(request, pauseInput)).paused),
);
