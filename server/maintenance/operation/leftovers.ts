import type { Intent, TableIndex } from "../model/server-state.ts";

const NEW_COPY = /_ccnew\d*$/;
const OLD_COPY = /_ccold\d*$/;
/** A name is cut at 63 bytes, or before the character that would cross them. */
const SHORTEST_CUT_BYTES = 60;
/** Our statement may never have been sent, so in time a copy that turns up is as likely somebody else's. */
const INFERRED_WITHIN_MS = 60_000;

export interface Leftovers {
  /** The index that our statement built, under whichever name. */
  copy: TableIndex | null;
  /** That copy has taken the old index's place. */
  isSwapped: boolean;
  /** Ours to drop: our copy before the swap, or the old index after it. */
  ours: TableIndex | null;
  /** Leftovers that may be ours, or may be somebody else's. */
  doubtful: TableIndex[];
}

/** PostgreSQL cuts the name short to fit the suffix. */
function isNamedAsCopy({ name }: TableIndex, intent: Intent): boolean {
  const stem = name.replace(NEW_COPY, "");
  const isCut = new TextEncoder().encode(name).length >= SHORTEST_CUT_BYTES;
  return stem !== name && (isCut ? intent.name.startsWith(stem) : intent.name === stem);
}

/**
 * Anybody's rebuild leaves the same names, so ownership goes by OID. If our statement ended before we saw its copy,
 * a single copy that appeared within a minute is taken as ours, since our lock kept other rebuilds out. That does not
 * hold if the statement had to wait for the table.
 */
export function findLeftovers(intent: Intent, indexes: TableIndex[], nowMs: number): Leftovers {
  const { copyOid, existingOids, waitedForTable } = intent;
  const unseen =
    copyOid === null
      ? indexes.filter(
          (index) =>
            !existingOids.includes(index.oid) && (isNamedAsCopy(index, intent) || index.name === intent.name),
        )
      : [];
  const isFresh = nowMs - Date.parse(intent.formedAt) < INFERRED_WITHIN_MS;
  const inferred = unseen.length === 1 && isFresh && !waitedForTable ? unseen[0] : undefined;
  const copy = indexes.find(({ oid }) => oid === copyOid) ?? inferred ?? null;
  if (copy && NEW_COPY.test(copy.name) && copy.name !== intent.name)
    return { copy, isSwapped: false, ours: copy.isValid ? null : copy, doubtful: [] };

  const old = indexes.find(({ oid }) => oid === intent.indexOid);
  const oldLeftover = old && !old.isValid && OLD_COPY.test(old.name) ? old : null;
  if (copy && (!old || oldLeftover)) return { copy, isSwapped: true, ours: oldLeftover, doubtful: [] };
  const doubtful = [...unseen.filter(({ isValid }) => !isValid), ...(oldLeftover ? [oldLeftover] : [])];
  return { copy, isSwapped: false, ours: null, doubtful };
}

/**
 * A build's index has its final name from the start, and anybody who follows the same advice uses that name too. So
 * it is ours only if we saw our backend make it, or on the terms above. A valid one is finished, and stays.
 */
export function findUnfinishedBuild(intent: Intent, indexes: TableIndex[], nowMs: number): Leftovers {
  const { copyOid, existingOids, waitedForTable, formedAt } = intent;
  const unseen = indexes.filter(
    ({ oid, name }) => copyOid === null && name === intent.name && !existingOids.includes(oid),
  );
  const canInfer = !waitedForTable && nowMs - Date.parse(formedAt) < INFERRED_WITHIN_MS;
  const copy = indexes.find(({ oid }) => oid === copyOid) ?? (canInfer ? unseen[0] : null) ?? null;
  if (!copy)
    return { copy, isSwapped: false, ours: null, doubtful: unseen.filter(({ isValid }) => !isValid) };
  return { copy, isSwapped: copy.isValid, ours: copy.isValid ? null : copy, doubtful: [] };
}
