import { fieldsOf, sheet } from "../platform/exports/sheet.ts";
import type { OperationSummary, Step } from "./model/operation.ts";
import type { PolicyChoice } from "./model/settings.ts";

export const OPERATIONS = sheet<OperationSummary>(
  "operations",
  `id serverId serverName indexId database schema name kind status trigger actor queuedAt startedAt finishedAt
  predictedBytes reclaimedBytes reason guard stopAt minGainPercent cleanUpStatus cleanUpSummary cleanUpStatement`,
  ({ cleanUp }) => fieldsOf(cleanUp, ["status", "summary", "statement"], "cleanUp"),
);

const READING = [
  "source",
  "sizeBytes",
  "leafDensityPercent",
  "leafFragmentationPercent",
  "deadEntryPercent",
  "pendingBytes",
] as const;

export const STEPS = sheet<Step>(
  "operation-{id}-steps",
  `quotedName statement status durationMs waitedMs walBytes tableBytes rebuiltBytes rebuiltMarginBytes beforeSource
  beforeSizeBytes beforeLeafDensityPercent beforeLeafFragmentationPercent beforeDeadEntryPercent beforePendingBytes
  afterSource afterSizeBytes afterLeafDensityPercent afterLeafFragmentationPercent afterDeadEntryPercent
  afterPendingBytes`,
  ({ before, after }) => ({
    ...fieldsOf(before, ["rebuiltBytes", "rebuiltMarginBytes"]),
    ...fieldsOf(before, READING, "before"),
    ...fieldsOf(after, READING, "after"),
  }),
);

export const POLICY_CHOICES = sheet<PolicyChoice>(
  "server-{id}-policy-plan",
  "indexId database schema name sizeBytes gainBytes skipReason isOverCap",
);
