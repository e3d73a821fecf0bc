import type { Actor } from "../model/access.ts";
import type { StorageApi } from "../model/storage-api.ts";
import type { Context } from "./context.ts";

export function storageApi(_context: Context, _actor: Actor): StorageApi {
  return {};
}
