import type { Feature } from "../platform/feature.ts";
import { forViewer } from "../platform/http/endpoint.ts";
import { pageQuery } from "../platform/model/paging.ts";
import { getTable, listPartitions } from "./store.ts";

export const tables = {
  title: "Indexes",
  endpoints: {
    getTable: forViewer(
      "GET /tables/{id}",
      "One table, with its indexes and their columns",
      ({ store }, id) => getTable(store.db, id),
    ),
    listTablePartitions: forViewer(
      "GET /tables/{id}/partitions",
      "A table's partitions, those with the most index bloat first",
      ({ store }, id, query) => listPartitions(store.db, id, query),
      { query: pageQuery },
    ),
  },
} satisfies Feature;
