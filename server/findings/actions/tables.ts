import type { CatalogTable, RewriteExtension } from "../../catalog/model/listing.ts";
import { formatBytes } from "../../platform/format/quantities.ts";
import { vacuumsChildTables } from "../../platform/model/versions.ts";
import { type Action, ROUTINE_SQL } from "../model.ts";
import { present, type TableContext } from "../rules/subject.ts";
import { CATALOG_BLOCKING, NOTHING_TO_UNDO, VACUUM_UNDO } from "./actions.ts";
import { literal, shellWord } from "./sql-text.ts";

// The ways to reclaim a table's space. Each takes one table, or several partitions that are done one at a time.

export interface BloatedTable {
  table: CatalogTable;
  bloatBytes: number;
  emptyTailBytes: number;
  /** The table and all its indexes after a rewrite. A plan gives 0, since it works that out after its drops. */
  copyBytes: number;
}

type Place = Pick<TableContext, "conditions" | "database" | "rewriteExtensions">;

function vacuumTarget({ quotedName, hasChildren }: CatalogTable, { conditions }: Place): string {
  const wouldRecurse = hasChildren && conditions && vacuumsChildTables(conditions.versionNumber);
  return `${wouldRecurse ? "ONLY " : ""}${quotedName}`;
}

function named(tables: BloatedTable[]): string {
  return tables.length === 1 ? "the table" : "each partition";
}

/** Plain VACUUM skips the indexes when few pages hold dead tuples, and cannot then cut those pages off. */
export function vacuumTables(tables: BloatedTable[], place: Place): Action {
  const tailBytes = tables.reduce((sum, { emptyTailBytes }) => sum + emptyTailBytes, 0);
  const overrides = tables.some(({ table, emptyTailBytes }) => emptyTailBytes > 0 && !table.vacuumTruncates);
  const statements = tables.map(
    ({ table, emptyTailBytes }) =>
      `VACUUM (INDEX_CLEANUP ON, TRUNCATE ${emptyTailBytes > 0}) ${vacuumTarget(table, place)};`,
  );
  const lock = `SHARE UPDATE EXCLUSIVE on ${named(tables)}. Reads and writes continue; DDL waits.`;
  return {
    ...ROUTINE_SQL,
    effect: "vacuum",
    needsDecision: overrides,
    purpose:
      tailBytes > 0
        ? `Vacuum ${named(tables)}, which cuts off ${formatBytes(tailBytes)} of empty pages at the end and needs no extra disk space.${overrides ? " This overrides vacuum_truncate, which is off." : ""}`
        : `Vacuum ${named(tables)}, so that new rows can reuse the space of the dead tuples. This needs no extra disk space, and frees none.`,
    statement: statements.join("\n"),
    lock:
      tailBytes > 0
        ? `${lock} Cutting off the end takes ACCESS EXCLUSIVE briefly, which can cancel queries on a standby. VACUUM skips that step if the table is never idle.`
        : lock,
    ...VACUUM_UNDO,
    reclaimableBytes: tailBytes,
    extraDiskBytes: 0,
  };
}

/** A shell has no portable way to spell a control character, and pg_repack pastes a database's name into a connection string. */
function canNameInShell({ quotedName }: CatalogTable, database: string): boolean {
  return !/U&"|[\p{C}\p{Zl}\p{Zp}]/u.test(quotedName + database) && !/[=: \\]|^'/.test(database);
}

interface Rewriter extends Pick<Action, "language" | "blocksWrites"> {
  name: string;
  /** What must be installed. */
  extension: RewriteExtension | null;
  accepts(table: CatalogTable, place: Place): boolean;
  statement(table: CatalogTable, place: Place): string;
  lock(table: CatalogTable): string;
  note: string;
}

/** Both extensions refuse the rest, or would go behind the back of an extension that manages the table. */
function isPlainTable({ kind, isMaterializedView, isUnlogged }: CatalogTable): boolean {
  return kind === "ordinary" && !isMaterializedView && !isUnlogged;
}

/** The most advisable first. pg_squeeze leads because a script can run it. */
const REWRITERS: Rewriter[] = [
  {
    name: "pg_squeeze",
    extension: "pg_squeeze",
    language: "sql",
    blocksWrites: false,
    accepts: (table) => isPlainTable(table) && table.hasIdentityIndex && !table.quotedName.includes('U&"'),
    statement: ({ schema, name }) =>
      `SELECT squeeze.squeeze_table(${literal(schema)}, ${literal(name)}, NULL, NULL, NULL);`,
    lock: () => "ACCESS EXCLUSIVE on the table, briefly at the end. Until then, reads and writes continue.",
    note: "It also needs the right to use a replication slot, and a free slot, which holds back WAL while it runs.",
  },
  {
    name: "pg_repack",
    extension: "pg_repack",
    language: "shell",
    blocksWrites: false,
    accepts: (table, { database }) =>
      isPlainTable(table) && table.hasRepackKey && canNameInShell(table, database),
    // Left to itself, it terminates the sessions that keep it from its lock.
    statement: ({ quotedName }, { database }) =>
      `pg_repack --no-kill-backend --dbname=${shellWord(database)} --table=${shellWord(quotedName)}`,
    lock: () =>
      "ACCESS EXCLUSIVE on the table, briefly at the start and at the end. In between, reads and writes continue; DDL waits.",
    note: "Writes made meanwhile take more. Run it in a shell, and add --host and --username, and --no-superuser-check on a managed server.",
  },
  {
    name: "VACUUM FULL",
    extension: null,
    language: "sql",
    blocksWrites: true,
    accepts: () => true,
    statement: (table, place) => `VACUUM FULL ${vacuumTarget(table, place)};`,
    lock: ({ isCatalog }) =>
      `ACCESS EXCLUSIVE on the table until it ends. ${isCatalog ? CATALOG_BLOCKING : "This blocks all reads and writes of the table."}`,
    note: "Use a maintenance window.",
  },
];

/** Alternatives, of which VACUUM FULL is always the last. */
export function rewriteTables(tables: BloatedTable[], place: Place): Action[] {
  const [first] = tables;
  if (!first) return [];
  const extraDiskBytes = tables.reduce((most, { copyBytes }) => Math.max(most, copyBytes), 0);
  const usable = REWRITERS.filter(
    ({ extension, accepts }) =>
      (!extension || place.rewriteExtensions.includes(extension)) &&
      tables.every(({ table }) => accepts(table, place)),
  );
  const room =
    extraDiskBytes > 0 ? ` The new copy needs about ${formatBytes(extraDiskBytes)} of extra disk space.` : "";
  return usable.map(({ name, language, blocksWrites, statement, lock, note }) => ({
    ...{ effect: "rewrite", language, blocksWrites, isAlternative: true },
    needsDecision: tables.some(({ table }) => table.kind !== "ordinary" && table.kind !== "chunk"),
    purpose: `Rewrite ${named(tables)} with ${name}, which also rebuilds its indexes.${room} ${note}`,
    statement: tables.map(({ table }) => statement(table, place)).join("\n"),
    lock: lock(first.table),
    ...NOTHING_TO_UNDO,
    reclaimableBytes: tables.reduce((sum, { bloatBytes }) => sum + bloatBytes, 0),
    extraDiskBytes,
  }));
}

/** What to know before choosing among the rewrites. */
export function rewriteCautions(tables: CatalogTable[], place: Place): string[] {
  const { conditions, rewriteExtensions, database } = place;
  const keyless = (extension: RewriteExtension, hasKey: (table: CatalogTable) => boolean): boolean =>
    rewriteExtensions.includes(extension) && tables.some((table) => isPlainTable(table) && !hasKey(table));
  return present(
    tables.some(({ isCatalog }) => isCatalog)
      ? "Only a superuser, or for a catalog that is not shared the database's owner, can vacuum a system catalog. For anyone else, VACUUM only prints a warning."
      : tables.some(({ kind }) => kind !== "ordinary" && kind !== "chunk") &&
          "An extension owns or manages the table. Check its manual before you rewrite the table.",
    keyless("pg_repack", ({ hasRepackKey }) => hasRepackKey) &&
      "pg_repack cannot rewrite a table that has neither a primary key nor a unique index on NOT NULL columns.",
    rewriteExtensions.includes("pg_repack") &&
      tables.some((table) => isPlainTable(table) && table.hasRepackKey && !canNameInShell(table, database)) &&
      "pg_repack can also rewrite it, without blocking. No command is given, because a name would need escapes.",
    keyless("pg_squeeze", ({ hasIdentityIndex }) => hasIdentityIndex) &&
      "pg_squeeze cannot rewrite a table whose replica identity is not an index.",
    !conditions &&
      tables.some(({ hasChildren }) => hasChildren) &&
      "Other tables inherit from this one. From PostgreSQL 18, VACUUM processes those too, unless you put ONLY before the name.",
  );
}
