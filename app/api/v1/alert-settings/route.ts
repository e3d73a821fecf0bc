import { readBody } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { alertSettingsInput } from "@/server/model/alert.ts";

export const GET: Route = respond(200, ({ api }) => api.getAlertSettings());

export const PUT: Route = respond(200, async ({ api, request }) =>
  api.setAlertSettings(await readBody(request, alertSettingsInput)),
);
