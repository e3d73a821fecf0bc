/** Every row of every table and partition of a store, as text, and where each sequence stands. */
export async function everyRow(query) {
  const tables = await query(`SELECT relname AS name FROM pg_class
    WHERE relnamespace = to_regnamespace('leafwatch') AND relkind = 'r' ORDER BY 1`);
  const selects = tables.map(
    ({ name }) =>
      `SELECT '${name}' AS name, ARRAY(SELECT r::text FROM leafwatch.${name} r) AS rows UNION ALL`,
  );
  const found = await query(`SET timezone = 'UTC'; ${selects.join(" ")} SELECT 'sequences',
    ARRAY(SELECT sequencename || ' ' || last_value FROM pg_sequences WHERE schemaname = 'leafwatch' AND last_value > 0)`);
  return Object.fromEntries(found.map(({ name, rows }) => [name, rows.sort()]));
}
