import { bloat } from "./bloat.ts";
import { canBeEmptied, emptied } from "./bloat-other-kinds.ts";
import { spreadBloat } from "./bloat-partitions.ts";
import { deadEdge, deadEntries } from "./dead-entries.ts";
import { fragmented } from "./fragmented.ts";
import { ginPending } from "./gin-pending.ts";
import { checkNeeds } from "./needs.ts";
import { type CheckResults, isRaised, type Subject, type Surroundings } from "./subject.ts";

function pageChecks(subject: Subject, surroundings: Surroundings): CheckResults {
  if (!subject.isValid || subject.isPartitioned) return {};
  if (subject.accessMethod === "gin") return { "gin-pending": ginPending(subject, surroundings) };
  if (canBeEmptied(subject.accessMethod)) return { bloat: emptied(subject, surroundings) };
  if (subject.accessMethod !== "btree") return {};
  const dead = deadEntries(subject, surroundings);
  return {
    "dead-entries": dead,
    "dead-edge": deadEdge(subject, surroundings),
    bloat: bloat(subject, surroundings, isRaised(dead)),
    fragmented: fragmented(subject, surroundings),
  };
}

/** Judges all the indexes of one database. */
export function diagnose<Judged extends Subject>(
  subjects: readonly Judged[],
  surroundings: Surroundings,
): Map<Judged, CheckResults> {
  const needs = checkNeeds(subjects, surroundings);
  function judge(subject: Subject): CheckResults {
    const need = needs.get(subject) ?? {};
    const results = { ...pageChecks(subject, surroundings), ...need };
    const needless = [need.duplicate, need.redundant, need.unused].find(isRaised);
    if (needless && needless.actions.length > 0 && isRaised(results.bloat))
      results.bloat.cautions.unshift(
        `It is also ${needless.kind === "duplicate" ? "a duplicate" : needless.kind}. Dropping it gives back more.`,
      );
    return results;
  }
  const all = new Map(subjects.map((subject) => [subject, judge(subject)]));
  const quiet = new Map<number | null, Subject[]>(
    subjects.flatMap(({ oid, isPartitioned, accessMethod }) =>
      isPartitioned && accessMethod === "btree" ? [[oid, []]] : [],
    ),
  );
  for (const [subject, results] of all)
    if (results.bloat === "clear" && !isRaised(results["dead-entries"]))
      quiet.get(subject.parentOid)?.push(subject);
  for (const [subject, results] of all) {
    const partitions = quiet.get(subject.oid);
    if (partitions) results.bloat = spreadBloat(subject, partitions, surroundings);
  }
  return all;
}
