import { readQuery } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { deliveryQuery } from "@/server/model/alert-channel.ts";

export const GET: Route = respond(200, ({ api, request }) =>
  api.listDeliveries(readQuery(request, deliveryQuery)),
);
