import { groupBy } from "../../platform/model/grouping.ts";
import { type CatalogIndex, isRebuildLeftover } from "../model/listing.ts";
import { entriesSignature } from "../model/structure.ts";
import type { ExtensionTables } from "./extension-tables.ts";

// TimescaleDB and Citus copy an index to each chunk or shard, and record no link from the copy to the original.

function signature({ accessMethod, isUnique, structure }: CatalogIndex): string {
  return `${accessMethod} ${isUnique} ${entriesSignature(structure)}`;
}

function isNamedAfter({ name, table }: CatalogIndex, original: CatalogIndex): boolean {
  return name === `${table}_${original.name}` || name.replace(/_\d+$/, "") === original.name;
}

/** `indexes` are one chunk's or shard's. Among equal ones the name decides, and then the order of creation. */
function linkCopies(indexes: CatalogIndex[], originals: CatalogIndex[]): void {
  const unmatched = new Map(originals.map((original) => [original, signature(original)]));
  const copies = indexes.filter(
    ({ isValid, isPartitioned, name }) => !isPartitioned && (isValid || !isRebuildLeftover(name)),
  );
  for (const isLikely of [isNamedAfter, () => true]) {
    for (const copy of copies.filter(({ parentOid }) => parentOid === null)) {
      const wanted = signature(copy);
      const original = originals.find((one) => unmatched.get(one) === wanted && isLikely(copy, one));
      if (!original) continue;
      unmatched.delete(original);
      copy.parentOid = original.oid;
      original.isPartitioned = true;
    }
  }
}

/** Notes each index's kind of table. An index with copies becomes a partitioned one, so that they add up. */
export function applyExtensionTables(
  indexes: CatalogIndex[],
  { byOid, policyIndexOids }: ExtensionTables,
): void {
  for (const { oid, structure } of indexes) {
    structure.tableKind = (byOid.get(structure.tableOid) ?? byOid.get(oid))?.kind ?? "ordinary";
    structure.hasDependents ||= policyIndexOids.has(oid);
  }
  const unattached = indexes.filter(({ parentOid, isPartitioned }) => parentOid === null && !isPartitioned);
  const byTable = groupBy(unattached, ({ structure }) => structure.tableOid);
  for (const [tableOid, own] of byTable) {
    const table = byOid.get(tableOid);
    if (table?.parentOid) linkCopies(own, byTable.get(table.parentOid) ?? []);
    // Also while it has no chunks, since the use of those that were dropped still counts.
    if (table?.kind === "hypertable") for (const index of own) index.isPartitioned = true;
  }
}
