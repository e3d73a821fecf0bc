import { readdirSync } from "node:fs";
import { createRequire } from "node:module";
import { dirname, join } from "node:path";
import type pg from "pg";
import { Problem } from "../model/problem.ts";
import { PACKAGE_ROOT, VERSION } from "../package.ts";

// Schemas of our own let the store share a database with anything else.
export const STORE_SCHEMA = "leafwatch";
export const QUEUE_SCHEMA = "leafwatch_queue";

export const MIGRATIONS_DIR: string = join(PACKAGE_ROOT, "server/platform/store/migrations");
const QUEUE_MIGRATIONS_DIR: string = join(
  dirname(createRequire(import.meta.url).resolve("graphile-worker/package.json")),
  "sql",
);

/** A pool, or one connection. */
export type SqlClient = Pick<pg.ClientBase, "query">;

/** What has been applied to a store's two schemas. */
export interface SchemaVersion {
  migrations: string[];
  /** graphile-worker's last migration, or 0. */
  queueRevision: number;
}

/** A store's schema, compared with this release's. An absent one has never been opened. */
export type SchemaState = "absent" | "older" | "current" | "newer";

function migrationNames(dir: string): string[] {
  return readdirSync(dir)
    .filter((name) => name.endsWith(".sql"))
    .map((name) => name.slice(0, -".sql".length))
    .sort();
}

export function schemaStateOf(
  { migrations, queueRevision }: SchemaVersion,
  dir = MIGRATIONS_DIR,
): SchemaState {
  const known = migrationNames(dir);
  const knownRevision = migrationNames(QUEUE_MIGRATIONS_DIR).length;
  if (queueRevision > knownRevision || migrations.some((name, at) => name !== known[at])) return "newer";
  if (migrations.length === 0) return "absent";
  return migrations.length === known.length && queueRevision === knownRevision ? "current" : "older";
}

/** Only reads. */
export async function readStoreVersion(
  sql: SqlClient,
  dir = MIGRATIONS_DIR,
): Promise<SchemaVersion & { state: SchemaState }> {
  async function applied(schema: string, column: string): Promise<string[]> {
    const { rows } = await sql.query("SELECT to_regclass($1) AS found", [`${schema}.migrations`]);
    if (rows[0].found === null) return [];
    const result = await sql.query(`SELECT ${column}::text AS step FROM ${schema}.migrations ORDER BY id`);
    return result.rows.map(({ step }) => step);
  }
  const version = {
    migrations: await applied(STORE_SCHEMA, "name"),
    queueRevision: Number((await applied(QUEUE_SCHEMA, "id")).at(-1) ?? 0),
  };
  return { ...version, state: schemaStateOf(version, dir) };
}

export function newerStore(): Problem {
  return new Problem(
    "conflict",
    `The store was written by a newer release of Leafwatch than this one, ${VERSION}, and was left untouched.`,
    { fix: "Upgrade Leafwatch, or restore a backup from before the upgrade into an empty store." },
  );
}

/** A watched server's names may be in any script. */
export async function requireUnicode(sql: SqlClient): Promise<void> {
  const [{ server_encoding: encoding }] = (await sql.query("SHOW server_encoding")).rows;
  if (encoding === "UTF8") return;
  throw new Problem(
    "invalid",
    `The store's database has the encoding ${encoding}, and Leafwatch needs UTF8.`,
    {
      fix: "Make one with `createdb --encoding UTF8 --template template0 NAME`, and name it in LEAFWATCH_DATABASE_URL.",
    },
  );
}
