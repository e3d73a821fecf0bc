import { buildTraitsOf } from "../../catalog/model/access-methods.ts";
import { formatBytes } from "../../platform/format/quantities.ts";
import { failed, passed, warned } from "../checks/results.ts";
import type { SafetyCheck } from "../model/operation.ts";
import type { LoginFacts } from "../model/server-state.ts";
import { type BuildFacts, clustersOf, graphOf, listsOf } from "./work.ts";

const MB = 1024 * 1024;
/** What is advised beyond the need, which rests on a predicted size. */
const HEADROOM = 1.2;
/** An index this many times the memory is written in enough batches to slow its build. */
const MANY_BATCHES = 8;

/** What pgvector's k-means asks for before it starts. Most of it is a distance from each sampled row to each centre. */
function kMeansBytes(facts: BuildFacts, samples: number, slots: number): number {
  const lists = listsOf(facts);
  const vectors = (slots + 2 * lists) * (facts.vectorBytes ?? 0);
  return vectors + 4 * lists * (samples + lists + (facts.dimensions ?? 0) + 3) + 8 * samples;
}

/** Null for a build that memory makes little difference to. `copyBytes` is the size of the index to be built. */
export function memoryCheck(
  facts: BuildFacts,
  { copyBytes, isPredicted }: { copyBytes: number; isPredicted: boolean },
  { quotedRole }: LoginFacts,
): SafetyCheck | null {
  const { cost, isBatched } = buildTraitsOf(facts);
  const { memoryBytes } = facts;
  const has = `maintenance_work_mem is ${formatBytes(memoryBytes)}`;
  const raiseTo = (bytes: number): string =>
    `If the server can spare the memory, run: ALTER ROLE ${quotedRole} SET maintenance_work_mem = '${Math.ceil((HEADROOM * bytes) / MB)}MB';`;
  if (cost === "graph") {
    const needed = graphOf(facts, copyBytes).memoryBytes;
    const summary = `The graph needs about ${formatBytes(needed)} of memory, and ${has}.`;
    return needed <= memoryBytes
      ? passed("memory", summary)
      : warned(
          "memory",
          `${summary} The rest is built on disk, which takes several times as long.`,
          raiseTo(needed),
        );
  }
  if (cost === "k-means") {
    const { rows, mostSamples } = clustersOf(facts, copyBytes);
    const needed = kMeansBytes(facts, Math.min(rows, mostSamples), mostSamples);
    const summary = `Choosing the centres of its lists needs about ${formatBytes(needed)} of memory, and ${has}.`;
    if (needed <= memoryBytes) return passed("memory", summary);
    // It is refused only if it would also fail with half of the rows, and no room kept for more.
    const fewest = Math.min(rows / 2, mostSamples);
    return isPredicted && kMeansBytes(facts, fewest, fewest) > memoryBytes
      ? failed("memory", `${summary} The build would fail.`, raiseTo(needed), true)
      : warned("memory", `${summary} The build will probably fail.`, raiseTo(needed));
  }
  if (!isBatched || copyBytes <= MANY_BATCHES * memoryBytes) return null;
  return warned(
    "memory",
    `The new index has about ${formatBytes(copyBytes)}, and ${has}. It is written in many batches, which takes longer.`,
    raiseTo(copyBytes / MANY_BATCHES),
  );
}
