import { formatRows, INDEX_TYPE_LABELS } from "../format.ts";
import type { CellPlan, IndexType, InsertOrder } from "../model.ts";
import { settleRelation } from "../relation-files.ts";
import type { Dataset } from "./workload.ts";

// Every key is a function of the row's number `g`, so each machine builds the same index.

export const INTEGER_KEY: Record<InsertOrder, string> = {
  sequential: "g::bigint",
  // The low half keeps it unique.
  random: "(hashint4(g)::bigint << 32) | g",
};

const TIME_KEY: Record<InsertOrder, string> = {
  sequential: "timestamp '2020-01-01' + g * interval '1 second'",
  random: "timestamp '2020-01-01' + (hashint4extended(g, 1) >> 16) * interval '1 microsecond'",
};

const FLOAT_KEY: Record<InsertOrder, string> = {
  sequential: "g / 1000::float8",
  random: "hashint4extended(g, 2) / 1e18::float8",
};

const GROUP_KEY: Record<InsertOrder, string> = { sequential: "g / 100", random: "hashint4(g) >> 12" };

interface KeyShape {
  createSql: string;
  columns: Record<InsertOrder, string>[];
  /** With its line pointer. */
  entryBytes: number;
}

const SHAPES: Record<IndexType, KeyShape> = {
  "primary-key": {
    createSql: "CREATE TABLE keys (k bigint CONSTRAINT keys_k PRIMARY KEY)",
    columns: [INTEGER_KEY],
    entryBytes: 20,
  },
  timestamp: {
    createSql: "CREATE TABLE keys (k timestamp); CREATE INDEX keys_k ON keys (k)",
    columns: [TIME_KEY],
    entryBytes: 20,
  },
  float: {
    createSql: "CREATE TABLE keys (k float8); CREATE INDEX keys_k ON keys (k)",
    columns: [FLOAT_KEY],
    entryBytes: 20,
  },
  composite: {
    createSql: "CREATE TABLE keys (a int, b timestamp, c float8); CREATE INDEX keys_k ON keys (a, b, c)",
    columns: [GROUP_KEY, TIME_KEY, FLOAT_KEY],
    entryBytes: 36,
  },
};

/** The low end of each order's leaf density. */
const DENSITY: Record<InsertOrder, number> = { sequential: 0.88, random: 0.62 };
const BUILD_MS_PER_MILLION: Record<InsertOrder, number> = { sequential: 1200, random: 2500 };

/** The B-tree `keys_k`, grown by inserting. */
export function grownIndex(plan: CellPlan): Dataset {
  const { rows } = plan;
  const [indexType, order] = [plan.indexType ?? "primary-key", plan.order ?? "random"];
  const { createSql, columns, entryBytes } = SHAPES[indexType];
  const indexBytes = (rows * entryBytes) / DENSITY[order];
  return {
    name: `${INDEX_TYPE_LABELS[indexType]} index, ${formatRows(rows)} ${order}`,
    // The table and the WAL of freezing it, the index, and room to sort a fresh copy and keep it.
    diskBytes: 2 * rows * (entryBytes + 17) + indexBytes + 2.5 * rows * entryBytes,
    residentBytes: indexBytes + 1.15 * rows * entryBytes,
    buildMs: (rows / 1e6) * BUILD_MS_PER_MILLION[order],
    async build(server) {
      const keys = columns.map((column) => column[order]).join(", ");
      // In the select list the series is not first spilled to a file.
      await server.query(
        `${createSql}; INSERT INTO keys SELECT ${keys} FROM (SELECT generate_series(1, ${rows}) AS g) AS s`,
      );
      return [await settleRelation(server, "keys_k")];
    },
  };
}

export function hashIndex({ rows }: CellPlan): Dataset {
  return {
    name: `Hash index, ${formatRows(rows)} rows`,
    diskBytes: rows * 110,
    residentBytes: rows * 45,
    buildMs: (rows / 1e6) * 1800,
    async build(server) {
      await server.query(`CREATE TABLE keys AS SELECT ${INTEGER_KEY.random} AS k FROM (SELECT generate_series(1, ${rows}) AS g) AS s;
        CREATE INDEX keys_k ON keys USING hash (k)`);
      return [await settleRelation(server, "keys_k")];
    },
  };
}
