import type { AuditEntry } from "../audit/model.ts";
import type { Finding, FindingEvent } from "../findings/model/finding.ts";
import { fieldsOf, sheet } from "../platform/exports/sheet.ts";
import type { OperationSummary, Step } from "./model/operation.ts";
import type { PolicyChoice } from "./model/settings.ts";

export const FINDINGS = sheet<Finding>(
  `id serverId serverName indexId database schema name tableSchema table kind severity state isSuspected bytesAtStake
  summary cause causeKind evidence cautions statements openedAt observedAt closedAt snoozedUntil note isDismissed`,
  ({ evidence, cautions, actions, state }) => ({
    evidence: evidence.map(({ label, value }) => `${label}: ${value}`).join("\n"),
    cautions: cautions.join("\n"),
    // As on its page: to run a closed finding's statements now could do harm.
    statements: state === "closed" ? null : actions.map(({ statement }) => statement).join("\n"),
  }),
);

export const FINDING_EVENTS = sheet<FindingEvent>("at kind actor detail");

export const OPERATIONS = sheet<OperationSummary>(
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
  "indexId database schema name sizeBytes gainBytes skipReason isOverCap",
);

export const AUDIT = sheet<AuditEntry>(
  "id at actor action subject outcome detail statement serverId serverName operationId",
);
