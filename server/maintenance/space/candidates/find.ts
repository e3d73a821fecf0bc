import { present } from "../../../findings/rules/subject.ts";
import { groupBy } from "../../../platform/model/grouping.ts";
import type { Candidate } from "../choose.ts";
import type { DatabaseFacts } from "../facts.ts";
import { dropOf, rebuildOf } from "./indexes.ts";
import { keyOf, type Scope } from "./scope.ts";
import { shrinkingsOf } from "./tables.ts";

/** Every way to reclaim space in one database, with what stands in the way of each. */
export function findCandidates(facts: DatabaseFacts): Candidate[] {
  const { indexes, tables } = facts;
  const tableOf = new Map(
    tables.flatMap((table) => present(table.oid, table.toastOid).map((oid) => [oid, table])),
  );
  const scope: Scope = {
    ...facts,
    tableOf,
    indexesOn: groupBy(indexes, ({ structure }) => tableOf.get(structure.tableOid)),
    partitionsOf: groupBy(indexes, ({ parentOid }) => parentOid),
    indexOf: new Map(indexes.map((index) => [index.oid, index])),
  };
  const drops = indexes.flatMap((index) => dropOf(scope, index));
  const dropped = new Map(drops.flatMap((drop) => drop.parts.map(({ relation }) => [relation, drop])));
  return [
    ...drops,
    ...indexes.flatMap((index) => (dropped.has(keyOf(scope, index)) ? [] : rebuildOf(scope, index))),
    ...tables.flatMap((table) => shrinkingsOf(scope, table, dropped)),
  ];
}
