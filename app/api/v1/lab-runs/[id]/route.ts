import { readId } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";

export const GET: Route = respond(200, ({ api, id }) => api.getLabRun(readId(id)));

export const DELETE: Route = respond(204, ({ api, id }) => api.removeLabRun(readId(id)));
