import type { Context } from "./context.ts";
import { createApi } from "./create-api.ts";
import { answer } from "./http/answer.ts";
import type { Backend } from "./published.ts";

export function createBackend(context: Context): Backend {
  return {
    apiFor: (actor) => createApi(context, actor),
    answer: (path, request, id) => answer(context, path, request, id),
  };
}
