import { NO_FIGURES } from "../../catalog/model/figures.ts";
import type { CatalogIndex, JudgedTraits } from "../../catalog/model/listing.ts";
import type { IndexStructure } from "../../catalog/model/structure.ts";
import type { Family } from "../../findings/rules/families.ts";
import { covers, hasDuties } from "../../findings/rules/overlap.ts";
import { similar } from "../../findings/rules/similar.ts";
import type { Subject } from "../../findings/rules/subject.ts";
import { DEFAULT_THRESHOLDS } from "../../thresholds/model.ts";
import type { ExistingIndex, IndexShape } from "../facts/model.ts";

// Asks the rules for duplicate and redundant indexes what they would say of indexes that are not built yet.

const PLAIN: IndexStructure = {
  ...{
    tableOid: 0,
    quotedName: "",
    quotedTable: "",
    quotedTablespace: null,
    keys: [],
    included: [],
    predicate: null,
  },
  ...{ startsWithSerialKey: false, nullsAreEqual: false, isDeferrable: false, isInitiallyDeferred: false },
  ...{
    isReady: true,
    isReplicaIdentity: false,
    isClustered: false,
    isExclusion: false,
    quotedConstraint: null,
  },
  ...{ hasDependents: false, options: [], comment: null, constraintComment: null, statisticsTargets: [] },
  ...{
    quotedExtensions: null,
    usesWholeRow: false,
    foreignKeys: [],
    tableKind: "ordinary",
    attachedToOid: null,
  },
  ...{ hasForeignPartition: false, innerIndexes: [], unindexedPartitions: [] },
};

function unmeasured(traits: JudgedTraits): Subject {
  return {
    ...{
      ...traits,
      definition: null,
      figures: NO_FIGURES,
      skip: null,
      activity: null,
      usage: null,
      idleMs: null,
    },
    ...{ unscannedMs: null, isUnchanged: false, outlook: null, thresholds: DEFAULT_THRESHOLDS, open: {} },
  };
}

function toFamily(root: Subject, leaves: Subject[] = []): Family {
  const members = [root, ...leaves];
  return { root, members, leaves, byTable: new Map(members.map((one) => [one.structure.tableOid, one])) };
}

/** A clustered index stays too, since CLUSTER would have nothing to go by. */
export function isReplaceable([root, ...leaves]: [CatalogIndex, ...CatalogIndex[]]): boolean {
  const { isUnique, structure } = root;
  return (
    !isUnique && !structure.isClustered && !hasDuties(toFamily(unmeasured(root), leaves.map(unmeasured)))
  );
}

const families = new WeakMap<IndexShape, Family>();

/** The rules compare digests and OIDs from the catalog. Names stand in for those, on both sides alike. */
function familyOf(index: IndexShape & Partial<Pick<ExistingIndex, "catalog">>): Family {
  const known = families.get(index);
  if (known) return known;
  const { table, accessMethod, isUnique, catalog } = index;
  const structure: IndexStructure = {
    ...(catalog?.structure ?? PLAIN),
    tableOid: table.oid,
    keys: index.keys.map(({ value, operatorClass, isDescending, hasNullsFirst }) => ({
      ...{ value: value.sql, isExpression: value.column === null, comparison: operatorClass ?? "" },
      ...{ isDescending, hasNullsFirst },
    })),
    included: index.included.map(({ sql }) => sql),
    predicate: index.predicate?.sql ?? null,
  };
  const family = toFamily(
    unmeasured({
      ...{ oid: catalog?.oid ?? 2 ** 32, schema: table.schema, name: "", structure, accessMethod, isUnique },
      ...{ isPrimary: false, isValid: true, isPartitioned: false, parentOid: null, fillFactorPercent: null },
    }),
  );
  families.set(index, family);
  return family;
}

/** Whether `other` would be called a duplicate of `keeper`, or redundant beside it. */
export function makesNeedless(keeper: IndexShape, other: IndexShape): boolean {
  return keeper.keys[0]?.value === other.keys[0]?.value && covers(familyOf(keeper), familyOf(other));
}

/** Whether either would be named as much like the other, as a hash index is beside a B-tree. */
export function areSimilar(a: IndexShape, b: IndexShape): boolean {
  if (a.accessMethod === "btree" && b.accessMethod === "btree" && !(a.isUnique && b.isUnique)) return false;
  return Boolean(similar(familyOf(a), [familyOf(b)]) ?? similar(familyOf(b), [familyOf(a)]));
}

/** Whether the two cannot both stay without a finding. */
export function overlap(a: IndexShape, b: IndexShape): boolean {
  return a.table === b.table && (makesNeedless(a, b) || makesNeedless(b, a) || areSimilar(a, b));
}
