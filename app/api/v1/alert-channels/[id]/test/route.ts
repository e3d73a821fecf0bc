import { readId } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";

export const POST: Route = respond(200, ({ api, id }) => api.testChannel(readId(id)));
