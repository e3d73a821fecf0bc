import { readId } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";

export const DELETE: Route = respond(204, ({ api, id }) => api.endSilence(readId(id)));
