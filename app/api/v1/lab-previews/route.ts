import { readOptionalBody } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { labRequestInput } from "@/server/model/lab-request.ts";

export const POST: Route = respond(200, async ({ api, request }) =>
  api.previewLabRun(await readOptionalBody(request, labRequestInput)),
);
