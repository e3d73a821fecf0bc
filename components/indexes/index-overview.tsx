import clsx from "clsx";
import type { ReactNode } from "react";
import { isScanned } from "@/server/catalog/format.ts";
import { accessMethodOf } from "@/server/catalog/model/access-methods.ts";
import type { Finding } from "@/server/findings/model.ts";
import type { Forecast } from "@/server/forecast/model.ts";
import type { History } from "@/server/history/model.ts";
import type { IndexIntegrity } from "@/server/integrity/model.ts";
import type { Thresholds } from "@/server/thresholds/model.ts";
import type { StoredProof } from "@/server/workload/proof/model.ts";
import { Needs } from "../accounts/access.tsx";
import { DecayCharts } from "../history/decay-charts.tsx";
import { LastCheck } from "../integrity/index-integrity.tsx";
import { TextLink } from "../ui/link.tsx";
import { MovedAnchors } from "../ui/moved-anchors.tsx";
import { ChangeLine } from "../workload/proofs.tsx";
import { ExactScan } from "./exact-scan.tsx";
import { IndexFindings } from "./index-findings.tsx";
import { activeRunOf, IndexFrame, type IndexPage } from "./index-frame.tsx";
import { SkipNotices, StaleNotice } from "./index-header.tsx";
import { indexTabHref } from "./index-tabs.ts";
import { KeyFigures } from "./key-figures.tsx";

/** The ways to newer or better figures. */
function MeasureAgain({ page }: { page: IndexPage }): ReactNode {
  const { index } = page;
  const { id, serverId, bestSource, latest } = index;
  const { extensionFunction, hasPageModel, hasLeaves } = accessMethodOf(index);
  if (!index.isValid || index.droppedAt || !index.isWatched || !(extensionFunction || hasPageModel))
    return null;
  return (
    <>
      {!isScanned(bestSource) && (
        <TextLink href={`/servers/${serverId}/databases#sources`}>Unlock a better source</TextLink>
      )}
      {latest?.source === "estimate" && hasLeaves && bestSource !== "estimate" && bestSource !== "rows" && (
        <Needs role="admin">
          <TextLink href={`/servers/${serverId}/edit#budget`}>Change the budget</TextLink>
        </Needs>
      )}
      <Needs role="operator">
        <ExactScan indexId={id} source={bestSource ?? "estimate"} knownRun={activeRunOf(page, "snapshot")} />
      </Needs>
    </>
  );
}

interface IndexOverviewProps {
  page: IndexPage;
  history: History;
  /** The worst of each state, out of `findingCount`. */
  findings: Finding[];
  findingCount: number;
  forecast: Forecast;
  thresholds: Thresholds;
  integrity: IndexIntegrity;
  /** Of its last change. */
  proof: StoredProof | undefined;
}

export function IndexOverview({
  page,
  history,
  integrity,
  proof,
  ...verdict
}: IndexOverviewProps): ReactNode {
  const { index, server, query, range, nowMs } = page;
  // A finding with its fix is tall. Beside it, the figures and the charts stay on the first screen.
  const isSplit = verdict.findings.some(({ state }) => state === "open" || state === "waiting");
  return (
    <IndexFrame page={page} tab="overview">
      <div className={clsx("grid grid-cols-1 items-start gap-4", isSplit && "xl:grid-cols-2")}>
        <div className="flex flex-col gap-2">
          <IndexFindings page={page} {...verdict}>
            <StaleNotice {...{ index, server, nowMs }} />
            <SkipNotices index={index} />
            {!integrity.unavailableReason && <LastCheck indexId={index.id} integrity={integrity} />}
            {proof && <ChangeLine proof={proof} />}
          </IndexFindings>
        </div>
        <div className="flex flex-col gap-3">
          <KeyFigures index={index} action={<MeasureAgain page={page} />} />
          <DecayCharts {...{ index, history, nowMs }} from={query.from} isStacked={isSplit} />
        </div>
      </div>
      <MovedAnchors
        to={{
          partitions: indexTabHref(index.id, "partitions", range),
          thresholds: indexTabHref(index.id, "thresholds", range),
        }}
      />
    </IndexFrame>
  );
}
