import type { ReactNode } from "react";
import { FINDING_KIND_LABELS } from "@/server/findings/format.ts";
import type { Finding } from "@/server/findings/model.ts";
import { nodeProblem } from "@/server/fleet/model/server-state.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { isActive, type Run } from "@/server/runs/model.ts";
import { SeverityStatus } from "../findings/finding-badges.tsx";
import { IndexPlace, Summary } from "../findings/finding-parts.tsx";
import { findingsHref, subjectHref } from "../findings/finding-view.ts";
import { FixLink } from "../fleet/fix-link.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { refreshIntervalMs } from "../live/refresh-interval.ts";
import { Card } from "../ui/card.tsx";
import { NameLink, TextLink } from "../ui/link.tsx";
import { Verdict } from "../ui/verdict.tsx";
import { CheckBar } from "./check-bar.tsx";
import { CollationCard } from "./collation-card.tsx";
import { CoverageCard, IndexLinks, UncheckedCard } from "./coverage-card.tsx";
import { describeCoverage } from "./coverage-words.ts";
import type { NodeCoverage } from "./integrity-view.ts";
import { ScheduleCard } from "./schedule-card.tsx";

interface IntegrityScreenProps {
  own: NodeCoverage;
  others: NodeCoverage[];
  /** The findings are the open ones of the whole cluster, whichever node they were seen on. */
  corrupt: Page<Finding>;
  collations: Page<Finding>;
  checksums: Finding[];
  /** Collations whose version is all that is left to refresh. */
  versions: Finding[];
  doubted: Page<WatchedIndex>;
  /** The newest checks, under way or ended. */
  runs: Run[];
  nowMs: number;
}

function IntegrityVerdict({ own, corrupt, collations, checksums }: IntegrityScreenProps): ReactNode {
  const { server, coverage } = own;
  const corruptCount = Math.max(corrupt.total, coverage.corrupt.indexCount);
  const isOfStandby = collations.items.every(({ causeKind }) => causeKind.startsWith("standby"));
  const [headline, ...details] = [
    corruptCount > 0 && `${formatCounted(corruptCount, "index is", "indexes are")} corrupt.`,
    checksums.length > 0 && "The server has read pages that failed their checksum.",
    collations.total > 0 &&
      `${formatCounted(collations.total, "index depends", "indexes depend")} on a collation that ${isOfStandby ? "differs on a standby" : "has changed"}.`,
  ].filter(Boolean);
  const here = `${server.cluster.members.length > 1 ? "On this node: " : ""}${describeCoverage(coverage)}`;
  return (
    <Verdict headline={headline ?? describeCoverage(coverage)}>
      {headline && [...details, here].join(" ")}{" "}
      {collations.total === 0 &&
        server.indexCount !== null &&
        "Every snapshot also watches the collations, and raises a finding if one changes."}
    </Verdict>
  );
}

function FindingRow({ finding }: { finding: Finding }): ReactNode {
  return (
    <li className="flex flex-wrap items-center gap-x-6 gap-y-2 border-t px-4 py-2.5 text-sm">
      <div className="wrap-anywhere min-w-0 grow basis-72">
        <p className="flex flex-wrap items-baseline gap-x-3">
          <NameLink href={subjectHref(finding)}>
            {FINDING_KIND_LABELS[finding.kind]}: {finding.name}
          </NameLink>
          <SeverityStatus severity={finding.severity} />
          <IndexPlace index={finding} />
        </p>
        <p className="text-muted">
          <Summary finding={finding} />
        </p>
      </div>
      <FixLink finding={finding} />
    </li>
  );
}

/** A fault stays in view when its finding is snoozed or dismissed. */
function FindingsCard({ own, corrupt, checksums, versions }: IntegrityScreenProps): ReactNode {
  const findings = [...corrupt.items, ...checksums, ...versions];
  const isCut = corrupt.total > corrupt.items.length;
  const unlisted = own.coverage.corruptIndexes.filter(
    ({ indexId }) => !corrupt.items.some((finding) => finding.indexId === indexId),
  );
  if (findings.length + unlisted.length === 0) return null;
  return (
    <Card title="Findings">
      <ul>
        {findings.map((finding) => (
          <FindingRow key={finding.id} finding={finding} />
        ))}
      </ul>
      {(isCut || unlisted.length > 0) && (
        <p className="wrap-anywhere border-t px-4 py-2.5 text-sm">
          {isCut ? (
            <TextLink href={findingsHref({ server: own.server.id, kind: "corrupt" })}>
              All {formatCounted(corrupt.total, "corrupt index", "corrupt indexes")}
            </TextLink>
          ) : (
            <>
              Corrupt, with no open finding: <IndexLinks indexes={unlisted} count={unlisted.length} />.
            </>
          )}
        </p>
      )}
    </Card>
  );
}

export function IntegrityScreen(props: IntegrityScreenProps): ReactNode {
  const { own, others, collations, doubted, runs, nowMs } = props;
  const { server, coverage } = own;
  return (
    <>
      <IntegrityVerdict {...props} />
      <FindingsCard {...props} />
      <CollationCard serverId={server.id} findings={collations.items} indexes={doubted} />
      <CoverageCard title="What has been checked" coverage={coverage}>
        <CheckBar
          path={`/servers/${server.id}/integrity`}
          activeRun={server.activeRuns.find(({ kind }) => kind === "integrity")}
          lastRun={runs.find((run) => !isActive(run))}
          shownProblems={[nodeProblem(server, nowMs)?.reason]}
        />
      </CoverageCard>
      <UncheckedCard coverage={coverage} />
      <ScheduleCard server={server} others={others} />
      <LiveRefresh intervalMs={refreshIntervalMs([server], nowMs)} />
    </>
  );
}
