import { readId, readOptionalBody } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { operationRequestInput } from "@/server/model/operation.ts";

export const POST: Route = respond(200, async ({ api, request, id }) =>
  api.previewOperation(readId(id), await readOptionalBody(request, operationRequestInput)),
);
