import { isComplete, type ServedForeignKey } from "../../catalog/model/structure.ts";
import { planRepairs } from "../actions/repair.ts";
import { checkHotUpdates } from "./counters/blocks-hot.ts";
import { type Family, groupByTable, groupFamilies, isUsersOwn, keysOf, neighbours } from "./families.ts";
import { invalid } from "./invalid.ts";
import { findKeepers, findSoundTwins, isTrusted, overlap } from "./overlap.ts";
import { similar } from "./similar.ts";
import {
  blindSpot,
  type CheckResults,
  type RuleContext,
  type Subject,
  type Unchecked,
  withdrawn,
} from "./subject.ts";
import { checkUse, isLongIdle, type KeyUse, unused } from "./unused.ts";

/** The keys that an index must stay for. Each is a table's or a partition's own. */
export type KeysServed = Map<Family, ServedForeignKey[]>;

/** The index that fully serves the most keys is kept first, and may then stand in for the rest. */
function byFitness(a: Family, b: Family): number {
  const fullCount = (family: Family): number => keysOf(family).filter((key) => key.isFullyServed).length;
  return (
    fullCount(b) - fullCount(a) ||
    a.root.structure.keys.length - b.root.structure.keys.length ||
    a.root.oid - b.root.oid
  );
}

/** Those of the `idle` indexes that must stay, so that no foreign key loses its last index to all the advice together. */
function findKeyIndexes(idle: readonly Family[], staying: readonly Family[]): KeysServed {
  const served = new Set<number>();
  const keep = (family: Family): void => {
    for (const { oid, isFullyServed } of keysOf(family)) if (isFullyServed) served.add(oid);
  };
  staying.forEach(keep);
  const needed: KeysServed = new Map();
  for (const family of idle.filter((one) => keysOf(one).length > 0).sort(byFitness)) {
    const keys = keysOf(family).filter(({ oid }) => !served.has(oid));
    if (keys.length === 0) continue;
    needed.set(family, keys);
    keep(family);
  }
  return needed;
}

function notChecked(reason: string): Record<"duplicate" | "redundant" | "unused", Unchecked> {
  const result = withdrawn(blindSpot(reason));
  return { duplicate: result, redundant: result, unused: result };
}

const NOT_LISTED = notChecked(
  "No snapshot of the database has been taken since Leafwatch was upgraded. Take a snapshot.",
);
const CATALOG_REFUSED = notChecked(
  "The catalog of TimescaleDB or Citus could not be read. Grant Leafwatch's role SELECT on it.",
);

/** Which of a database's indexes should go. They are judged together, so that all the advice can be followed. */
export function checkNeeds(subjects: readonly Subject[], context: RuleContext): Map<Subject, CheckResults> {
  if (!subjects.every(({ structure }) => isComplete(structure)))
    return new Map(
      subjects.map((subject) => [
        subject,
        { ...NOT_LISTED, invalid: subject.isValid ? "clear" : NOT_LISTED.unused },
      ]),
    );

  const families = groupFamilies(subjects);
  const byTable = groupByTable(families);
  const repairs = planRepairs(families, byTable);
  const reserved = new Set([...repairs.adopted.keys(), ...findSoundTwins(families, byTable)]);
  const keepers = findKeepers(families, byTable, reserved);
  // An idle index is needed if a busy one is to be dropped in its favour.
  for (const [needless, keeper] of keepers) if (!isLongIdle(needless.root)) reserved.add(keeper);

  const uses = new Map(
    families
      .filter((family) => !keepers.has(family) && !reserved.has(family))
      .map((family) => [family, checkUse(family, context)]),
  );
  const idle = families.filter((family) => isUsersOwn(family) && uses.get(family) === "idle");
  const going = new Set([...keepers.keys(), ...idle]);
  const stays = (family: Family): boolean => !going.has(family);
  const keyIndexes = findKeyIndexes(idle, families.filter(stays).filter(isTrusted));
  const keyServers = new Map(
    families
      .filter((family) => (stays(family) && isTrusted(family)) || keyIndexes.has(family))
      .flatMap((family) =>
        keysOf(family).flatMap((key) => (key.isFullyServed ? [[key.oid, family] as const] : [])),
      ),
  );
  const useOfKeys = (family: Family): KeyUse => ({
    needed: keyIndexes.get(family) ?? [],
    standIns: [...new Set(keysOf(family).flatMap(({ oid }) => keyServers.get(oid) ?? []))],
  });

  function checkRoot(family: Family): CheckResults {
    if (family.members.some(({ structure }) => structure.tableKind === "unknown")) return CATALOG_REFUSED;
    if (!isUsersOwn(family)) return {};
    const keeper = keepers.get(family);
    const use = uses.get(family) ?? "clear";
    const found = keeper
      ? overlap(family, keeper, byTable)
      : similar(family, neighbours(family, byTable).filter(stays).filter(isTrusted));
    const hot = context.conditions && checkHotUpdates(family, byTable, keepers, context);
    return {
      duplicate: "clear",
      redundant: "clear",
      unused: use === "idle" ? unused(family, useOfKeys(family), byTable, context) : use,
      ...(found && { [found.kind]: found }),
      ...(hot && { "blocks-hot": hot }),
    };
  }
  const results = new Map<Subject, CheckResults>();
  for (const family of families)
    for (const subject of [family.root, ...family.leaves])
      results.set(subject, {
        ...(subject === family.root && checkRoot(family)),
        invalid: invalid(subject, family, byTable, repairs, context),
      });
  return results;
}
