import type { Context } from "../../api/context.ts";
import { createApi } from "../../api/create-api.ts";
import type { Server } from "../../clusters/model/settings.ts";
import type { Api } from "../../model/api.ts";
import { LOCAL_ADMIN } from "../model/access.ts";
import type { PageQuery } from "../model/paging.ts";
import { readStoreSettings } from "../settings.ts";
import { withExistingStore } from "../store/home.ts";
import { openStore } from "./open-store.ts";
import { note, withProgress } from "./terminal.ts";

export const EVERYTHING: PageQuery = { limit: 2 ** 31 - 1, offset: 0 };

/** Joins the store, or starts it for as long as the work takes. */
export async function withApi<Result>(
  work: (api: Api, context: Context) => Promise<Result>,
): Promise<Result> {
  const context = await withProgress("Opening the store", openStore(readStoreSettings(process.env), note));
  // A command reports for itself, and JSON lines would break its progress up.
  if (!process.env.LEAFWATCH_LOG_LEVEL) context.log.level = "error";
  try {
    return await work(createApi(context, LOCAL_ADMIN), context);
  } finally {
    await context.close();
  }
}

/** For work that makes no sense in a new store: mistyped settings are then an error. */
export function withExistingApi<Result>(
  work: (api: Api, context: Context) => Promise<Result>,
): Promise<Result> {
  return withExistingStore(readStoreSettings(process.env), note, () => withApi(work));
}

export async function allServers(api: Api): Promise<Server[]> {
  return (await api.listServers(EVERYTHING)).items;
}
