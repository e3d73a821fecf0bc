import { readId } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";

export const GET: Route = respond(200, ({ api, id }) => api.getPolicyPlan(readId(id)));
