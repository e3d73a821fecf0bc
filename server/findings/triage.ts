import { audit } from "../audit/store.ts";
import type { Call } from "../platform/feature.ts";
import { formatCounted, formatNames } from "../platform/format/quantities.ts";
import { groupBy } from "../platform/model/grouping.ts";
import { Problem } from "../platform/model/problem.ts";
import type { Queries } from "../platform/store/store.ts";
import { FINDING_KIND_LABELS, formatSubjectInDatabase, formatTriage } from "./format.ts";
import {
  type Finding,
  type FindingChange,
  type FindingsChange,
  type FindingWithHistory,
  isSetAside,
} from "./model.ts";
import { findFindings, getFinding } from "./store/findings.ts";
import { saveFindingChange, withLockedFindings } from "./store/triage.ts";

// Snoozing, dismissing and restoring findings, singly or together.

const AUDIT_ACTIONS = {
  snoozed: "snooze-findings",
  dismissed: "dismiss-findings",
  open: "restore-findings",
} as const;
const MOST_NAMED = 3;

function nameOf(finding: Finding): string {
  return `${formatSubjectInDatabase(finding)} (${FINDING_KIND_LABELS[finding.kind].toLowerCase()})`;
}

/** Writes one audit entry for each server. Every finding's own history has the change too. */
async function save(tx: Queries, findings: Finding[], change: FindingChange, actor: string): Promise<void> {
  const ids = findings.map(({ id }) => id);
  await saveFindingChange(tx, ids, change, actor);
  const detail = [
    change.state === "snoozed" && `Until ${new Date(change.until).toISOString()}.`,
    change.note && `Note: ${change.note}`,
  ];
  for (const [serverId, own] of groupBy(findings, (finding) => finding.serverId))
    await audit(tx, {
      ...{ actor, serverId, action: AUDIT_ACTIONS[change.state], outcome: "succeeded" },
      subject: formatNames(own.map(nameOf), MOST_NAMED),
      detail: detail.filter(Boolean).join(" ") || null,
    });
}

/** A snooze or a dismissal can always be lifted. Only a finding that has opened can get one. */
function canChange(finding: Finding, { state }: FindingChange): boolean {
  return (state === "open" && isSetAside(finding)) || !["closed", "waiting"].includes(finding.state);
}

export async function changeFinding(
  { store, actor }: Call,
  findingId: number,
  change: FindingChange,
): Promise<FindingWithHistory> {
  await store.db.$transaction(async (tx) => {
    const finding = await getFinding(tx, findingId);
    if (canChange(finding, change)) return save(tx, [finding], change, actor.name);
    throw finding.state === "closed"
      ? new Problem("conflict", "This finding has closed.", { fix: "There is nothing left to do." })
      : new Problem("conflict", "This finding has not opened yet.", { fix: "It may still clear by itself." });
  });
  return getFinding(store.db, findingId);
}

type Seen = FindingsChange["findings"][number];

function conflictOf(seen: Seen, finding: Finding | undefined, change: FindingChange): string | null {
  if (!finding) return `Finding ${seen.id} does not exist.`;
  if (change.state === "open" && !isSetAside(finding)) return null;
  if (!canChange(finding, change))
    return `The finding on ${nameOf(finding)} has ${finding.state === "closed" ? "closed" : "not opened yet"}.`;
  return finding.triageVersion === seen.triageVersion
    ? null
    : `The finding on ${nameOf(finding)} is now ${formatTriage(finding)}.`;
}

/** Changes all of the findings or none. Restoring one that is no longer snoozed or dismissed does nothing. */
export async function changeFindings(
  { store, actor }: Call,
  { findings: seen, change }: FindingsChange,
): Promise<{ items: Finding[] }> {
  const ids = seen.map(({ id }) => id);
  await withLockedFindings(store, ids, async (tx) => {
    const findings = await findFindings(tx, ids);
    const byId = new Map(findings.map((finding) => [finding.id, finding]));
    const conflicts = seen.flatMap((one, position) => {
      const conflict = conflictOf(one, byId.get(one.id), change);
      return conflict ? [[`findings.${position}`, conflict] as const] : [];
    });
    if (conflicts.length > 0) {
      const named = conflicts.slice(0, MOST_NAMED).map(([, conflict]) => conflict);
      const rest = conflicts.length - named.length;
      if (rest > 0) named.push(`${formatCounted(rest, "other has", "others have")} changed too.`);
      throw new Problem("conflict", `Nothing was saved. ${named.join(" ")}`, {
        fix: "Read the findings again, and repeat your change.",
        fields: Object.fromEntries(conflicts),
      });
    }
    await save(tx, change.state === "open" ? findings.filter(isSetAside) : findings, change, actor.name);
  });
  return { items: await findFindings(store.db, ids) };
}
