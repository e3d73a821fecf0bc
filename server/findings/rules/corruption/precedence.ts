import type { CatalogTable } from "../../../catalog/model/listing.ts";
import type { Action, Diagnosis } from "../../model.ts";
import { type CheckResults, isCorrupt, isRaised, type Raised, type Subject } from "../subject.ts";

// Other advice yields to corruption. A rebuild, a drop or a rewrite destroys the evidence, and VACUUM can spread the damage.

const TABLE_EFFECTS: Action["effect"][] = ["vacuum", "rewrite"];
const BY_COLLATION = ["wrong-row", "missing-entry", "out-of-order", "duplicate-key"];

export function describeCorruptIndex(quotedName: string): string {
  return `The index ${quotedName} is corrupt, and this would alter or destroy the evidence. Follow its finding first.`;
}

export const TABLE_IS_DAMAGED =
  "A page of the table is damaged, so this may fail or discard rows. Follow that finding first.";
export const MAY_BE_CORRUPT =
  "A collation has changed under the index. A rebuild would hide whether that has corrupted it, and fails on duplicate keys. Follow that finding first.";
export const MAY_HIDE_DUPLICATES =
  "A collation has changed under a unique index of the table, and a rewrite can keep its duplicate keys without an error. Follow that finding first.";

/** Whether a collation has changed under the index's own file. Where only a standby differs, a rebuild changes nothing. */
export function isInDoubt({ kind, causeKind }: Pick<Diagnosis, "kind" | "causeKind">): boolean {
  return kind === "collation-changed" && !causeKind.startsWith("standby-");
}

/** Leaves those actions to the user, which keeps them out of scripts and plans. */
export function holdBack(finding: Raised, why: string, touches: (action: Action) => boolean): void {
  if (!finding.actions.some(touches)) return;
  finding.actions = finding.actions.map((one) => (touches(one) ? { ...one, needsDecision: true } : one));
  finding.cautions = [why, ...finding.cautions];
}

export function touchesTable({ effect }: Action): boolean {
  return TABLE_EFFECTS.includes(effect);
}

function isRebuild({ effect }: Action): boolean {
  return effect === "rebuild";
}

function yieldOwn({ structure }: Subject, results: CheckResults): void {
  const { corrupt, ...others } = results;
  for (const finding of Object.values(others).filter(isRaised)) {
    const { actions } = finding;
    if (actions.some(({ effect }) => effect === "drop")) {
      holdBack(finding, describeCorruptIndex(structure.quotedName), () => true);
      continue;
    }
    if (isInDoubt(finding) && isRaised(corrupt) && corrupt.causeKind !== "standby-only") {
      corrupt.actions.push(
        ...actions.filter(({ statement }) => /^ALTER (COLLATION|DATABASE) /.test(statement)),
      );
      if (BY_COLLATION.includes(corrupt.causeKind))
        corrupt.cause = `A collation that the index depends on has changed, which is the likely cause. ${corrupt.cause}`;
    }
    finding.actions = [];
    finding.cautions = ["No statement is given, because the index is corrupt. Follow that finding first."];
  }
}

/** A script must not reach such a rebuild through another finding, before the duplicates have been looked for. */
function waitForDuplicates({ "collation-changed": changed, ...others }: CheckResults): void {
  if (!isRaised(changed) || !isInDoubt(changed)) return;
  for (const finding of Object.values(others).filter(isRaised))
    if (finding.kind !== "corrupt") holdBack(finding, MAY_BE_CORRUPT, isRebuild);
}

/** `all` are the results of a whole database. */
export function yieldToCorruption(all: Map<Subject, CheckResults>): void {
  for (const [{ isUnique }, results] of all)
    if (isUnique && results["collation-changed"]) waitForDuplicates(results);
  const corrupt = [...all.keys()].filter(isCorrupt);
  if (corrupt.length === 0) return;
  // A TOAST index has the name of the table that owns it, whose VACUUM covers it.
  const byTable = new Map(corrupt.map(({ structure }) => [structure.quotedTable, structure.quotedName]));
  const byParent = new Map(corrupt.map(({ parentOid, structure }) => [parentOid, structure.quotedName]));
  for (const [subject, results] of all) {
    if (isCorrupt(subject)) {
      yieldOwn(subject, results);
      continue;
    }
    const [neighbour, partition] = [byTable.get(subject.structure.quotedTable), byParent.get(subject.oid)];
    for (const finding of Object.values(results).filter(isRaised)) {
      if (neighbour) holdBack(finding, describeCorruptIndex(neighbour), touchesTable);
      if (partition) holdBack(finding, describeCorruptIndex(partition), ({ partitions }) => !partitions);
    }
  }
}

/**
 * For what touches a whole table. A concurrent rebuild that fails on a damaged page leaves an invalid index. VACUUM FULL
 * and CLUSTER build a unique index without checking it, so they would close a collation's finding over its duplicates.
 */
export function yieldOnTables(
  damaged: CatalogTable[],
  ofIndexes: Map<Subject, CheckResults>,
  ofTables: Map<CatalogTable, CheckResults>,
): void {
  function holdOn(oids: (number | null)[], why: string, touches: (action: Action) => boolean): void {
    if (oids.length === 0) return;
    const held = new Set(oids);
    for (const { oid, parentOid } of ofTables.keys()) if (parentOid && held.has(oid)) held.add(parentOid);
    const affected = [
      ...[...ofIndexes].filter(([{ structure }]) => held.has(structure.tableOid)),
      ...[...ofTables].filter(([{ oid }]) => held.has(oid)),
    ];
    for (const [, results] of affected)
      for (const finding of Object.values(results).filter(isRaised)) holdBack(finding, why, touches);
  }
  const mayHaveDuplicates = [...ofIndexes].flatMap(
    ([{ isUnique, structure }, { "collation-changed": changed }]) =>
      isUnique && isRaised(changed) && isInDoubt(changed) ? structure.tableOid : [],
  );
  holdOn(mayHaveDuplicates, MAY_HIDE_DUPLICATES, ({ effect }) => effect === "rewrite");
  const damagedOids = damaged.flatMap(({ oid, toastOid }) => [oid, toastOid]);
  holdOn(damagedOids, TABLE_IS_DAMAGED, (action) => isRebuild(action) || touchesTable(action));
}
