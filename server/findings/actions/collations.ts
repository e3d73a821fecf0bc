import { type Collation, DEFAULT_COLLATION_OID, hasMismatch } from "../../catalog/model/collations.ts";
import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { type Action, ROUTINE_SQL } from "../model.ts";
import type { Subject } from "../rules/subject.ts";
import { NOTHING_TO_UNDO } from "./actions.ts";
import { shellWord } from "./tables.ts";

/** Null unless a full check can vouch for the index's order. `where` is the node, in words. */
export function checkInFull(index: Subject, where: string): Action | null {
  const { quotedName } = index.structure;
  if (!accessMethodOf(index).hasLeaves || /U&"|[\p{C}\p{Zl}\p{Zp}]/u.test(quotedName)) return null;
  return {
    ...ROUTINE_SQL,
    effect: "other",
    language: "shell",
    purpose: `Check the index in full on ${where}. If it passes, it needs no rebuild. The same check, started on the index's page, closes this finding.`,
    statement: `leafwatch verify "$CONNECTION" --full --index ${shellWord(quotedName)}`,
    lock: "ACCESS SHARE on the table and the index. Reads and writes continue.",
    ...NOTHING_TO_UNDO,
  };
}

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
