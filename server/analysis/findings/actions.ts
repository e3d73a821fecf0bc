import { DEFERRABLE_CAUTION } from "../../format/operations.ts";
import type { Action } from "../../model/finding.ts";
import type { OperationKind } from "../../model/operation.ts";
import { copiesDeferrableKeyAsImmediate, mayCorruptConcurrentBuilds } from "../../model/versions.ts";
import { present, type Subject, type Surroundings } from "./subject.ts";

// The statements that findings advise. Every name in them was quoted by the watched server.

const GENTLE_LOCK = "SHARE UPDATE EXCLUSIVE on the table. Reads and writes go on, while VACUUM and DDL wait.";
const NOTHING_TO_UNDO = { undo: "There is nothing to undo: no data changes.", undoStatement: null };

type Named = Pick<Subject, "structure">;

export function rebuild({ structure: { quotedName, isExclusion } }: Named): Action {
  if (isExclusion) {
    return {
      purpose:
        "Rebuild the index in a maintenance window. An exclusion constraint cannot be rebuilt concurrently.",
      statement: `REINDEX INDEX ${quotedName};`,
      lock: "SHARE on the table and ACCESS EXCLUSIVE on the index. Nearly all queries of the table wait.",
      ...NOTHING_TO_UNDO,
    };
  }
  return {
    purpose: "Rebuild the index. That needs room for a second copy.",
    statement: `REINDEX INDEX CONCURRENTLY ${quotedName};`,
    lock: GENTLE_LOCK,
    undo: "There is nothing to undo. If it is interrupted, drop the invalid index whose name ends in _ccnew or _ccold.",
    undoStatement: null,
    operation: "rebuild",
  };
}

export function rebuildCautions(
  { schema, outlook, structure }: Subject,
  { conditions }: Surroundings,
): string[] {
  return present(
    outlook?.willLast === false && outlook.summary,
    conditions &&
      mayCorruptConcurrentBuilds(conditions.versionNumber) &&
      "On PostgreSQL 14.0 to 14.3 a concurrent rebuild can corrupt the index. Update the server first.",
    structure.isDeferrable &&
      !structure.isExclusion &&
      copiesDeferrableKeyAsImmediate(conditions?.versionNumber ?? 0) &&
      DEFERRABLE_CAUTION,
    schema === "pg_toast" && "Only a superuser can name an index in pg_toast.",
  );
}

/** Plain VACUUM skips the indexes when few pages hold dead rows, and its truncation takes a strong lock. */
export function vacuum({ structure: { quotedTable } }: Named): Action {
  return {
    purpose: "Vacuum the table, with its indexes.",
    statement: `VACUUM (INDEX_CLEANUP ON, TRUNCATE false) ${quotedTable};`,
    lock: "SHARE UPDATE EXCLUSIVE on the table. Reads and writes go on, while DDL waits.",
    undo: "There is nothing to undo: it removes only rows that no transaction can see.",
    undoStatement: null,
    operation: "vacuum",
  };
}

/** The definition has no tablespace, and for a partitioned index it would leave out the partitions. */
function recreation({ definition, isPartitioned, isUnique, structure }: Subject): string | null {
  const { quotedTable, quotedTablespace } = structure;
  const start = isUnique ? "CREATE UNIQUE INDEX " : "CREATE INDEX ";
  if (!definition?.startsWith(start)) return null;
  const create = isPartitioned
    ? definition.replace(` ON ONLY ${quotedTable} `, () => ` ON ${quotedTable} `)
    : `${start}CONCURRENTLY ${definition.slice(start.length)}`;
  return quotedTablespace
    ? `SET default_tablespace = ${quotedTablespace};\n${create};\nRESET default_tablespace;`
    : `${create};`;
}

export function drop(subject: Subject): Action {
  const { quotedName, quotedTable, quotedConstraint } = subject.structure;
  const create = recreation(subject);
  const undo = create
    ? `Build it again${subject.isPartitioned ? ", which blocks writes meanwhile" : ""}.`
    : "Its definition could not be read. Save the output of pg_get_indexdef first, to build it again from.";
  const strongLock = `ACCESS EXCLUSIVE on the table${subject.isPartitioned ? " and its partitions" : ""}, for a moment. Set lock_timeout first, so that queries do not queue behind it.`;
  if (quotedConstraint) {
    // A constraint and its index always share their name.
    const attach = `ALTER TABLE ${quotedTable} ADD CONSTRAINT ${quotedConstraint} UNIQUE USING INDEX ${quotedConstraint};`;
    return {
      purpose: "Drop the constraint that owns the index. The other index enforces the same rule.",
      statement: `ALTER TABLE ${quotedTable} DROP CONSTRAINT ${quotedConstraint};`,
      lock: strongLock,
      undo,
      undoStatement: create && `${create}\n${attach}`,
    };
  }
  return {
    purpose: "Drop the index.",
    statement: `DROP INDEX ${subject.isPartitioned ? "" : "CONCURRENTLY "}${quotedName};`,
    lock: subject.isPartitioned ? strongLock : GENTLE_LOCK,
    undo,
    undoStatement: create,
  };
}

function literal(text: string): string {
  const quoted = `'${text.replaceAll("'", "''")}'`;
  return text.includes("\\") ? `E${quoted.replaceAll("\\", "\\\\")}` : quoted;
}

export function cleanPendingList({ structure: { quotedName } }: Named): Action {
  return {
    purpose: "Move the pending entries into the index.",
    statement: `SELECT pg_catalog.gin_clean_pending_list(${literal(quotedName)});`,
    lock: "ROW EXCLUSIVE on the index. Reads and writes go on.",
    ...NOTHING_TO_UNDO,
    operation: "clean-pending-list",
  };
}

export const ACTION_OF: Record<OperationKind, (index: Named) => Action> = {
  rebuild,
  vacuum,
  "clean-pending-list": cleanPendingList,
};
