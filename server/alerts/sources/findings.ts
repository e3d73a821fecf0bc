import type { FindingNews } from "../../findings/diagnose-cluster.ts";
import { FINDING_KIND_LABELS } from "../../findings/format/findings.ts";
import type { Queries } from "../../platform/store/store.ts";
import { formatSubject } from "../format.ts";
import { raiseAlerts } from "../raise.ts";
import { readAlertedFindings } from "../store/watches.ts";

export async function alertFindings(
  tx: Queries,
  serverId: number,
  news: FindingNews[],
  batch: string,
): Promise<void> {
  if (news.length === 0) return;
  const byFinding = new Map(news.map((one) => [`${one.indexId} ${one.kind}`, one]));
  const findings = await readAlertedFindings(
    tx,
    news.map(({ indexId }) => indexId),
  );
  const events = findings.flatMap(({ kind, severity, worstSeverity, isSetAside, ...place }) => {
    const { event, summary } = byFinding.get(`${place.indexId} ${kind}`) ?? {};
    if (!event) return [];
    const label = FINDING_KIND_LABELS[kind];
    return [
      {
        kind: `finding-${event}` as const,
        isSetAside,
        severity: event === "closed" ? worstSeverity : severity,
        isResolved: event === "closed",
        title: `Finding ${event} on ${formatSubject(place)} in ${place.database}`,
        detail: null,
        path: `/findings/${place.findingId}`,
        subject: { ...place, operationId: null, summary: `${label}. ${summary}` },
      },
    ];
  });
  await raiseAlerts(tx, serverId, events, batch);
}
