import type { ReactNode } from "react";
import type { Server } from "@/server/fleet/model/server.ts";
import {
  type NodeTrouble,
  nodeTrouble,
  SERVER_STATES,
  serverState,
} from "@/server/fleet/model/server-state.ts";
import { Notice } from "../ui/notice.tsx";
import { Status } from "../ui/status.tsx";
import { Age } from "../ui/time.tsx";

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
      The last {isOfRun ? "snapshot" : "try to connect"} failed {at && <Age at={at} />}
    </>
  );
}

const TITLES: Partial<Record<NodeTrouble["state"], string>> = {
  stale: "These figures are stale",
  paused: "This server is paused",
};

/** Why a server's figures are not being renewed, if they are not. */
export function ServerNotice({ server, nowMs }: ServerAt): ReactNode {
  const trouble = nodeTrouble(server, nowMs);
  if (!trouble) return null;
  const { state, reason } = trouble;
  const title = state === "failing" ? failureTitle(server) : TITLES[state];
  return (
    title && (
      <Notice
        tone={SERVER_STATES[state].tone === "danger" ? "danger" : state === "stale" ? "warning" : "neutral"}
        title={title}
      >
        {reason}
      </Notice>
    )
  );
}
