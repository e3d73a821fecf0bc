import type { Action } from "../../model.ts";
import { type CheckResults, isCorrupt, isRaised, type Raised, type Subject } from "../subject.ts";

// Other advice yields to corruption. A rebuild, a drop or a rewrite destroys the evidence, and VACUUM can spread the damage.

const TABLE_EFFECTS: Action["effect"][] = ["vacuum", "rewrite"];

export function describeCorruptIndex(quotedName: string): string {
  return `The index ${quotedName} is corrupt, and this would alter or destroy the evidence. Follow its finding first.`;
}

/** Keeps the actions that touch a corrupt index out of scripts and plans. */
export function holdBack(finding: Raised, quotedName: string, touches: (action: Action) => boolean): void {
  if (!finding.actions.some(touches)) return;
  finding.actions = finding.actions.map((one) => (touches(one) ? { ...one, needsDecision: true } : one));
  finding.cautions = [describeCorruptIndex(quotedName), ...finding.cautions];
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
    const { kind, actions } = finding;
    if (actions.some(({ effect }) => effect === "drop")) {
      holdBack(finding, structure.quotedName, () => true);
      continue;
    }
    const endsInRefresh =
      kind === "collation-changed" && isRaised(corrupt) && corrupt.causeKind !== "standby-only";
    if (endsInRefresh)
      corrupt.actions.push(
        ...actions.flatMap((one) =>
          / REFRESH (COLLATION )?VERSION/.test(one.statement) ? { ...one, needsDecision: true } : [],
        ),
      );
    finding.actions = [];
    finding.cautions = ["No statement is given, because the index is corrupt. Follow that finding first."];
  }
}

/** A script must not reach such a rebuild through another finding, before the duplicates have been looked for. */
function waitForDuplicates({ "collation-changed": changed, ...others }: CheckResults): void {
  if (!isRaised(changed) || !changed.actions.some(isRebuild)) return;
  for (const finding of Object.values(others).filter(isRaised)) {
    if (finding.kind === "corrupt" || !finding.actions.some(isRebuild)) continue;
    finding.actions = finding.actions.map((one) => (isRebuild(one) ? { ...one, needsDecision: true } : one));
    finding.cautions = [
      "A collation has changed, so the rebuild may fail on duplicate keys. Follow that finding first.",
      ...finding.cautions,
    ];
  }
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
      if (neighbour) holdBack(finding, neighbour, touchesTable);
      if (partition) holdBack(finding, partition, ({ partitions }) => !partitions);
    }
  }
}
