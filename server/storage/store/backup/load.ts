import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { pipeline } from "node:stream/promises";
import pg from "pg";
import { from as copyFrom } from "pg-copy-streams";
import { Problem } from "../../../platform/model/problem.ts";
import { readStoreVersion, type SqlClient, STORE_SCHEMA } from "../../../platform/store/version.ts";
import type { ArchiveReader } from "./archive.ts";
import { copyTarget, foreignKeyStatements, listLeafTables, listTopTables, qualified } from "./catalog.ts";
import type { Manifest } from "./manifest.ts";

// The steps of a restore. All run in one transaction. A backup holds no SQL: its tables are made by our own
// migrations, as far as the release that wrote it had got, and the store is upgraded afterwards like any other.

/** A Leafwatch that was only started, and never used, has written to these. */
const HOUSEKEEPING = ["migrations", "workers", "switches", "sign_in_attempts", "verifications"];

/** Keeps everybody else out of the store's tables until the transaction ends. */
export async function requireEmpty(tx: SqlClient): Promise<void> {
  const tables = await listTopTables(tx);
  if (tables.length > 0) await tx.query(`LOCK ${tables.map(qualified).join(", ")}`);
  const used: string[] = [];
  for (const table of tables.filter((name) => !HOUSEKEEPING.includes(name))) {
    if ((await tx.query(`SELECT FROM ${qualified(table)} LIMIT 1`)).rowCount) used.push(table);
  }
  if (used.length === 0) return;
  const examples = used.toSorted((a, b) => a.length - b.length).slice(0, 3);
  throw new Problem(
    "conflict",
    `The store is not empty: it has rows in ${examples.join(", ")}${used.length > 3 ? " and more" : ""}.`,
    {
      fix: "Nothing was changed. Set LEAFWATCH_DATA_DIR to a new folder, or LEAFWATCH_DATABASE_URL to a new database.",
    },
  );
}

/** As node-pg-migrate makes it, which cannot be used here: it commits. */
const MIGRATIONS_TABLE = `CREATE TABLE IF NOT EXISTS migrations
  (id serial PRIMARY KEY, name varchar(255) NOT NULL, run_on timestamp NOT NULL)`;

/** Leaves the tables of the backup's release, with no rows and no partitions. */
export async function shapeSchema(
  tx: SqlClient,
  { migrations }: Manifest,
  migrationsDir: string,
): Promise<void> {
  let appliedCount = (await readStoreVersion(tx, migrationsDir)).migrations.length;
  if (appliedCount > migrations.length) {
    await tx.query(`DROP SCHEMA ${STORE_SCHEMA} CASCADE`);
    appliedCount = 0;
  }
  await tx.query(`CREATE SCHEMA IF NOT EXISTS ${STORE_SCHEMA}; ${MIGRATIONS_TABLE}`);
  for (const name of migrations.slice(appliedCount))
    await tx.query(await readFile(join(migrationsDir, `${name}.sql`), "utf8"));
  for (const { table } of await listLeafTables(tx)) {
    if (table.partition) await tx.query(`DROP TABLE ${qualified(table.name)}`);
  }
  await tx.query(`TRUNCATE ${(await listTopTables(tx)).map(qualified).join(", ")} RESTART IDENTITY`);
}

export async function loadRows(
  tx: pg.ClientBase,
  archive: ArchiveReader,
  manifest: Manifest,
  onTable: (table: string) => void,
): Promise<number> {
  // Checked once at the end, the keys need no order of tables, and cost far less than row by row.
  const foreignKeys = await foreignKeyStatements(tx);
  for (const { drop } of foreignKeys) await tx.query(drop);
  let rowCount = 0;
  for (const table of manifest.tables) {
    const name = qualified(table.name);
    if (table.partition) {
      const { parent, from, to } = table.partition;
      await tx.query(`CREATE TABLE ${name} PARTITION OF ${qualified(parent)}
        FOR VALUES FROM (${pg.escapeLiteral(from)}) TO (${pg.escapeLiteral(to)})`);
    }
    await tx.query(`ALTER TABLE ${name} DISABLE TRIGGER USER`);
    const copy = tx.query(copyFrom(`COPY ${copyTarget(table)} FROM STDIN`));
    onTable(table.name);
    await pipeline(archive.rows(), copy);
    rowCount += copy.rowCount;
    await tx.query(`ALTER TABLE ${name} ENABLE TRIGGER USER`);
  }
  await archive.end();
  for (const { name, lastValue } of manifest.sequences)
    await tx.query("SELECT setval($1, $2)", [qualified(name), lastValue]);
  onTable("foreign keys");
  for (const { add } of foreignKeys) await tx.query(add);
  return rowCount;
}

/** Autovacuum would take a while, and never analyses a partitioned table. */
export async function analyzeStore(sql: SqlClient): Promise<void> {
  await sql.query(`ANALYZE ${(await listTopTables(sql)).map(qualified).join(", ")}`);
}
