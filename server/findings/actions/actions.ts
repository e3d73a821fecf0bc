import { TIMESCALEDB_CATALOG_CAUTION, UPSERT_CAUTION } from "../format.ts";
import { type Action, type OperationKind, ROUTINE_SQL } from "../model.ts";
import { present, type Subject } from "../rules/subject.ts";
import { literal } from "./sql-text.ts";

// The statements that findings advise. Every name in them was quoted by the watched server.

export const GENTLE_LOCK =
  "SHARE UPDATE EXCLUSIVE on the table. Reads and writes continue; VACUUM and DDL wait.";
const NOTHING_TO_UNDO = { undo: "There is nothing to undo: no data changes.", undoStatement: null };

type Named = Pick<Subject, "structure">;

export function rebuild({ structure: { quotedName, isExclusion, tableKind } }: Named): Action {
  if (isExclusion || tableKind === "timescaledb-catalog") {
    const why = isExclusion
      ? "An exclusion constraint cannot be rebuilt concurrently."
      : TIMESCALEDB_CATALOG_CAUTION;
    return {
      ...ROUTINE_SQL,
      effect: "rebuild",
      blocksWrites: true,
      purpose: `Rebuild the index in a maintenance window. ${why}`,
      statement: `REINDEX INDEX ${quotedName};`,
      lock: "SHARE on the table and ACCESS EXCLUSIVE on the index. This blocks writes and nearly all reads of the table.",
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

export function rebuildCautions({ schema, outlook, isUnique }: Subject): string[] {
  return present(
    outlook?.willLast === false && outlook.summary,
    schema === "pg_toast"
      ? "Only a superuser can run this statement, because the index is in pg_toast."
      : isUnique && UPSERT_CAUTION,
  );
}

/** Plain VACUUM skips the indexes when few pages hold dead rows, and its truncation takes a strong lock. */
export function vacuum({ structure: { quotedTable } }: Named): Action {
  return {
    ...ROUTINE_SQL,
    effect: "vacuum",
    purpose: "Vacuum the table and its indexes.",
    statement: `VACUUM (INDEX_CLEANUP ON, TRUNCATE false) ${quotedTable};`,
    lock: "SHARE UPDATE EXCLUSIVE on the table. Reads and writes continue; DDL waits.",
    undo: "There is nothing to undo: VACUUM removes only tuples that no transaction can see.",
    undoStatement: null,
    operation: "vacuum",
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

export const ACTION_OF: Record<OperationKind, (index: Named) => Action> = {
  rebuild,
  vacuum,
  "clean-pending-list": cleanPendingList,
};
