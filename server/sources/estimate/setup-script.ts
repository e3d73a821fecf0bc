// The function's name, argument and result are a public interface: copies live in users' databases.
// Anything new goes in a function of another name.

export const STATISTICS_SCHEMA = "leafwatch_stats";
export const STATISTICS_FUNCTION = "index_columns";
const SIGNATURE = `${STATISTICS_SCHEMA}.${STATISTICS_FUNCTION}(oid[])`;

export const RESULT_COLUMNS = {
  index_oid: "oid",
  column_number: "smallint",
  null_frac: "real",
  avg_width: "integer",
  n_distinct: "real",
  most_common_freqs: "real[]",
};

/**
 * Reads pg_stats, since only a true superuser may read the table under it. That view is a security barrier,
 * which a join would compute whole: each LIMIT makes it a look-up by name.
 */
export function columnSamplesQuery(oidArray: string): string {
  return `SELECT i.indexrelid, k.number::smallint, s.null_frac, s.avg_width, s.n_distinct, s.most_common_freqs
  FROM unnest(${oidArray}) AS wanted (oid),
  LATERAL (SELECT indexrelid, indrelid, indkey FROM pg_index WHERE indexrelid = wanted.oid LIMIT 1) i,
  unnest(i.indkey) WITH ORDINALITY AS k (attnum, number),
  LATERAL (
    -- An expression's statistics are kept under the index, and a column's under the table.
    SELECT n.nspname, c.relname, a.attname
    FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace JOIN pg_attribute a ON a.attrelid = c.oid
    WHERE c.oid = CASE k.attnum WHEN 0 THEN i.indexrelid ELSE i.indrelid END
      AND a.attnum = CASE k.attnum WHEN 0 THEN k.number ELSE k.attnum END
    LIMIT 1) named,
  LATERAL (
    SELECT null_frac, avg_width, n_distinct, most_common_freqs FROM pg_stats
    WHERE schemaname = named.nspname AND tablename = named.relname AND attname = named.attname AND NOT inherited
    LIMIT 1) s`;
}

/** All that a role lacks when the access is `needs-grant`. */
export function statisticsGrants(quotedRoles: string): string {
  return `GRANT USAGE ON SCHEMA ${STATISTICS_SCHEMA} TO ${quotedRoles};
GRANT EXECUTE ON FUNCTION ${SIGNATURE} TO ${quotedRoles};`;
}

/** The role stays outside the dollar quotes, which its name could otherwise close. */
export function setupScript(quotedRole: string | null): string {
  const result = Object.entries(RESULT_COLUMNS).map((column) => column.join(" "));
  return `-- Lets Leafwatch read the widths and counts of indexed columns, and none of their values.
-- Run it in each database, as the tables' owner or an administrator. It is safe to repeat.
-- To undo: DROP SCHEMA ${STATISTICS_SCHEMA} CASCADE;
BEGIN;
SET LOCAL search_path = pg_catalog, pg_temp;

DO $$
BEGIN
  IF to_regnamespace('${STATISTICS_SCHEMA}') IS NULL THEN
    CREATE SCHEMA ${STATISTICS_SCHEMA};
  ELSIF EXISTS (
    SELECT FROM pg_namespace n LEFT JOIN pg_proc p ON p.pronamespace = n.oid
    WHERE n.nspname = '${STATISTICS_SCHEMA}'
      AND (pg_get_userbyid(n.nspowner) <> current_user OR p.proowner <> n.nspowner)
  ) THEN
    RAISE 'Schema ${STATISTICS_SCHEMA}, or a function in it, belongs to another role.'
      USING HINT = 'Run this as that role, or drop the schema first.';
  END IF;
END $$;

CREATE OR REPLACE FUNCTION ${STATISTICS_SCHEMA}.${STATISTICS_FUNCTION}(index_oids oid[])
RETURNS TABLE (${result.slice(0, 2).join(", ")},
  ${result.slice(2).join(", ")})
LANGUAGE sql STABLE STRICT SECURITY DEFINER SET search_path = pg_catalog, pg_temp
AS $$
  ${columnSamplesQuery("index_oids")}
$$;

REVOKE ALL ON SCHEMA ${STATISTICS_SCHEMA} FROM PUBLIC;
REVOKE ALL ON FUNCTION ${SIGNATURE} FROM PUBLIC;
${statisticsGrants(quotedRole === null ? "pg_monitor" : `pg_monitor, ${quotedRole}`)}
COMMIT;
`;
}
