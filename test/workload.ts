/** Stores statement 1 and suggestion 1, for the tests that walk every route on a server without pg_stat_statements. */
export async function seedWorkload(query) {
  const [{ id, schema, name, oid }] = await query(
    `SELECT id, schema_name AS schema, name, oid::int FROM leafwatch.tables
     WHERE oid IS NOT NULL AND dropped_at IS NULL AND schema_name = 'public' ORDER BY id LIMIT 1`,
  );
  const helped = { queryId: "-7", calls: 9, msPerCall: 5, blocksPerCall: 100, savedPercent: 90 };
  const suggestion = {
    ...{
      schema,
      table: name,
      tableOid: oid,
      quotedName: "public.seeded_idx",
      sizeBytes: 8192,
      sizeSource: "rows",
    },
    index: { table: { quotedName: `${schema}.${name}` }, accessMethod: "btree", keys: ["k"] },
    benefit: { basis: "estimate", savedMs: 40, savedBlocks: 800, workloadPercent: 90 },
    writeCost: { addedEntries: 0, endedHotUpdates: 0, addedMs: 0 },
    statements: [{ ...helped, predictedMsPerCall: 0.5, predictedBlocksPerCall: 10 }],
    ...{
      cautions: [],
      actions: [],
      window: { basis: "cumulative", since: null, until: new Date().toISOString() },
    },
  };
  await query(
    `WITH statement AS (
       INSERT INTO leafwatch.statements (database_id, query_id, text, roles, first_seen_at, last_seen_at)
       SELECT database_id, -7, 'SELECT k FROM t', '{app}', now(), now() FROM leafwatch.tables WHERE id = $1 RETURNING id
     ), day AS (INSERT INTO leafwatch.statement_days SELECT id, now(), 9, 45, 9, 900, 0, 0, false FROM statement),
     sample AS (INSERT INTO leafwatch.statement_samples SELECT id, now(), now() - interval '1 h', 9, 45, 9, 900, 0, 0, 1 FROM statement)
     INSERT INTO leafwatch.suggestions (table_id, digest, suggestion, saved_ms, first_suggested_at, suggested_at, closed_at)
     VALUES ($1, '', $2, 40, now(), now(), now())`,
    [id, JSON.stringify(suggestion)],
  );
}

/** These have no list of their own to find an id in. */
export const SEEDED = ["statements", "suggestions"];
