import type { ReactNode } from "react";
import type { Server } from "@/server/model/server.ts";
import { SERVER_STATES, serverState } from "@/server/model/server-state.ts";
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

/** Why a server's figures are not being renewed, if they are not. */
export function ServerNotice({ server, nowMs }: ServerAt): ReactNode {
  const { lastRun, paused } = server;
  return (
    <>
      {lastRun?.status === "failed" && (
        <Notice
          tone="danger"
          title={
            <>
              The last snapshot failed <Age at={lastRun.finishedAt ?? lastRun.queuedAt} />
            </>
          }
        >
          {lastRun.error}
        </Notice>
      )}
      {serverState(server, nowMs) === "stale" && (
        <Notice tone="warning" title="These figures are stale">
          At least two scheduled snapshots have not arrived. The server's recent runs may show why.
        </Notice>
      )}
      {paused && (
        <Notice tone="neutral" title="This server is paused">
          Nothing runs on a schedule until you resume it.
        </Notice>
      )}
    </>
  );
}
