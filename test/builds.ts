import { expect } from "vitest";
import { writeNewIndex } from "../server/findings/actions/new-index.ts";
import { saveAdvice } from "../server/workload/store/advice.ts";
import { PATIENTLY } from "./leafwatch.ts";
import { maintain } from "./operations.ts";

/** A database with maintenance enabled, whose suggestions the test chooses in the advisor's place. */
export async function buildSite(leafwatch, database, settings = {}) {
  const { api, context } = leafwatch;
  const site = await maintain(leafwatch, database.connection, settings, {
    readsStatements: true,
    advisorSchedule: null,
  });
  async function suggest(quotedTable, keys, statements = []) {
    const [table] = await database.query(
      `SELECT oid AS "tableOid", relnamespace::regnamespace AS schema, relname AS table FROM pg_class WHERE oid = $1::regclass`,
      [quotedTable],
    );
    const index = { table: { quotedName: quotedTable }, accessMethod: "btree", keys };
    const { quotedName, actions } = writeNewIndex(index, new Set());
    const suggestion = {
      ...{
        ...table,
        quotedName,
        index,
        actions,
        statements,
        sizeBytes: 500_000,
        sizeSource: "estimate",
        cautions: [],
      },
      benefit: { basis: "estimate", savedMs: 1000, savedBlocks: null, workloadPercent: 50 },
      writeCost: { addedEntries: 0, endedHotUpdates: 0, addedMs: 0 },
    };
    const [{ id }] = await leafwatch.sql(
      "SELECT d.id FROM databases d JOIN servers v USING (cluster_id) WHERE v.id = $1 AND d.is_watched",
      [site.serverId],
    );
    const workload = {
      window: { basis: "cumulative", since: null, until: new Date().toISOString() },
      statements: [],
    };
    const advice = { suggestions: [suggestion], unplanned: [], served: [] };
    await context.store.db.$transaction((tx) => saveAdvice(tx, id, workload, advice, new Date()));
    return (await api.getAdvice(site.serverId)).suggestions[0].id;
  }
  const startBuild = async (id) => (await api.requestBuild(id, { stopAt: null })).id;
  return {
    ...{ ...site, suggest, startBuild },
    build: async (id) => site.ended(await startBuild(id)),
    refusalOf: async (id) =>
      (await api.previewBuild(id, { stopAt: null })).checks.find(({ status }) => status === "failed")
        ?.summary,
    /** Until the snapshot that follows a build is over. */
    settled: () =>
      expect
        .poll(
          () =>
            leafwatch.sql("SELECT FROM runs WHERE server_id = $1 AND finished_at IS NULL", [site.serverId]),
          PATIENTLY,
        )
        .toEqual([]),
  };
}
