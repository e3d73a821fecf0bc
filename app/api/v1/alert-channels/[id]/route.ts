import { readBody, readId } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { channelInput } from "@/server/model/alert-channel.ts";

export const GET: Route = respond(200, ({ api, id }) => api.getChannel(readId(id)));

export const PUT: Route = respond(200, async ({ api, request, id }) =>
  api.replaceChannel(readId(id), await readBody(request, channelInput)),
);

export const DELETE: Route = respond(204, ({ api, id }) => api.removeChannel(readId(id)));
