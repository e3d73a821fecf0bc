import { type Collation, DEFAULT_COLLATION_OID, hasMismatch } from "../../catalog/model/collations.ts";
import { type Action, ROUTINE_SQL } from "../model.ts";

/** Null if the catalog is up to date, or the library has no version to record: PostgreSQL then refuses it. */
export function refreshVersion(collation: Collation, purpose: string): Action | null {
  const { oid, quotedName, actual } = collation;
  if (!hasMismatch(collation) || !actual?.version) return null;
  return {
    ...ROUTINE_SQL,
    effect: "other",
    needsDecision: true,
    purpose,
    statement:
      oid === DEFAULT_COLLATION_OID
        ? `ALTER DATABASE ${quotedName} REFRESH COLLATION VERSION;`
        : `ALTER COLLATION ${quotedName} REFRESH VERSION;`,
    lock: "None on any table. It needs the owner's rights.",
    undo: "There is no undo: the server forgets the old version, and stops warning.",
    undoStatement: null,
  };
}
