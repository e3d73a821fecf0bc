import { readQuery } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { operationQuery } from "@/server/model/operation.ts";

export const GET: Route = respond(200, ({ api, request }) =>
  api.listOperations(readQuery(request, operationQuery)),
);
