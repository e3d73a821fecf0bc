import { formatSubjectInDatabase } from "../../findings/format.ts";
import type { FindingNews } from "../../findings/store/lifecycle.ts";
import type { Queries } from "../../platform/store/store.ts";
import { labelledSummary } from "../format.ts";
import { raiseAlerts } from "../raise.ts";
import { readAlertedFindings } from "../store/watches.ts";

export async function alertFindings(
  tx: Queries,
  serverId: number,
  news: FindingNews[],
  batch: string,
): Promise<void> {
  if (news.length === 0) return;
  const byFinding = new Map(news.map((one) => [one.findingId, one]));
  const findings = await readAlertedFindings(tx, [...byFinding.keys()]);
  const events = findings.flatMap(({ kind, severity, worstSeverity, isSetAside, ...place }) => {
    const change = byFinding.get(place.findingId);
    if (!change) return [];
    const { event, summary } = change;
    return [
      {
        kind: `finding-${event}` as const,
        isSetAside,
        severity: event === "closed" ? worstSeverity : severity,
        isResolved: event === "closed",
        title: `Finding ${event} on ${formatSubjectInDatabase(place)}`,
        detail: null,
        path: `/findings/${place.findingId}`,
        subject: { ...place, operationId: null, summary: labelledSummary(kind, summary) },
      },
    ];
  });
  // Corruption gets a message of its own, which does not wait for the other databases' findings.
  const corruptIds = new Set(
    findings.flatMap(({ kind, findingId }) => (kind === "corrupt" ? findingId : [])),
  );
  const isUrgent = ({ isResolved, subject }: (typeof events)[number]): boolean =>
    !isResolved && corruptIds.has(subject.findingId);
  await raiseAlerts(tx, serverId, events.filter(isUrgent));
  await raiseAlerts(
    tx,
    serverId,
    events.filter((event) => !isUrgent(event)),
    batch,
  );
}
