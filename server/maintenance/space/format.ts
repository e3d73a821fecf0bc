import { formatBytes, formatCounted, formatNames, formatShare } from "../../platform/format/quantities.ts";
import type { SpaceAction, SpaceGap, SpacePlan, SpaceStepKind } from "./model.ts";

// A plan in words, for the page, the terminal and the script.

export const STEP_KIND_LABELS: Record<SpaceStepKind, string> = {
  drop: "Drop",
  vacuum: "VACUUM",
  rebuild: "Rebuild",
  rewrite: "Rewrite",
};

function formatGoal({ goalBytes, goalPercent }: SpacePlan): string {
  return `the goal of ${formatBytes(goalBytes)}${goalPercent === null ? "" : ` (${goalPercent}%)`}`;
}

export function formatHeadline(plan: SpacePlan): string {
  const { steps, reclaimableBytes, databaseBytes, databases, isGoalMet, shortfallBytes } = plan;
  const whole = `the ${databases.length === 1 ? "database's" : "databases'"} ${formatBytes(databaseBytes)}`;
  const share = databaseBytes ? `, ${formatShare(reclaimableBytes, databaseBytes)} of ${whole}` : "";
  const result =
    steps.length === 0
      ? "The plan has no steps."
      : `${formatCounted(steps.length, "step reclaims", "steps reclaim")} ${formatBytes(reclaimableBytes)}${share}.`;
  if (isGoalMet === null) return result;
  if (isGoalMet) return `${result} That meets ${formatGoal(plan)}.`;
  return `${result} T${formatGoal(plan).slice(1)} cannot be met: the plan is ${formatBytes(shortfallBytes)} short.`;
}

/** What else could be reclaimed. `allow` is how the user lets blocking steps in, as the start of a sentence. */
export function formatProspects(plan: SpacePlan, allow: string): string[] {
  const { isGoalMet, shortfallBytes, blockingBytes, notMeasured, reclaimableBytes, marginBytes, goalBytes } =
    plan;
  const otherBytes = plan.leftOut.reduce((sum, step) => sum + step.reclaimableBytes, -blockingBytes);
  const isEnough = shortfallBytes
    ? blockingBytes >= shortfallBytes
      ? ", which is enough"
      : ", which is still too little"
    : "";
  return [
    isGoalMet &&
      reclaimableBytes - marginBytes < (goalBytes ?? 0) &&
      `The prediction has a margin of ${formatBytes(marginBytes)}, so the result may fall a little short.`,
    blockingBytes > 0 &&
      `Steps that block writes would add ${formatBytes(blockingBytes)}${isEnough}.${isGoalMet ? "" : ` ${allow} to include them.`}`,
    !isGoalMet &&
      otherBytes > 0 &&
      `${blockingBytes > 0 ? "Other steps" : "Steps"} that are left out would add ${formatBytes(otherBytes)}.`,
    isGoalMet === null &&
      "Without a goal, the plan follows the findings. A goal also reaches bloat that is under their thresholds.",
    !isGoalMet && notMeasured.length > 0 && "What was not measured may hold more.",
  ].filter((sentence) => typeof sentence === "string");
}

export function formatDiskNeeds({ peakExtraDiskBytes, peakWithSortBytes, walBytes }: SpacePlan): string[] {
  const peak =
    peakExtraDiskBytes > 0
      ? `At its peak, the plan needs ${formatBytes(peakExtraDiskBytes)} more disk than is in use now.`
      : "The plan never needs more disk than is in use now.";
  return [
    peakWithSortBytes > peakExtraDiskBytes
      ? `${peak} With sort files, it may need up to ${formatBytes(peakWithSortBytes)} more.`
      : peak,
    walBytes > 0 &&
      `It also writes about ${formatBytes(walBytes)} of WAL. Checkpoints recycle that, unless a slot or the archiver falls behind.`,
  ].filter((sentence) => sentence !== false);
}

/** The lock's mode alone, with which its description begins. A VACUUM takes a stronger one to cut off the end. */
export function formatLockMode({ kind, lock, blocksWrites }: SpaceAction): string {
  const [mode = lock] = /^[A-Z]+( [A-Z]+)*\b/.exec(lock) ?? [];
  if (blocksWrites) return `${mode}, blocks reads and writes`;
  if (kind === "vacuum") return "ACCESS EXCLUSIVE, briefly";
  return mode === "ACCESS EXCLUSIVE" ? `${mode}, briefly` : mode;
}

export function formatGapSubject({ subject, sizeBytes, examples }: SpaceGap): string {
  const details = [sizeBytes !== null && formatBytes(sizeBytes), examples.join(", ")].filter(Boolean);
  return details.length > 0 ? `${subject} (${details.join(": ")})` : subject;
}

export function formatDatabases({ databases }: SpacePlan): string {
  return `${databases.length === 1 ? "database" : "databases"} ${formatNames(databases, 5)}`;
}
