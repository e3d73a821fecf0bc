import { readId, readQuery } from "@/app/api/v1/input.ts";
import { type Route, respondWithFile } from "@/app/api/v1/respond.ts";
import { labExportQuery } from "@/server/model/lab-request.ts";

export const GET: Route = respondWithFile(({ api, request, id }) =>
  api.exportLabRun(readId(id), readQuery(request, labExportQuery).format),
);
