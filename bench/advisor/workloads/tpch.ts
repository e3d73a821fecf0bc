import { createReadStream } from "node:fs";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import type pg from "pg";
import { from as copyFrom } from "pg-copy-streams";
import { findProgram, runProgram } from "../../../server/platform/local-postgres/program.ts";
import { createScratchFolder } from "../../../server/platform/local-postgres/scratch-folder.ts";
import type { Workload } from "../workload.ts";
import { TPCH_QUERIES } from "./tpch-queries.ts";

/** Without indexes, the time of queries 17 and 20 grows with the square of this. */
const SCALE_FACTOR = 0.01;

/** The columns are in the order of the generator's files. */
export const TABLES: Record<string, [key: string, columns: string]> = {
  region: ["r_regionkey", "r_regionkey int, r_name text, r_comment text"],
  nation: ["n_nationkey", "n_nationkey int, n_name text, n_regionkey int, n_comment text"],
  supplier: [
    "s_suppkey",
    "s_suppkey int, s_name text, s_address text, s_nationkey int, s_phone text, s_acctbal numeric, s_comment text",
  ],
  customer: [
    "c_custkey",
    `c_custkey int, c_name text, c_address text, c_nationkey int, c_phone text, c_acctbal numeric,
     c_mktsegment text, c_comment text`,
  ],
  part: [
    "p_partkey",
    `p_partkey int, p_name text, p_mfgr text, p_brand text, p_type text, p_size int, p_container text,
     p_retailprice numeric, p_comment text`,
  ],
  partsupp: [
    "ps_partkey, ps_suppkey",
    "ps_partkey int, ps_suppkey int, ps_availqty int, ps_supplycost numeric, ps_comment text",
  ],
  orders: [
    "o_orderkey",
    `o_orderkey int, o_custkey int, o_orderstatus text, o_totalprice numeric, o_orderdate date,
     o_orderpriority text, o_clerk text, o_shippriority int, o_comment text`,
  ],
  lineitem: [
    "l_orderkey, l_linenumber",
    `l_orderkey int, l_partkey int, l_suppkey int, l_linenumber int, l_quantity numeric, l_extendedprice numeric,
     l_discount numeric, l_tax numeric, l_returnflag text, l_linestatus text, l_shipdate date, l_commitdate date,
     l_receiptdate date, l_shipinstruct text, l_shipmode text, l_comment text`,
  ],
};

export const NO_GENERATOR =
  "The TPC-H workload needs tpchgen-cli on PATH. Install it with `pipx install tpchgen-cli==4.0.0`.";

export const findGenerator = (): string | null => findProgram("tpchgen-cli");

async function load(client: pg.Client): Promise<void> {
  const generator = findGenerator();
  if (!generator) throw new Error(NO_GENERATOR);
  const folder = await createScratchFolder();
  try {
    await runProgram(generator, ["csv", `--scale-factor=${SCALE_FACTOR}`, `--output-dir=${folder.path}`]);
    for (const [table, [key, columns]] of Object.entries(TABLES)) {
      await client.query(`CREATE TABLE ${table} (${columns})`);
      const copy = client.query(copyFrom(`COPY ${table} FROM STDIN (FORMAT csv, HEADER)`));
      await pipeline(createReadStream(join(folder.path, `${table}.csv`)), copy);
      await client.query(`ALTER TABLE ${table} ADD PRIMARY KEY (${key})`);
    }
  } finally {
    await folder.remove();
  }
}

/** Derived from TPC-H, with primary keys only. Its results cannot be compared with published TPC-H results. */
export const tpch: Workload = {
  title: "Derived from TPC-H",
  rounds: 7,
  load,
  statements: Object.fromEntries(
    TPCH_QUERIES.map((query, at) => [`q${at + 1}`, { calls: 1, make: (draw) => [query(draw)] }]),
  ),
  candidates: [
    "lineitem (l_partkey)",
    "lineitem (l_partkey, l_suppkey)",
    "lineitem (l_partkey, l_suppkey, l_shipdate)",
    "lineitem (l_partkey, l_quantity)",
    "lineitem (l_partkey) INCLUDE (l_quantity, l_extendedprice)",
    "lineitem (l_partkey, l_suppkey, l_shipdate) INCLUDE (l_quantity)",
    "lineitem (l_suppkey)",
    "lineitem (l_suppkey, l_partkey)",
    "lineitem (l_orderkey)",
    "lineitem (l_orderkey) INCLUDE (l_quantity)",
    "lineitem (l_orderkey, l_suppkey) INCLUDE (l_commitdate, l_receiptdate)",
    "lineitem (l_shipdate)",
    "lineitem (l_shipdate) INCLUDE (l_partkey, l_suppkey, l_quantity, l_extendedprice, l_discount)",
    "lineitem (l_shipmode, l_receiptdate)",
    "orders (o_custkey)",
    "orders (o_custkey, o_orderdate) INCLUDE (o_orderkey)",
    "orders (o_orderdate)",
    "orders (o_orderdate) INCLUDE (o_orderkey, o_custkey)",
    "orders (o_orderkey) INCLUDE (o_custkey, o_orderdate, o_orderstatus)",
    "partsupp (ps_suppkey)",
    "partsupp (ps_partkey) INCLUDE (ps_suppkey, ps_supplycost)",
    "customer (c_nationkey)",
    "customer (c_mktsegment)",
    "part (p_brand, p_container)",
    "part (p_type)",
    "part (p_size)",
    "supplier (s_nationkey)",
  ],
  droppable: [],
};
