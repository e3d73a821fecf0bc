import { accessMethodOf, buildTraitsOf } from "../../catalog/model/access-methods.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import { indexFault } from "../checks/access-checks.ts";
import { failed, passed, warned } from "../checks/results.ts";
import type { SafetyCheck } from "../model/operation.ts";
import type { LoginFacts } from "../model/server-state.ts";
import type { TrialPlan } from "./trial.ts";

// Whether an index can have a trial build, beyond the checks of every operation.

interface Subject {
  index: CatalogIndex;
  /** Null if its table could not be read. */
  trial: TrialPlan | null;
}

function sampleFault({ index, trial }: Subject): SafetyCheck | null {
  const { quotedName, structure } = index;
  const refuse = (why: string, fix: string | null = null): SafetyCheck => failed("index", why, fix);
  if (!buildTraitsOf(index).hasTrial)
    return refuse(`A trial build does not predict the size of a ${accessMethodOf(index).label} index.`);
  if (structure.usesWholeRow)
    return refuse(`${quotedName} has an expression on the whole row, which fits no other table.`);
  if (!trial) return refuse(`${structure.quotedTable} is locked, or has just been dropped.`, "Try again.");
  if (!trial.table.isHeap)
    return refuse(`${structure.quotedTable} is not a heap, so its blocks cannot be sampled.`);
  return null;
}

export function trialIndexCheck(subjects: Subject[], login: LoginFacts): SafetyCheck {
  const fault = subjects
    .map((one) => indexFault("trial-build", one.index, login) ?? sampleFault(one))
    .find(Boolean);
  if (fault) return fault;
  const unknown = subjects.find(({ index }) => !accessMethodOf(index).build);
  if (!unknown) return passed("index", "The index can be built on a sample of its table.");
  return warned(
    "index",
    `Leafwatch does not know the access method ${unknown.index.accessMethod}.`,
    "If it keeps data outside the index's own file, a trial build neither measures nor removes that data.",
  );
}

function rightsFault({ index, trial }: Subject, { quotedRole }: LoginFacts): SafetyCheck | null {
  if (!trial) return null;
  const { quotedOwner: owner, quotedDatabase, ...table } = trial.table;
  const { quotedTable } = index.structure;
  const refuse = (why: string, fix: string | null): SafetyCheck =>
    failed("rights", `A trial build runs as the table's owner, ${owner}, ${why}.`, fix);
  if (!table.mayBecomeOwner)
    return refuse(
      `and ${quotedRole} may not become that role`,
      `Log in as the owner, or run: GRANT ${owner} TO ${quotedRole};`,
    );
  if (!table.ownerMayUseTemporaryTables)
    return refuse(
      "which may not create a temporary table",
      `Run: GRANT TEMPORARY ON DATABASE ${quotedDatabase} TO ${owner};`,
    );
  if (!table.ownerMayRead)
    return refuse(
      `which may not read ${quotedTable}`,
      "Grant it SELECT on the table, and USAGE on the schema.",
    );
  return table.isOwnerUnderRowSecurity
    ? refuse(`from which row security may hide rows of ${quotedTable}`, null)
    : null;
}

export function trialRightsCheck(subjects: Subject[], login: LoginFacts): SafetyCheck {
  return (
    subjects.map((subject) => rightsFault(subject, login)).find(Boolean) ??
    passed("rights", "It runs as the table's owner, as a rebuild does. No row leaves the server.")
  );
}
