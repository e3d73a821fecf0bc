import type { ReactNode } from "react";
import { type HeldBack, HeldBackLinks } from "@/components/findings/finding-badges.tsx";
import { subjectHref } from "@/components/findings/finding-view.ts";
import { gainsClearly, LargestGain } from "@/components/indexes/gains.tsx";
import { formatFindingCounts, formatQuiet, PRODUCT_GAPS, summariseLimits } from "@/server/findings/format.ts";
import type { Finding } from "@/server/findings/model.ts";
import type { FleetTotals, Server } from "@/server/fleet/model/server.ts";
import { fleetVerdict } from "@/server/fleet/model/server-state.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { Summary } from "../findings/finding-parts.tsx";
import { BlindSpots } from "../findings/not-checked.tsx";
import { Link } from "../ui/link.tsx";
import { Verdict } from "../ui/verdict.tsx";

interface FleetVerdictProps {
  totals: FleetTotals;
  servers: Server[];
  worst: Finding | undefined;
  heldBack: HeldBack | null;
  ranked: WatchedIndex[];
}

function Worst({ finding }: { finding: Finding }): ReactNode {
  return (
    <>
      {finding.severity === "info" ? "No finding is urgent. The first to read is on" : "Start with"}{" "}
      <Link className="link" href={subjectHref(finding)}>
        {finding.name}
      </Link>{" "}
      on {finding.serverName}. {finding.isSuspected && "Suspected: "}
      <Summary finding={finding} />
    </>
  );
}

export function FleetVerdict({ totals, servers, worst, heldBack, ranked }: FleetVerdictProps): ReactNode {
  const verdict = fleetVerdict(servers);
  const { notChecked, waitingCount } = verdict;
  const quiet = totals.indexCount === null ? "Nothing has been measured yet." : formatQuiet(verdict);
  return (
    <>
      {worst ? (
        <Verdict headline={<Worst finding={worst} />}>
          Open findings: {formatFindingCounts(totals.findingCounts)}.
          <HeldBackLinks counts={{ waiting: waitingCount, snoozed: 0, dismissed: 0 }} />
        </Verdict>
      ) : (
        <Verdict headline={quiet}>
          {totals.reclaimableBytes !== null && <LargestGain ranked={ranked} withServer />}{" "}
          {ranked.find(gainsClearly)?.latest?.caveat}
          {heldBack && <HeldBackLinks counts={heldBack} />}{" "}
          {totals.indexCount !== null && summariseLimits(PRODUCT_GAPS)}
        </Verdict>
      )}
      {(totals.indexCount !== null || servers.some(({ report }) => report)) && (
        <BlindSpots gaps={notChecked} linksServers />
      )}
    </>
  );
}
