import { readBody, readId } from "@/app/api/v1/input.ts";
import { type Route, respond } from "@/app/api/v1/respond.ts";
import { operationRequestInput } from "@/server/model/operation.ts";

export const POST: Route = respond(202, async ({ api, request, id }) =>
  api.requestOperation(readId(id), await readBody(request, operationRequestInput)),
);
