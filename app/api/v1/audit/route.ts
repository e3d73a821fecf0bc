import { readQuery } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { auditQuery } from "@/server/model/audit.ts";

export const GET: Route = respond(200, ({ api, request }) => api.listAudit(readQuery(request, auditQuery)));
