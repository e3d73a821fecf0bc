import type { Action } from "../../../findings/model.ts";
import { present } from "../../../findings/rules/subject.ts";
import { formatBytes, formatShare } from "../../../platform/format/quantities.ts";
import { sortedBytesOf } from "../../checks/cost.ts";
import type { Candidate, Part } from "../choose.ts";
import type { DatabaseFacts, PlanIndex, PlanTable } from "../facts.ts";
import type { SpaceAction, SpaceStepKind } from "../model.ts";
import { type Bloat, isReal } from "./bloat.ts";

// What the candidates for indexes and for tables are both made with.

export const SET_ASIDE = "Its finding is snoozed or dismissed.";
export const CATALOG =
  "A lock on a system catalog can stall every session. Follow its finding in a maintenance window.";

export const NO_PART = { reclaimableBytes: 0, marginBytes: 0, copyBytes: 0, sortBytes: 0, walBytes: 0 };
export const PLAIN = { needs: [], obstacle: null, turn: 0 };

export interface Scope extends DatabaseFacts {
  /** By the OID of a table or of its TOAST table. */
  tableOf: Map<number | null, PlanTable>;
  indexesOn: Map<PlanTable | undefined, PlanIndex[]>;
  partitionsOf: Map<number | null, PlanIndex[]>;
  indexOf: Map<number | null, PlanIndex>;
}

export function isDamaged(table: PlanTable | undefined): boolean {
  return table?.findings.some(({ kind }) => kind === "damaged-table") === true;
}

export function keyOf({ name }: Scope, { oid }: { oid: number }): string {
  return `${oid} ${name}`;
}

export function toAction(
  { name: database }: Scope,
  subject: PlanIndex | PlanTable,
  { effect, purpose, statement, lock, undo, undoStatement, blocksWrites, operation }: Action,
  rest: Pick<SpaceAction, "summary" | "source" | "precondition" | "cautions">,
): SpaceAction {
  const { schema, name, id } = subject;
  const names =
    "structure" in subject
      ? { quotedName: subject.structure.quotedName, indexId: id, tableId: subject.tableId }
      : { quotedName: subject.quotedName, indexId: null, tableId: id };
  return {
    ...{ kind: effect as SpaceStepKind, database, schema, name, ...names, ...rest },
    ...{ purpose, statement, lock, undo, undoStatement, blocksWrites, canBeQueued: operation === "rebuild" },
  };
}

/** Without a prediction, the copy is taken to be as large as the original. */
export function copyOf(
  scope: Scope,
  subject: PlanIndex | PlanTable,
  sizeBytes: number,
  bloat: Bloat | null,
): Part {
  const isIndex = "structure" in subject;
  const table = isIndex ? scope.tableOf.get(subject.structure.tableOid) : subject;
  const copyBytes = sizeBytes - (bloat?.bytes ?? 0);
  return {
    relation: keyOf(scope, subject),
    ...{ reclaimableBytes: bloat?.bytes ?? 0, marginBytes: bloat?.marginBytes ?? 0, copyBytes },
    sortBytes: isIndex ? sortedBytesOf(copyBytes, subject.figures.entryCount) : 0,
    walBytes: table?.isUnlogged ? 0 : copyBytes,
  };
}

export function describeBloat(bloat: Bloat, noun: string): string {
  const [sizeBytes, bytes] = [bloat.sizeBytes, bloat.bytes + bloat.keptBytes];
  return `${formatBytes(bytes)} (${formatShare(bytes, sizeBytes)}) of this ${formatBytes(sizeBytes)} ${noun} is bloat.`;
}

/** The candidate if its bloat is real, and apart from it whatever an old snapshot keeps. */
export function withKept(
  candidate: Candidate,
  bloat: Bloat,
  realBytes: number,
  tinyBytes: number,
): Candidate[] {
  const parts = [
    { ...NO_PART, relation: `kept ${candidate.parts[0]?.relation}`, reclaimableBytes: bloat.keptBytes },
  ];
  const obstacle = `${bloat.keeper} Its dead tuples stay until that ends.`;
  return present(
    isReal(bloat, realBytes, tinyBytes) && candidate,
    isReal(bloat, bloat.keptBytes, tinyBytes) && { ...candidate, parts, obstacle },
  );
}
