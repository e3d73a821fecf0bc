import { accessMethodOf } from "../catalog/model/access-methods.ts";
import { INDEX_FINDING_KINDS, PAGE_KINDS } from "./model.ts";
import { bloat, isTooSmallForBloat } from "./rules/bloat.ts";
import { spreadBloat } from "./rules/bloat-partitions.ts";
import { brinOverlap } from "./rules/brin-overlap.ts";
import { withCatalogLimits } from "./rules/catalogs.ts";
import { checkCollations } from "./rules/corruption/collation-changed.ts";
import { corrupt } from "./rules/corruption/corrupt.ts";
import { yieldToCorruption } from "./rules/corruption/precedence.ts";
import { deadEdge, deadEntries } from "./rules/dead-entries.ts";
import { fragmented } from "./rules/fragmented.ts";
import { ginPending } from "./rules/gin-pending.ts";
import { checkRecall } from "./rules/low-recall.ts";
import { checkNeeds } from "./rules/needs.ts";
import {
  blindSpot,
  type CheckResults,
  isCorrupt,
  isRaised,
  knownLimit,
  NOT_MEASURED,
  type RuleContext,
  type Subject,
  type Unchecked,
  withdrawn,
} from "./rules/subject.ts";
import { withholdUnsafeAdvice } from "./rules/withheld.ts";

const NOT_PREDICTED = knownLimit(
  "Leafwatch does not predict the size of this kind of index after a rebuild.",
);
const DEAD_UNCOUNTED = knownLimit(
  "In this kind of index, only the dead tuple check of the leafwatch extension, from version 1.1, finds dead entries.",
);
const PAGES_UNKNOWN = knownLimit("Leafwatch cannot read the pages of this kind of index.");

function otherKindChecks(subject: Subject, context: RuleContext): CheckResults {
  const { isPredicted, hasPageModel, hasPendingList } = accessMethodOf(subject);
  const { sizeBytes, deadEntryPercent, entryCount } = subject.figures;
  if (!isPredicted)
    return { bloat: sizeBytes !== null && isTooSmallForBloat(subject, sizeBytes) ? "clear" : NOT_PREDICTED };
  const isCounted = deadEntryPercent !== null || entryCount === 0;
  const isTiny = sizeBytes !== null && sizeBytes < subject.thresholds.tinyBytes;
  const dead =
    isCounted || isTiny
      ? deadEntries(subject, context)
      : withdrawn(hasPageModel ? DEAD_UNCOUNTED : PAGES_UNKNOWN);
  return {
    bloat: bloat(subject, context, isRaised(dead)),
    "dead-entries": dead,
    ...(hasPendingList && { "gin-pending": ginPending(subject, context) }),
  };
}

function pageChecks(subject: Subject, context: RuleContext): CheckResults {
  if (!subject.isValid || subject.isPartitioned) return {};
  if (!accessMethodOf(subject).hasLeaves) return otherKindChecks(subject, context);
  const dead = deadEntries(subject, context);
  return {
    "dead-entries": dead,
    "dead-edge": deadEdge(subject, context),
    bloat: bloat(subject, context, isRaised(dead)),
    // A catalog is read through caches, and its only rebuild blocks the whole database.
    ...(subject.structure.tableKind !== "catalog" && { fragmented: fragmented(subject) }),
  };
}

function hasRanges(subject: Subject): boolean {
  return subject.isValid && !subject.isPartitioned && accessMethodOf(subject).hasBlockRanges;
}

/** Earlier figures can still show a fault, but cannot show that an index which was not read is sound. */
function whyUnread({ skip, accessMethod, structure }: Subject): Unchecked | null {
  if (skip?.kind === "limit" && structure.tableKind === "catalog") return knownLimit(skip.reason);
  const { hasLeaves, isPredicted } = accessMethodOf({ accessMethod });
  if (skip?.kind === "error" || (skip?.kind === "limit" && hasLeaves)) return blindSpot(skip.reason);
  return skip?.kind === "gone" || (skip?.kind === "limit" && isPredicted) ? knownLimit(skip.reason) : null;
}

function withUnread(subject: Subject, results: CheckResults): CheckResults {
  const unread = whyUnread(subject);
  if (!unread) return results;
  const replaced = INDEX_FINDING_KINDS.filter((kind) => {
    const result = results[kind];
    return result === NOT_MEASURED || (result && PAGE_KINDS.includes(kind) && !isRaised(result));
  });
  return { ...results, ...Object.fromEntries(replaced.map((kind) => [kind, unread])) };
}

/** Judges all the indexes of one database. */
export function diagnose<Judged extends Subject>(
  subjects: readonly Judged[],
  context: RuleContext,
): Map<Judged, CheckResults> {
  const needs = checkNeeds(subjects, context);
  function judge(subject: Subject): CheckResults {
    const need = needs.get(subject) ?? {};
    // A literal that starts with a spread and grows would have a hidden class of its own, for every index.
    const own: CheckResults = Object.assign({}, withCatalogLimits(subject, pageChecks(subject, context)));
    if (hasRanges(subject)) own["brin-overlap"] = brinOverlap(subject, subjects);
    Object.assign(own, need);
    if (subject.isValid && !subject.isPartitioned) own.corrupt = corrupt(subject, context);
    const results = withUnread(subject, own);
    const needless = [need.duplicate, need.redundant, need.unused].find(isRaised);
    if (needless && needless.actions.length > 0 && isRaised(results.bloat))
      results.bloat.cautions.unshift(
        `The index is also ${needless.kind === "duplicate" ? "a duplicate" : needless.kind}. Dropping it reclaims more space than rebuilding it.`,
      );
    return results;
  }
  const all = new Map(subjects.map((subject) => [subject, judge(subject)]));
  const partitionsOf = new Map<number | null, [Subject, CheckResults][]>(
    subjects.flatMap(({ oid, isPartitioned, accessMethod }) =>
      isPartitioned && accessMethodOf({ accessMethod }).isPredicted ? [[oid, []]] : [],
    ),
  );
  for (const [subject, results] of all)
    if (!isCorrupt(subject)) partitionsOf.get(subject.parentOid)?.push([subject, results]);
  for (const [subject, results] of all) {
    const partitions = partitionsOf.get(subject.oid);
    if (partitions) results.bloat = spreadBloat(subject, partitions, context);
  }
  for (const [subject, result] of checkRecall(subjects, context))
    Object.assign(all.get(subject) ?? {}, { "low-recall": result });
  for (const [subject, result] of checkCollations(subjects, context))
    Object.assign(all.get(subject) ?? {}, { "collation-changed": result });
  yieldToCorruption(all);
  for (const [subject, results] of all) withholdUnsafeAdvice(subject, results, context);
  return all;
}
