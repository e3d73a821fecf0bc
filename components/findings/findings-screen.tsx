import type { ReactNode } from "react";
import { AddServerLink } from "@/components/fleet/add-server-link.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { labelOptions, plainOptions } from "@/components/ui/named.ts";
import { ServerFilter, UrlSegmented, UrlSelect } from "@/components/ui/url-filters.tsx";
import { Verdict as Headline } from "@/components/ui/verdict.tsx";
import {
  explainReclaimable,
  FINDING_KIND_LABELS,
  FINDING_STATE_LABELS,
  formatFindingCounts,
  formatQuiet,
  formatReclaimable,
  SEVERITY_LABELS,
  summariseCorruption,
  totalFindings,
} from "@/server/findings/format.ts";
import { type Finding, type FindingTotals, TRIVIAL_BYTES, type Verdict } from "@/server/findings/model.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { fleetVerdict } from "@/server/fleet/model/server-state.ts";
import {
  formatBytes,
  formatCount,
  formatCounted,
  withUnbrokenSizes,
} from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { refreshIntervalMs } from "../live/refresh-interval.ts";
import { PageHeader } from "../shell/page-header.tsx";
import { Card } from "../ui/card.tsx";
import { onlyNames } from "../ui/named.ts";
import { Pager } from "../ui/pager.tsx";
import { type HeldBack, HeldBackLinks } from "./finding-badges.tsx";
import { FindingTable } from "./finding-table.tsx";
import { type FindingView, findingsHref, listFilters, matchFilters } from "./finding-view.ts";
import { BlindSpots } from "./not-checked.tsx";

const STATES = labelOptions({ ...FINDING_STATE_LABELS, all: "All" });

interface FindingsScreenProps {
  servers: Server[];
  view: FindingView;
  findings: Page<Finding>;
  /** Of all that match the filters, the trivial ones included. */
  totals: FindingTotals;
  heldBack: HeldBack;
  nowMs: number;
}

function verdictOf({ servers, view }: FindingsScreenProps): Verdict {
  return fleetVerdict(servers.filter(({ id }) => view.server === null || id === view.server));
}

function NoFindings(props: FindingsScreenProps): ReactNode {
  const { servers, view, totals } = props;
  const { server, database, kind, severity, state } = view;
  if (servers.length === 0)
    return (
      <>
        No server is watched yet. <AddServerLink />, and its first snapshot will check its indexes.
      </>
    );
  if (totals.trivialCount > 0)
    return `Only trivial findings ${database || kind || severity ? "match these filters" : "are open"}.`;
  if (database || kind || severity)
    return (
      <>
        No finding matches these filters.{" "}
        <TextLink href={findingsHref({ server, state })}>Clear the filters</TextLink>.
      </>
    );
  if (state !== "open" && state !== "all") return `No finding is ${state}.`;
  const verdict = verdictOf(props);
  return `${formatQuiet(verdict)} ${summariseCorruption(verdict.notChecked)}`;
}

function OpenTotals({ view, totals }: FindingsScreenProps): ReactNode {
  const count = totalFindings(totals.counts);
  if (count === 0) return null;
  const isFiltered = view.server || view.database || view.kind || view.severity;
  const open = `${formatCounted(count, isFiltered ? "matching open finding" : "open finding")}: ${formatFindingCounts(totals.counts)}.`;
  const reclaimable = formatReclaimable(totals);
  const corrupt =
    totals.corruptCount > 0 && `${formatCounted(totals.corruptCount, "index is", "indexes are")} corrupt.`;
  // A few reclaimable bytes must not stand above a critical finding.
  const isUrgent = totals.counts.critical > 0 && !corrupt;
  const leading = isUrgent ? [open, reclaimable] : [corrupt, reclaimable, open];
  const [headline = open, ...details] = [...leading, ...explainReclaimable(totals)].filter(
    (sentence) => typeof sentence === "string",
  );
  return <Headline headline={withUnbrokenSizes(headline)}>{details.join(" ")}</Headline>;
}

function TrivialFindings({ view, totals: { trivialCount } }: FindingsScreenProps): ReactNode {
  if (trivialCount === 0) return null;
  const counted = formatCounted(trivialCount, "trivial finding is", "trivial findings are");
  return (
    <p className="border-t px-4 py-2 text-muted text-sm">
      {counted} {view.trivial ? "shown" : "hidden, but counted in the totals"}. Trivial findings are about
      duplicate, redundant or unused indexes under {withUnbrokenSizes(formatBytes(TRIVIAL_BYTES))}.{" "}
      <TextLink href={findingsHref({ ...view, trivial: !view.trivial, page: 1 })}>
        {view.trivial ? "Hide" : "Show"} trivial findings
      </TextLink>
    </p>
  );
}

function FoldedCollations({ view, findings, totals }: FindingsScreenProps): ReactNode {
  const count = totalFindings(totals.counts) - (view.trivial ? 0 : totals.trivialCount) - findings.total;
  if (count <= 0 || !listFilters(view).collations) return null;
  return (
    <p className="border-t px-4 py-2 text-muted text-sm">
      A collation has changed under {formatCounted(count, "more index", "more indexes")} than this list shows.{" "}
      <TextLink href={findingsHref({ ...view, kind: "collation-changed", page: 1 })}>
        Show them all, unique ones first
      </TextLink>
    </p>
  );
}

export function FindingsScreen(props: FindingsScreenProps): ReactNode {
  const { servers, view, findings, totals, heldBack, nowMs } = props;
  const isOpen = view.state === "open";
  const filters = listFilters(view);
  const count = totalFindings(totals.counts);
  const databases = [...new Set([...totals.databases, view.database])].filter(Boolean);
  const showsOpen = isOpen || view.state === "all";
  return (
    <>
      <PageHeader title="Findings" />
      {isOpen && <OpenTotals {...props} />}
      {showsOpen && <BlindSpots gaps={verdictOf(props).notChecked} linksServers />}
      {servers.length > 0 && (
        <div className="flex flex-wrap items-center gap-2 [&>select]:w-40 max-sm:[&>select]:grow">
          <div className="grow max-sm:basis-full">
            <UrlSegmented name="state" label="State" options={STATES} />
          </div>
          <ServerFilter servers={onlyNames(servers)} />
          <UrlSelect
            name="database"
            label="Database"
            allLabel="All databases"
            options={plainOptions(databases)}
          />
          <UrlSelect
            name="kind"
            label="Kind"
            allLabel="All kinds"
            options={labelOptions(FINDING_KIND_LABELS)}
          />
          <UrlSelect
            name="severity"
            label="Severity"
            allLabel="All severities"
            options={labelOptions(SEVERITY_LABELS)}
          />
        </div>
      )}
      <Card
        title={view.state === "closed" ? "Newest first" : "Worst first"}
        description={
          <>
            {findings.total < count && `Showing ${formatCount(findings.total)} of `}
            {formatCounted(count, view.state === "all" ? "finding" : `${view.state} finding`)}.
            {isOpen && <HeldBackLinks counts={heldBack} server={view.server} database={view.database} />}
          </>
        }
        actions={
          count > 0 && (
            <ExportMenu
              label={`Every matching finding${findings.total < count ? (filters.collations && totals.trivialCount === 0 ? ", hidden ones too" : ", trivial ones too") : ""}`}
              path="/findings"
              query={matchFilters(view)}
            />
          )
        }
      >
        <FoldedCollations {...props} />
        {isOpen && <TrivialFindings {...props} />}
        {/* The key drops the selection when the filters change, and keeps it over pages and refreshes. */}
        <FindingTable
          key={JSON.stringify(filters)}
          page={findings}
          filters={filters}
          empty={<NoFindings {...props} />}
        />
        <Pager page={findings} hrefFor={(page) => findingsHref({ ...view, page })} />
      </Card>
      <LiveRefresh intervalMs={refreshIntervalMs(servers, nowMs)} />
    </>
  );
}
