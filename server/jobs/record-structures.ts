import type { CatalogIndex } from "../catalog/model/listing.ts";
import { entriesSignature, type IndexStructure, isComplete } from "../catalog/model/structure.ts";
import type { KnownIndex } from "../catalog/store/listings.ts";
import { restartIdleTime } from "../catalog/store/usage.ts";
import type { Queries } from "../platform/store/store.ts";
import { saveStructures } from "../store/structures.ts";

/** Stores the structures that have changed. An undo is made from the definition, so an outdated one is forgotten. */
export async function recordStructures(tx: Queries, matches: Map<CatalogIndex, KnownIndex>): Promise<void> {
  const changes = [...matches].flatMap(([index, known]) => {
    const structure = JSON.stringify(index.structure);
    if (structure === known.structure) return [];
    const before: IndexStructure = JSON.parse(known.structure);
    const isRedefined = isComplete(before) && entriesSignature(before) !== entriesSignature(index.structure);
    return { id: known.id, structure, isRedefined };
  });
  if (changes.length > 0) await saveStructures(tx, changes);
}

function firstKey({ tableOid, keys }: IndexStructure): string {
  return `${tableOid} ${keys[0]?.value}`;
}

/** A dropped index's queries move to one with the same first key, whose idle time so far then proves nothing. */
export async function restartSuccessors(
  tx: Queries,
  dropped: KnownIndex[],
  matches: Map<CatalogIndex, KnownIndex>,
  at: Date,
): Promise<void> {
  const vacated = new Set(
    dropped.filter(({ isValid }) => isValid).map(({ structure }) => firstKey(JSON.parse(structure))),
  );
  if (vacated.size === 0) return;
  for (const [{ structure }, { id }] of matches)
    if (vacated.has(firstKey(structure))) await restartIdleTime(tx, id, at);
}
