import type { ReactNode } from "react";
import { formatFindingCounts } from "@/server/format/findings.ts";
import { formatCounted } from "@/server/format/quantities.ts";
import type { FleetTotals } from "@/server/model/api.ts";
import type { Finding } from "@/server/model/finding.ts";
import type { Server } from "@/server/model/server.ts";
import { needsAttention, serverState } from "@/server/model/server-state.ts";
import type { WatchedIndex } from "@/server/model/watched-index.ts";
import { Summary } from "../findings/finding-parts.tsx";
import { SetAsideLinks, type Silence } from "../findings/silence-note.tsx";
import { gainsClearly, LargestGain } from "../indexes/largest-gain.tsx";
import { Link } from "../ui/link.tsx";
import { Verdict } from "../ui/verdict.tsx";

interface FleetVerdictProps {
  totals: FleetTotals;
  servers: Server[];
  worst: Finding | undefined;
  silence: Silence | null;
  ranked: WatchedIndex[];
  nowMs: number;
}

function describeTrouble({ servers, nowMs }: FleetVerdictProps): string | null {
  const troubled = servers.filter((server) => needsAttention(serverState(server, nowMs)));
  if (troubled.length === 0) return null;
  return troubled.length === 1
    ? `${troubled[0]?.name} needs attention.`
    : `${troubled.length} of ${formatCounted(servers.length, "server")} need attention.`;
}

function describeSilence({ totals, silence }: FleetVerdictProps): string {
  if (totals.indexCount === null) return "Nothing has been measured yet.";
  return silence?.blindSpots.length
    ? "No finding is open, but not everything could be judged."
    : "No finding is open, and every snapshot is up to date.";
}

export function FleetVerdict(props: FleetVerdictProps): ReactNode {
  const { totals, worst, silence, ranked } = props;
  const trouble = describeTrouble(props);
  if (!worst) {
    return (
      <Verdict headline={trouble ?? describeSilence(props)}>
        {trouble && `${describeSilence(props)} `}
        {silence?.blindSpots.join(" ")}
        {silence && <SetAsideLinks silence={silence} />}{" "}
        {totals.reclaimableBytes !== null && <LargestGain ranked={ranked} withServer />}{" "}
        {ranked.find(gainsClearly)?.latest?.caveat}
      </Verdict>
    );
  }
  const headline = (
    <>
      {worst.severity === "info" ? "No finding is urgent. The first to read is on" : "Start with"}{" "}
      <Link className="link" href={`/indexes/${worst.indexId}`}>
        {worst.name}
      </Link>{" "}
      on {worst.serverName}. {worst.isSuspected && "Suspected: "}
      <Summary finding={worst} />
    </>
  );
  return (
    <Verdict headline={headline}>
      Open findings: {formatFindingCounts(totals.findingCounts)}.{" "}
      {trouble && (
        <span className="font-medium text-warning">
          {trouble} Findings there may be missing or out of date.
        </span>
      )}
    </Verdict>
  );
}
