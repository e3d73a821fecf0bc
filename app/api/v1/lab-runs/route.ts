import { readOptionalBody, readQuery } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { labRequestInput } from "@/server/model/lab-request.ts";
import { pageQuery } from "@/server/model/paging.ts";

export const GET: Route = respond(200, ({ api, request }) => api.listLabRuns(readQuery(request, pageQuery)));

export const POST: Route = respond(202, async ({ api, request }) =>
  api.startLabRun(await readOptionalBody(request, labRequestInput)),
);
