import type { ReactNode } from "react";
import { ServerNotice } from "@/components/fleet/server/server-status.tsx";
import type { Server } from "@/server/fleet/model/server.ts";
import type { WatchedIndex } from "@/server/indexes/model.ts";
import { Link } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";
import { Age, Instant } from "../ui/time.tsx";

function Deferral({
  index: { postponed, unchangedAt, latest, skipReason },
}: {
  index: WatchedIndex;
}): ReactNode {
  if (postponed) {
    return (
      <Notice tone="neutral" title="Postponed to a later run">
        <Link className="link" href={`/runs/${postponed.runId}`}>
          The last snapshot
        </Link>
        , <Age at={postponed.at} />, had no budget left to scan this index.
        {latest && " Until its turn comes, it keeps the figures below."}
      </Notice>
    );
  }
  if (!unchangedAt || skipReason) return null;
  return (
    <Notice tone="neutral" title="Unchanged, so not read again">
      When checked <Age at={unchangedAt} />, its table had shown no writes and no vacuum since the figures
      below. Such a check adds no point to the charts.
    </Notice>
  );
}

interface IndexNoticesProps {
  index: WatchedIndex;
  server: Server;
  nowMs: number;
}

/** Why an index's figures are not being renewed, if they are not. */
export function IndexNotices({ index, server, nowMs }: IndexNoticesProps): ReactNode {
  if (index.droppedAt) {
    return (
      <Notice tone="neutral" title="These are its last figures">
        A snapshot found it gone at <Instant at={index.droppedAt} />. It counts in no total.
      </Notice>
    );
  }
  if (!index.isWatched) {
    return (
      <Notice tone="neutral" title="Its database is no longer watched">
        The server's patterns leave out {index.database}, or another server watches it. The history so far is
        kept.
      </Notice>
    );
  }
  const isTold = index.checks.notChecked.some(({ reason }) => reason === index.skipReason);
  return (
    <>
      <ServerNotice server={server} nowMs={nowMs} />
      {index.skipReason && index.isValid && !isTold && (
        <Notice tone="neutral" title="Its pages were not read">
          {index.skipReason}
        </Notice>
      )}
      <Deferral index={index} />
    </>
  );
}
