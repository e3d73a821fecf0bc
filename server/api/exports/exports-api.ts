import type { Actor } from "../../model/access.ts";
import type { ExportsApi } from "../../model/exports-api.ts";
import type { Context } from "../context.ts";

export function exportsApi(_context: Context, _actor: Actor): ExportsApi {
  return {};
}
