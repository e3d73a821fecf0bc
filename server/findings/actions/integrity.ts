import { type Action, ROUTINE_SQL } from "../model.ts";
import type { RuleContext, Subject } from "../rules/subject.ts";
import { whyUnsafe } from "../rules/withheld.ts";
import { NOTHING_TO_UNDO, rebuild } from "./actions.ts";
import { shellWord } from "./sql-text.ts";

// The steps for a corrupt index, apart from the search for duplicates.

const READ_LOCK = "ACCESS SHARE on the table. Reads and writes continue.";

/** No statement can do that, so it goes before whatever comes first. A dump holds no index. */
export function keepingEvidence([first, ...rest]: Action[]): Action[] {
  if (!first) return [];
  const then = first.purpose.replace(/^./, (letter) => letter.toLowerCase());
  const purpose = `First keep the evidence, in a storage snapshot or a base backup. Then ${then}`;
  return [{ ...first, purpose }, ...rest];
}

/**
 * A concurrent rebuild reads only the table, so it is sound on any fault of the index. Where this release cannot be
 * trusted with one, corruption cannot wait for an update. It destroys the evidence, so no script runs it.
 */
export function rebuildCorrupt(subject: Subject, context: RuleContext): Action {
  const usual = rebuild(subject);
  const isUnsafe = whyUnsafe([usual.statement], subject, context) !== null;
  const action = isUnsafe ? rebuild(subject, "This release cannot safely rebuild it concurrently.") : usual;
  return { ...action, needsDecision: true };
}

const CHECK_PURPOSES = {
  again: "Check the whole index again",
  repaired: "Once the table is repaired, check the whole index again",
  first: "Find out whether it needs a rebuild: check the whole index on the primary",
  differing: "Check the whole index on the standby",
  primary: "Check the whole index on the primary",
  standby: "Once the standby is repaired, check the whole index there again",
};

/** Null if a shell has no portable way to spell the name. */
export function checkInFull({ structure }: Subject, when: keyof typeof CHECK_PURPOSES): Action | null {
  if (/U&"|[\p{C}\p{Zl}\p{Zp}]/u.test(structure.quotedName)) return null;
  return {
    ...ROUTINE_SQL,
    effect: "other",
    language: "shell",
    purpose: `${CHECK_PURPOSES[when]}, on its Integrity tab or in a shell.`,
    statement: `leafwatch verify CONNECTION --full --index ${shellWord(structure.quotedName)}`,
    lock: READ_LOCK,
    ...NOTHING_TO_UNDO,
  };
}

const MOST_BLOCKS = 5;

/** Each is read by a TID range scan, which uses no index. */
export function readBlocks(quotedTable: string, blocks: number[]): Action {
  const read = (block: number): string =>
    `SELECT count(*) FROM ONLY ${quotedTable} WHERE ctid >= '(${block},0)' AND ctid < '(${block + 1},0)';`;
  return {
    ...ROUTINE_SQL,
    effect: "other",
    needsDecision: true,
    purpose: "Read the damaged blocks on the primary and on each standby, to find a sound copy.",
    statement: blocks.slice(0, MOST_BLOCKS).map(read).join("\n"),
    lock: READ_LOCK,
    ...NOTHING_TO_UNDO,
  };
}

export const TABLE_DAMAGE_CAUTIONS = [
  "Restore the table from a backup, or fail over to a standby whose copy is sound. Check the storage and the server's log.",
  "Do not run VACUUM FULL or set zero_damaged_pages before you have a copy. Either can discard the page's rows for good.",
];
