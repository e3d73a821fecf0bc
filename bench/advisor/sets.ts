import type { IndexSet } from "./index-set.ts";
import type { WorkloadName } from "./workloads/list.ts";

/** From `npm run bench -- best-set WORKLOAD`, on PostgreSQL 18. */
export const BEST_SETS: Record<WorkloadName, IndexSet> = {
  web: {
    create: [
      "customers USING hash (lower(email))",
      "orders (customer_id)",
      "orders (placed_at)",
      "orders (store_id, placed_at)",
      "order_items (order_id)",
      "products (category_id, price) INCLUDE (id, name)",
      "products USING gin (tags)",
      "products USING gin (attributes jsonb_path_ops)",
      "products USING gin (search)",
      "visits (customer_id)",
    ],
    drop: ["orders_store_id_idx"],
  },
  writes: {
    create: ["devices (account_id)", "readings (device_id)", "jobs (run_at) WHERE state = 'ready'"],
    drop: [],
  },
  tpch: {
    create: [
      "lineitem (l_partkey, l_suppkey)",
      "orders (o_orderkey) INCLUDE (o_custkey, o_orderdate, o_orderstatus)",
    ],
    drop: [],
  },
};

/**
 * What the DTA method of postgres-mcp 0.3.0 advised on PostgreSQL 15.20 with HypoPG 1.3.1. It ran with pglast 7.25
 * in place of the 7.2 that it pins. From `pg_stat_statements` it advised nothing, so it was given one call of each
 * statement with its values. Null where it stopped with an error even then.
 */
export const PEER_SETS: Record<WorkloadName, string[] | null> = {
  web: [
    "orders (placed_at)",
    "products (price, category_id)",
    "orders (customer_id, id, placed_at)",
    "visits (customer_id)",
    "order_items (order_id, product_id)",
    "customers (phone, email)",
  ],
  writes: [
    "readings (device_id, value, taken_at)",
    "readings (value)",
    "devices (last_seen_at, account_id)",
    "devices (account_id)",
    "accounts (used_bytes)",
  ],
  // It also needed each column to be written with its table, and queries 13, 15 and 21 to be left out.
  tpch: ["lineitem (l_partkey, l_quantity, l_suppkey)"],
};
