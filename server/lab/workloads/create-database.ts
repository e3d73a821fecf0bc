import { hasAsynchronousIo } from "../../platform/model/versions.ts";
import { runInCacheState } from "../cache-state.ts";
import { formatRows } from "../format.ts";
import type { CellPlan } from "../model.ts";
import { settleRelation } from "../relation-files.ts";
import type { Side } from "../sides.ts";
import { timeCommand } from "../timed-run.ts";
import { type Dataset, prepareMain, type Trial, type Workload } from "./workload.ts";

export const LAST_UNSTREAMED_COPY_MAJOR = 17;
const ROW_BYTES = 128;
/** `max_wal_size`, which a server may overshoot. */
const MOST_WAL_BYTES = 6 * 1024 ** 3;

/** 50M rows come near the published 6 GB. Each of two servers has the template, a copy and its WAL. */
function template({ rows }: CellPlan): Dataset {
  const bytes = rows * ROW_BYTES + 10e6;
  return {
    name: `Template database, ${formatRows(rows)} rows`,
    diskBytes: 2 * (2 * bytes + Math.min(3 * bytes, MOST_WAL_BYTES)),
    residentBytes: 0,
    // Under `minimal`, a large table is synced and never logged.
    settings: { wal_level: "replica", wal_recycle: "on" },
    buildMs: 2 * (1000 + (rows / 1e6) * 1200),
    async build(server) {
      await server.query("CREATE DATABASE original");
      const files = await server.inDatabase("original", async (session) => {
        await session.query(
          `CREATE TABLE payload AS SELECT generate_series(1, ${rows}) AS n, repeat('x', 90) AS filler`,
        );
        return settleRelation(session, "payload");
      });
      return [{ ...files, database: "original" }];
    },
  };
}

/** The template is read through a bulk-read ring, and nothing else here is. */
function templateBuffers(major: number): string {
  const pagesRead = hasAsynchronousIo(major) ? "read_bytes / 8192" : "reads";
  return `SELECT sum(hits)::float8 AS "pagesHit", sum(${pagesRead})::float8 AS "pagesRead"
    FROM pg_stat_io WHERE context = 'bulkread' AND backend_type = 'client backend'`;
}

async function copyOn(trial: Trial, major?: number): Promise<Side> {
  const { server, files } = await prepareMain(trial, major);
  return () =>
    runInCacheState(server, files, trial.plan.cache, async () => {
      const statement = "CREATE DATABASE duplicate TEMPLATE original STRATEGY wal_log";
      const run = await timeCommand(server, statement, templateBuffers(server.major));
      await server.query("DROP DATABASE duplicate");
      return run;
    });
}

export const createDatabase: Workload = {
  datasetOf: template,
  roundMs: ({ rows }) => 2 * (150 + (rows / 1e6) * 800),
  async measure(trial) {
    const result = await trial.time({
      baseline: await copyOn(trial, LAST_UNSTREAMED_COPY_MAJOR),
      candidate: await copyOn(trial),
    });
    return { ...result, sizeBytes: (await prepareMain(trial)).files.sizeBytes };
  },
};
