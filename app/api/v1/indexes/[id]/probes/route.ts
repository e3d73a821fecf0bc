import { readId, readQuery } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { historyQuery } from "@/server/model/history.ts";

export const GET: Route = respond(200, ({ api, request, id }) =>
  api.getProbes(readId(id), readQuery(request, historyQuery)),
);

export const POST: Route = respond(202, ({ api, id }) => api.requestProbe(readId(id)));
