import { readQuery } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { alertQuery } from "@/server/model/alert.ts";

export const GET: Route = respond(200, ({ api, request }) => api.listAlerts(readQuery(request, alertQuery)));
