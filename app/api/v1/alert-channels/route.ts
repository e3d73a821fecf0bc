import { readBody, readQuery } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { channelInput } from "@/server/model/alert-channel.ts";
import { pageQuery } from "@/server/model/paging.ts";

export const GET: Route = respond(200, ({ api, request }) => api.listChannels(readQuery(request, pageQuery)));

export const POST: Route = respond(201, async ({ api, request }) =>
  api.addChannel(await readBody(request, channelInput)),
);
