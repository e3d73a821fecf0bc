import { Fragment, type ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { TextLink } from "@/components/ui/link.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { Status } from "@/components/ui/status.tsx";
import { Age } from "@/components/ui/time.tsx";
import type { WatchedDatabase } from "@/server/catalog/model/listing.ts";
import { type Server, scannedInstead } from "@/server/fleet/model/server.ts";
import {
  type NodeProblem,
  nodeProblem,
  SERVER_STATES,
  serverState,
} from "@/server/fleet/model/server-state.ts";
import { formatNames } from "@/server/platform/format/quantities.ts";

interface ServerAt {
  server: Server;
  nowMs: number;
}

export function ServerStatus({ server, nowMs }: ServerAt): ReactNode {
  const { tone, label } = SERVER_STATES[serverState(server, nowMs)];
  return <Status tone={tone}>{label}</Status>;
}

function failureTitle({ report, lastRun }: Server): ReactNode {
  const isOfRun =
    lastRun?.status === "failed" &&
    !(report?.connected === false && report.checkedAt > (lastRun.finishedAt ?? ""));
  const at = isOfRun ? lastRun.finishedAt : report?.checkedAt;
  return (
    <>
      The last {isOfRun ? "snapshot" : "connection attempt"} failed {at && <Age at={at} />}
    </>
  );
}

const TITLES: Partial<Record<NodeProblem["state"], string>> = {
  stale: "These figures are stale",
  paused: "This server is paused",
  misplaced: "This node may not belong to its cluster",
};

/** Why a server's figures are not being renewed, if they are not. */
export function ServerNotice({ server, nowMs }: ServerAt): ReactNode {
  const trouble = nodeProblem(server, nowMs);
  if (!trouble) return null;
  const { state, reason } = trouble;
  const title = state === "failing" ? failureTitle(server) : TITLES[state];
  return (
    title && (
      <Notice
        tone={state === "failing" ? "danger" : state === "paused" ? "neutral" : "warning"}
        title={title}
      >
        {reason}{" "}
        {state === "misplaced" && (
          <TextLink href={`/servers/${server.id}/settings#cluster`}>See its nodes</TextLink>
        )}
        {state === "failing" && (
          <Needs role="admin">
            <TextLink href={`/servers/${server.id}/edit`}>Edit the connection</TextLink>
          </Needs>
        )}
        {state === "paused" && (
          <Needs role="admin">
            <TextLink href={`/servers/${server.id}/settings`}>Resume it in its settings</TextLink>
          </Needs>
        )}
      </Notice>
    )
  );
}

export function ClusterNotice({ server }: { server: Server }): ReactNode {
  const scanned = scannedInstead(server);
  if (!scanned) return null;
  return (
    <Notice tone="neutral" title="Only index scans are counted on this node">
      The figures below are those of{" "}
      <TextLink href={`/servers/${server.id}/settings#cluster`}>its cluster</TextLink>, and were measured on{" "}
      <TextLink href={`/servers/${scanned.serverId}`}>{scanned.name}</TextLink>.
    </Notice>
  );
}

const MOST_NAMES = 3;

/** Says where the databases are that another server watches, because it is the same node. */
export function DuplicateNotice({ databases }: { databases: WatchedDatabase[] }): ReactNode {
  const others = new Map(
    databases.flatMap(({ watchedThrough: other }) => (other ? [[other.serverId, other.name]] : [])),
  );
  if (others.size === 0) return null;
  const namesThrough = (serverId: number): string[] =>
    databases.flatMap(({ name, watchedThrough }) => (watchedThrough?.serverId === serverId ? name : []));
  return (
    <Notice tone="neutral" title="This node was added more than once">
      {[...others].map(([serverId, name]) => (
        <Fragment key={serverId}>
          <TextLink href={`/servers/${serverId}`}>{name}</TextLink> watches{" "}
          {formatNames(namesThrough(serverId), MOST_NAMES)}.{" "}
        </Fragment>
      ))}
      Each database is counted once, so look there for its figures, findings and rebuilds. This server takes
      over a database if the other one is paused or removed, excludes it, or cannot connect to it.
    </Notice>
  );
}
