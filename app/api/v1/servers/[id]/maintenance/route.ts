import { readBody, readId } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { maintenanceInput } from "@/server/model/maintenance.ts";

export const GET: Route = respond(200, ({ api, id }) => api.getMaintenance(readId(id)));

export const PUT: Route = respond(200, async ({ api, request, id }) =>
  api.setMaintenance(readId(id), await readBody(request, maintenanceInput)),
);
