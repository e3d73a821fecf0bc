import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { FindingCountsLink, type HeldBack, HeldBackLinks } from "@/components/findings/finding-badges.tsx";
import { findingsHref } from "@/components/findings/finding-view.ts";
import { changesHref } from "@/components/fleet/changes/change-view.ts";
import { MostBloat } from "@/components/indexes/reclaimable.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { Verdict } from "@/components/ui/verdict.tsx";
import { totalFindings } from "@/server/findings/format.ts";
import type { Finding } from "@/server/findings/model.ts";
import { isOnlyDuplicate, type Server } from "@/server/fleet/model/server.ts";
import { formatNothingToFix } from "@/server/indexes/format.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { formatBytes, formatCounted } from "@/server/platform/format/quantities.ts";
import { FixLink } from "../fix-link.tsx";
import { StartWith } from "../start-with.tsx";

interface ServerVerdictProps {
  server: Server;
  worst: Finding | undefined;
  ranked: WatchedIndex[];
  heldBack: HeldBack;
}

function Unmeasured({ server }: { server: Server }): ReactNode {
  if (server.lastRun?.status === "failed") {
    return <Verdict headline="Leafwatch has not been able to measure this server." />;
  }
  if (server.activeRuns.length > 0) return <Verdict headline="The first snapshot is under way." />;
  return (
    <Verdict headline="Nothing has been measured yet.">
      <Needs role="operator" otherwise="An operator can take the first snapshot.">
        “Snapshot now” takes the first snapshot.
      </Needs>
    </Verdict>
  );
}

function Bloat({ server, ranked }: ServerVerdictProps): ReactNode {
  const { indexCount, sizeBytes, reclaimableBytes } = server;
  if (indexCount === 0)
    return (
      <>
        Leafwatch found no indexes here.{" "}
        <TextLink href={`/servers/${server.id}/space`}>See the tables</TextLink>.
      </>
    );
  if (reclaimableBytes === null)
    return `Leafwatch sees ${formatCounted(indexCount ?? 0, "index", "indexes")} here${sizeBytes === null ? "" : `, ${formatBytes(sizeBytes)} in all`}, but cannot tell how bloated they are.`;
  return <MostBloat ranked={ranked} />;
}

export function ServerVerdict(props: ServerVerdictProps): ReactNode {
  const { server, worst } = props;
  if (isOnlyDuplicate(server)) return <Verdict headline="Its indexes are watched through another server." />;
  if (server.indexCount === null) return <Unmeasured server={server} />;
  if (server.indexCount === 0 && !server.tableCount && !worst) {
    return (
      <Verdict headline="Leafwatch found no indexes or tables to watch here.">
        If you meant other databases,{" "}
        <Needs role="admin" otherwise="ask an admin to edit">
          edit
        </Needs>{" "}
        the patterns that include and exclude them.
      </Verdict>
    );
  }
  return (
    <Verdict
      headline={
        worst ? <StartWith finding={worst} /> : formatNothingToFix(server.findingCounts, server.verdict)
      }
    >
      {worst ? <span className="line-clamp-2 max-sm:line-clamp-4">{worst.cause}</span> : <Bloat {...props} />}
      <HeldBackLinks counts={props.heldBack} server={server.id} />
      <span className="mt-2 flex flex-wrap items-center gap-x-5 gap-y-1 text-sm">
        {worst && <FixLink variant="primary" finding={worst} />}
        {totalFindings(server.findingCounts) > 0 && (
          <FindingCountsLink counts={server.findingCounts} serverId={server.id} />
        )}
        <TextLink href={findingsHref({ server: server.id })}>All findings</TextLink>
        <TextLink href={changesHref({ server: server.id })}>What changed</TextLink>
      </span>
    </Verdict>
  );
}
