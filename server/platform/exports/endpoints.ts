import pLimit from "p-limit";
import { z } from "zod";
import type { Call, Endpoint } from "../feature.ts";
import { type ArgumentsOf, forViewer } from "../http/endpoint.ts";
import { type Page, pageQuery } from "../model/paging.ts";
import { withConsistentStore } from "../store/consistent-read.ts";
import { type Batches, everyPage, exportFile } from "./file.ts";
import { EXPORT_FORMATS, type ExportQuery, type StreamedDownload } from "./model.ts";
import type { Sheet } from "./sheet.ts";

/** Each holds one of the store's connections, which pages and snapshots need too. */
const inTurn = pLimit(3);

/** Reads the store as it is at one moment, and stops when the client has gone. */
export function readConsistently<Result>(
  call: Call,
  read: (frozen: Call) => Promise<Result>,
): Promise<Result> {
  const { store, signal } = call;
  return inTurn(() => withConsistentStore(store, (frozen) => read({ ...call, store: frozen }), signal));
}

type ExportRoute = `GET /${string}/export`;

export interface Export extends Endpoint<unknown[], StreamedDownload> {
  sheet: Sheet<unknown>;
}

/** `read` is called as a handler is, with the path's id if it has one, and then with the filters. */
export function exportEndpoint<Route extends ExportRoute, Item, Filters = object>(
  route: Route,
  summary: string,
  sheet: Sheet<Item>,
  read: (frozen: Call, ...given: ArgumentsOf<Route, NoInfer<Filters>>) => Promise<Batches<Item>>,
  filters: z.ZodType<Filters> = z.object({}) as z.ZodType<Filters>,
): Export {
  const format = z.enum(EXPORT_FORMATS, "Give csv or json.").default("json");
  const query = (filters as unknown as z.ZodObject).safeExtend({ format });
  const handle = (call: Call, ...given: unknown[]): Promise<StreamedDownload> =>
    readConsistently(call, async (frozen) => {
      const name = sheet.name.replace("{id}", String(given[0]));
      const batches = await read(frozen, ...(given as ArgumentsOf<Route, Filters>));
      return exportFile(name, (given.at(-1) as ExportQuery).format, sheet, batches);
    });
  const details = { query, files: ["text/csv", "application/json"], title: "Exports" };
  return {
    ...forViewer<ExportRoute, StreamedDownload, unknown>(route, summary, handle, details),
    sheet,
  };
}

/** A list's own schema without its paging, and with its checks across fields, so that the two cannot drift apart. */
export function filtersOf<List extends z.ZodObject>(
  list: List,
): z.ZodType<Omit<z.output<List>, "limit" | "offset" | "maxPoints">> {
  const { limit: _, offset: __, maxPoints: ___, ...filters } = list.shape;
  const checks = (list.def.checks ?? []) as z.core.$ZodCheck<object>[];
  return z.object(filters).check(...checks) as never;
}

/** Exports every page that a list's handler gives. */
export function listExport<Route extends ExportRoute, Item, List extends z.ZodObject = typeof pageQuery>(
  route: Route,
  summary: string,
  sheet: Sheet<Item>,
  list: (frozen: Call, ...given: ArgumentsOf<Route, z.output<List>>) => Promise<Page<Item>>,
  query?: List,
): Export {
  const read = async (frozen: Call, ...given: unknown[]): Promise<Batches<Item>> => {
    const { format: _, ...filters } = given.pop() as ExportQuery;
    return everyPage((page) =>
      list(frozen, ...([...given, { ...filters, ...page }] as unknown as ArgumentsOf<Route, z.output<List>>)),
    );
  };
  return exportEndpoint<ExportRoute, Item, unknown>(
    route,
    summary,
    sheet,
    read,
    filtersOf(query ?? pageQuery),
  );
}
