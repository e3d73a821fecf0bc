import { invalid } from "./invalid.ts";
import { findKeepers, overlap } from "./overlap.ts";
import type { CheckResults, Subject, Surroundings } from "./subject.ts";
import { isLongIdle, unused } from "./unused.ts";

/** Which of a database's indexes should go. They are judged together, so that all the advice can be followed. */
export function checkNeeds(
  subjects: readonly Subject[],
  surroundings: Surroundings,
): Map<Subject, CheckResults> {
  const keepers = findKeepers(subjects);
  // An idle index is needed if a busy one is to be dropped in its favour.
  const reliedOn = new Set(
    [...keepers].flatMap(([needless, keeper]) => (isLongIdle(needless) ? [] : keeper)),
  );
  function check(subject: Subject): CheckResults {
    const keeper = keepers.get(subject);
    const covered = keeper && overlap(subject, keeper);
    return {
      invalid: invalid(subject, surroundings),
      duplicate: "clear",
      redundant: "clear",
      unused: covered || reliedOn.has(subject) ? "clear" : unused(subject, surroundings),
      ...(covered && { [covered.kind]: covered }),
    };
  }
  return new Map(subjects.map((subject) => [subject, check(subject)]));
}
