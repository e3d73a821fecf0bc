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
  "help-desk": {
    create: [
      "messages USING hash (mail_id)",
      "tickets (requester_id)",
      "notifications (agent_id) WHERE read_at IS NULL",
      "notifications (ticket_id)",
      "contacts (email)",
      "contacts (id) INCLUDE (name)",
      "messages (tenant_id, ticket_id, sent_at)",
      "tickets (tenant_id, status, updated_at)",
      "tickets (assignee_id, priority DESC, created_at) WHERE status IN ('open', 'pending')",
      "tickets (tenant_id) WHERE assignee_id IS NULL",
      "tickets (due_at) WHERE status <> 'closed'",
    ],
    drop: ["tickets_tenant_id_idx"],
  },
};

/** What postgres-mcp 0.3.0 advised. docs/methods/advisor.md says how it was run. */
export const PEER_SETS: Record<WorkloadName, string[]> = {
  web: [
    "orders (placed_at)",
    "order_items (order_id, product_id)",
    "products (price, category_id)",
    "visits (customer_id, visited_at)",
    "orders (customer_id)",
  ],
  writes: [
    "readings (value, device_id, taken_at)",
    "accounts (used_bytes)",
    "devices (account_id)",
    "readings (device_id, taken_at)",
    "devices (last_seen_at)",
  ],
  tpch: ["lineitem (l_partkey, l_quantity, l_suppkey)"],
  "help-desk": [
    "tickets (status, assignee_id)",
    "messages (mail_id, sent_at)",
    "tickets (due_at)",
    "messages (ticket_id, mail_id)",
    "notifications (agent_id, read_at)",
    "contacts (tenant_id, email)",
    "tickets (tenant_id, requester_id, assignee_id)",
    "messages (tenant_id, agent_id, sent_at)",
  ],
};
