import type { ReactNode } from "react";
import type { Finding } from "@/server/findings/model.ts";
import { formatCheck, formatMethods } from "@/server/integrity/format.ts";
import type { IndexIntegrity, NodeIntegrity, PastCheck } from "@/server/integrity/model.ts";
import { formatShare } from "@/server/platform/format/quantities.ts";
import type { Run } from "@/server/runs/model.ts";
import { FixLink } from "../fleet/fix-link.tsx";
import { indexTabHref } from "../indexes/index-tabs.ts";
import { Card, CardBody } from "../ui/card.tsx";
import { TextLink } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";
import { Tag } from "../ui/status.tsx";
import { type Column, nameColumn, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";
import { Verdict } from "../ui/verdict.tsx";
import { CheckBar } from "./check-bar.tsx";
import {
  CheckBasis,
  CheckSummary,
  FaultTable,
  ResultStatus,
  standingCheck,
  WithCommands,
} from "./check-result.tsx";
import { CoverageCard, IndexLinks, UncheckedCard } from "./coverage-card.tsx";
import { describeCoverage } from "./coverage-words.ts";

interface IndexIntegrityProps {
  indexId: number;
  integrity: IndexIntegrity;
  /** An open finding of corruption, or else of a changed collation. */
  finding: Finding | undefined;
  /** Its checks that are under way, on any node. */
  activeRuns: Run[];
}

function Checker({
  indexId,
  integrity,
  activeRuns,
  serverId,
}: IndexIntegrityProps & { serverId: number }): ReactNode {
  if (integrity.unavailableReason) return null;
  const activeRun = activeRuns.find((run) => run.serverId === serverId);
  return <CheckBar path={`/indexes/${indexId}/integrity`} {...{ serverId, activeRun }} />;
}

/** What has happened since the check that stands. */
function Since({ node }: { node: NodeIntegrity }): ReactNode {
  const { latest, isDue, fullCheckFraction } = node;
  const isLater = latest && latest.result !== standingCheck(node)?.result;
  return (
    <>
      {isLater && latest.result === "unchecked" && (
        <Notice tone="warning" title="The latest attempt came to no result">
          <CheckBasis check={latest} /> <WithCommands text={formatCheck(latest)} />
        </Notice>
      )}
      {isLater && latest.result === "passed" && (
        <Notice tone="neutral" title="A later check did not meet the fault">
          That does not clear it. Only a rebuild does, or a full check by a method that can see it.
        </Notice>
      )}
      {fullCheckFraction === null ? (
        isDue && <p className="text-sm">A full check is waiting for its turn.</p>
      ) : (
        <p className="text-sm">
          A full check has come {formatShare(fullCheckFraction, 1)} of the way. The next one goes on from
          there.
        </p>
      )}
    </>
  );
}

function NodeCard({ node, ...props }: IndexIntegrityProps & { node: NodeIntegrity }): ReactNode {
  const { nodes, history, unavailableReason } = props.integrity;
  const check = standingCheck(node);
  const wasChecked = history.some(({ serverId }) => serverId === node.serverId);
  const none = wasChecked
    ? "Not checked since it was rebuilt or replaced."
    : "Not checked for corruption yet.";
  return (
    <Card
      title={nodes.length > 1 ? `Integrity on ${node.serverName}` : "Integrity"}
      actions={<ResultStatus result={check?.result} />}
    >
      <CardBody>
        {check ? (
          <CheckSummary check={check} />
        ) : (
          !unavailableReason && <p className="font-medium text-[15px]">{none}</p>
        )}
        {unavailableReason && <p className="text-muted text-sm">{unavailableReason}</p>}
        <Since node={node} />
      </CardBody>
      {node.corruption && <FaultTable faults={node.corruption.faults} />}
      <Checker {...props} serverId={node.serverId} />
    </Card>
  );
}

function History({ history, nodes }: IndexIntegrity): ReactNode {
  if (history.length === 0) return null;
  const columns: Column<PastCheck>[] = [
    { header: "Result", cell: ({ result }) => <ResultStatus result={result} /> },
    {
      header: "What it showed",
      fill: true,
      cell: (check) => (
        <div className="wrap-anywhere">
          <p>
            <WithCommands text={formatCheck(check)} /> {!check.isCurrent && <Tag>earlier file</Tag>}
          </p>
          <p className="text-muted text-xs">{formatMethods(check)}</p>
        </div>
      ),
    },
    ...(nodes.length > 1 ? [nameColumn<PastCheck>("Node", ({ serverName }) => serverName)] : []),
    { header: "When", numeric: true, cell: ({ checkedAt }) => <Age at={checkedAt} /> },
  ];
  return (
    <Card title="Recent checks">
      <Table label="Recent checks" columns={columns} rows={history} rowKey={(_, position) => position} />
    </Card>
  );
}

export function IndexIntegrityTab(props: IndexIntegrityProps): ReactNode {
  const { integrity, finding } = props;
  const { partitions, nodes, defaultServerId } = integrity;
  return (
    <>
      {finding && (
        <div className="flex flex-wrap items-center justify-between gap-x-6 gap-y-2">
          <Verdict
            headline={`${finding.indexId === props.indexId ? "" : `${finding.name}: `}${finding.summary}`}
          />
          <FixLink variant="primary" finding={finding} />
        </div>
      )}
      {partitions ? (
        <>
          <CoverageCard title="Its partitions" coverage={partitions}>
            {partitions.corrupt.indexCount > 0 && (
              <p className="wrap-anywhere border-t px-4 py-2.5 text-sm">
                Corrupt:{" "}
                <IndexLinks indexes={partitions.corruptIndexes} count={partitions.corrupt.indexCount} />.
              </p>
            )}
            <Checker {...props} serverId={defaultServerId} />
          </CoverageCard>
          <UncheckedCard coverage={partitions} />
        </>
      ) : (
        nodes.map((node) => <NodeCard key={node.serverId} {...props} node={node} />)
      )}
      <History {...integrity} />
    </>
  );
}

/** For an index's overview: the worst that any node knows. */
export function LastCheck({
  indexId,
  integrity: { nodes, partitions },
}: Pick<IndexIntegrityProps, "indexId" | "integrity">): ReactNode {
  const checks = nodes.flatMap((node) => standingCheck(node) ?? []);
  const [check] = ["corrupt", "passed", "unchecked"].flatMap((worst) =>
    checks.filter(({ result }) => result === worst),
  );
  const said = partitions
    ? describeCoverage(partitions)
    : check
      ? formatCheck(check)
      : "Not checked for corruption yet.";
  return (
    <p className="wrap-anywhere max-w-4xl text-pretty text-sm">
      <TextLink href={indexTabHref(indexId, "integrity")}>Integrity</TextLink>
      {check && nodes.length > 1 && ` on ${check.serverName}`}:{" "}
      {check?.result === "unchecked" && "Not checked. "}
      <WithCommands text={said} /> <span className="text-muted">{check && <CheckBasis check={check} />}</span>
    </p>
  );
}
