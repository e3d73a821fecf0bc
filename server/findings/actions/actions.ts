import { TIMESCALEDB_CATALOG_CAUTION, UPSERT_CAUTION } from "../format.ts";
import { type Action, type IndexOperationKind, ROUTINE_SQL } from "../model.ts";
import { present, type Subject } from "../rules/subject.ts";
import { literal } from "./sql-text.ts";

// The statements that findings advise. Every name in them was quoted by the watched server.

export const GENTLE_LOCK =
  "SHARE UPDATE EXCLUSIVE on the table. Reads and writes continue; VACUUM and DDL wait.";
export const VACUUM_UNDO = {
  undo: "There is nothing to undo: VACUUM removes only tuples that no transaction can see.",
  undoStatement: null,
};
export const NOTHING_TO_UNDO = { undo: "There is nothing to undo: no data changes.", undoStatement: null };

type Named = Pick<Subject, "structure">;

export const CATALOG_BLOCKING =
  "Other sessions wait as soon as they need the catalog, and new ones may be unable to start.";

function whyNotConcurrently({ isExclusion, tableKind }: Named["structure"]): string | null {
  if (isExclusion) return "An exclusion constraint cannot be rebuilt concurrently.";
  if (tableKind === "catalog") return "A system catalog's index cannot be rebuilt concurrently.";
  return tableKind === "timescaledb-catalog" ? TIMESCALEDB_CATALOG_CAUTION : null;
}

export function rebuild({ structure }: Named, whyBlocking?: string): Action {
  const { quotedName, tableKind } = structure;
  const why = whyNotConcurrently(structure) ?? whyBlocking;
  if (why) {
    return {
      ...ROUTINE_SQL,
      effect: "rebuild",
      blocksWrites: true,
      purpose: `Rebuild the index in a maintenance window. ${why}`,
      statement: `REINDEX INDEX ${quotedName};`,
      lock: `SHARE on the table and ACCESS EXCLUSIVE on the index. ${tableKind === "catalog" ? CATALOG_BLOCKING : "This blocks writes and nearly all reads of the table."}`,
      ...NOTHING_TO_UNDO,
    };
  }
  return {
    ...ROUTINE_SQL,
    effect: "rebuild",
    purpose: "Rebuild the index. This needs disk space for a second copy.",
    statement: `REINDEX INDEX CONCURRENTLY ${quotedName};`,
    lock: GENTLE_LOCK,
    undo: "There is nothing to undo. If the rebuild is interrupted, drop the invalid index whose name ends in _ccnew or _ccold.",
    undoStatement: null,
    operation: "rebuild",
  };
}

export function rebuildCautions({ schema, outlook, isUnique, structure }: Subject): string[] {
  const relapse = outlook?.willLast === false && outlook.summary;
  if (structure.tableKind === "catalog")
    return present(
      relapse,
      "The statement needs a superuser. On a managed server, the database's owner can run REINDEX SYSTEM instead, which rebuilds the indexes of all catalogs but the shared ones.",
    );
  return present(
    relapse,
    schema === "pg_toast"
      ? "Only a superuser can run this statement, because the index is in pg_toast."
      : isUnique && UPSERT_CAUTION,
  );
}

/** Plain VACUUM skips the indexes when few pages hold dead rows, and its truncation takes a strong lock. */
export function vacuum({ structure: { quotedTable, tableKind } }: Named): Action {
  return {
    ...ROUTINE_SQL,
    effect: "vacuum",
    purpose: "Vacuum the table and its indexes.",
    statement: `VACUUM (INDEX_CLEANUP ON, TRUNCATE false) ${quotedTable};`,
    lock: "SHARE UPDATE EXCLUSIVE on the table. Reads and writes continue; DDL waits.",
    ...VACUUM_UNDO,
    ...(tableKind !== "catalog" && { operation: "vacuum" }),
  };
}

export function cleanPendingList({ structure: { quotedName } }: Named): Action {
  return {
    ...ROUTINE_SQL,
    effect: "other",
    purpose: "Move the pending entries into the main index.",
    statement: `SELECT pg_catalog.gin_clean_pending_list(${literal(quotedName)});`,
    lock: "ROW EXCLUSIVE on the index. Reads and writes continue.",
    ...NOTHING_TO_UNDO,
    operation: "clean-pending-list",
  };
}

export function summarize({ structure: { quotedName } }: Named): Action {
  return {
    ...ROUTINE_SQL,
    effect: "other",
    purpose: "Summarize the ranges that have no summary. This reads those parts of the table once.",
    statement: `SELECT pg_catalog.brin_summarize_new_values(${literal(quotedName)});`,
    lock: GENTLE_LOCK,
    ...NOTHING_TO_UNDO,
    operation: "summarize",
  };
}

export const ACTION_OF: Record<Exclude<IndexOperationKind, "trial-build">, (index: Named) => Action> = {
  rebuild,
  vacuum,
  "clean-pending-list": cleanPendingList,
  summarize,
};
