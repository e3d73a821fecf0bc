import type { ReactNode } from "react";
import { BlindSpots, GapList } from "@/components/findings/not-checked.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { listChecks } from "@/server/findings/format.ts";
import { FINDING_STATES, type Finding, isSetAside, SEVERITIES } from "@/server/findings/model.ts";
import { nodeProblem } from "@/server/fleet/model/server-state.ts";
import type { Forecast } from "@/server/forecast/model.ts";
import { indexGaps } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatCount, formatCounted, withUnbrokenSizes } from "@/server/platform/format/quantities.ts";
import type { Thresholds } from "@/server/thresholds/model.ts";
import { FindingBadges } from "../findings/finding-badges.tsx";
import { FindingCard } from "../findings/finding-card.tsx";
import { findingsHref } from "../findings/finding-view.ts";
import { ForecastSummary } from "../forecast/forecast-summary.tsx";
import { Fold, FoldedSection } from "../ui/fold.tsx";
import { Verdict } from "../ui/verdict.tsx";
import type { IndexPage } from "./index-frame.tsx";
import { indexTabHref } from "./index-tabs.ts";
import { indexVerdict } from "./index-verdict.ts";

/** What an index's verdict rests on, and what it leaves open. */
function IndexChecks({ index }: { index: WatchedIndex }): ReactNode {
  const { passed } = index.checks;
  const gaps = indexGaps(index);
  const limits = gaps.filter(({ isBlindSpot }) => !isBlindSpot);
  return (
    <>
      <BlindSpots gaps={gaps} />
      <Fold label="What was checked, and what was not">
        {passed.length > 0 && (
          <p className="text-sm">
            <span className="text-muted">Passed:</span> {listChecks(passed)}.
          </p>
        )}
        {limits.length > 0 && (
          <>
            <p className="text-muted text-sm">Not checked:</p>
            <GapList gaps={limits} />
          </>
        )}
      </Fold>
    </>
  );
}

interface IndexFindingsProps {
  page: IndexPage;
  findings: Finding[];
  /** With its partitions', an index can have more than are given. */
  findingCount: number;
  forecast: Forecast;
  thresholds: Thresholds;
  /** Notices that qualify the verdict. */
  children: ReactNode;
}

function countByState(findings: Finding[]): string {
  return FINDING_STATES.flatMap((state) => {
    const count = findings.filter((finding) => finding.state === state).length;
    return count > 0 ? `${formatCount(count)} ${state}` : [];
  }).join(", ");
}

/** The worst open finding in full, the others a line each, and with none, why not. */
export function IndexFindings({
  page: { index, server, range, nowMs },
  findings,
  findingCount,
  forecast,
  thresholds,
  children,
}: IndexFindingsProps): ReactNode {
  // Of equals, a partitioned index's own finding comes first: its statements cover the partitions too.
  const rank = ({ kind, severity, indexId }: Finding): number =>
    kind === "corrupt" ? -1 : 2 * SEVERITIES.indexOf(severity) + Number(indexId !== index.id);
  const [worst, ...others] = findings
    .filter(({ state }) => state === "open")
    .sort((a, b) => rank(a) - rank(b));
  // These stay in view: one that is about to open, a dismissal that has outlived its finding, and the undo of a drop.
  const isShown = (finding: Finding): boolean =>
    finding.state === "waiting" ||
    (index.droppedAt === null
      ? finding.state === "closed" && isSetAside(finding)
      : finding.actions.some(({ undoStatement }) => undoStatement));
  const notOpen = findings.filter(({ state }) => state !== "open");
  const quiet = notOpen.filter((finding) => !isShown(finding));
  const heldBackCount = notOpen.filter(({ state }) => state !== "closed").length;
  const isCurrent = index.isWatched && !nodeProblem(server, nowMs)?.isBlindSpot;
  const { headline, details } = indexVerdict(index, { thresholds, heldBackCount, isCurrent });
  const card = (finding: Finding): ReactNode => (
    <FindingCard key={finding.id} finding={finding} nowMs={nowMs} showsIndex={finding.indexId !== index.id} />
  );
  return (
    <>
      {worst ? (
        <section aria-label="Verdict" className="flex flex-col gap-2">
          {card(worst)}
          {others.map((finding) => (
            <FoldedSection
              key={finding.id}
              title={<FindingBadges findings={[finding]} />}
              note={`${finding.indexId === index.id ? "" : `${finding.name}: `}${finding.summary}`}
            >
              {card(finding)}
            </FoldedSection>
          ))}
        </section>
      ) : (
        <Verdict headline={headline}>{withUnbrokenSizes(details.join(" "))}</Verdict>
      )}
      {forecast.crossing && !index.droppedAt && (
        <p className="max-w-4xl text-pretty">
          <ForecastSummary {...{ forecast, nowMs }} />{" "}
          <TextLink href={indexTabHref(index.id, "history", range)}>See the forecast</TextLink>.
        </p>
      )}
      {children}
      {!index.droppedAt && <IndexChecks index={index} />}
      {notOpen.filter(isShown).map(card)}
      {quiet.length > 0 && <Fold label={`Other findings: ${countByState(quiet)}`}>{quiet.map(card)}</Fold>}
      {findingCount > findings.length && (
        <p className="text-muted text-sm">
          Its partitions have {formatCounted(findingCount - findings.length, "more finding")}. See{" "}
          <TextLink href={findingsHref({ server: index.serverId })}>all findings of its server</TextLink>.
        </p>
      )}
    </>
  );
}
