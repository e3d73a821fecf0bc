import type { ReactNode } from "react";
import { Tabs } from "@/components/ui/tabs.tsx";
import type { Server } from "@/server/fleet/model/server.ts";
import { ServerControls } from "./server-controls.tsx";
import { ServerStatus } from "./server-status.tsx";

interface ServerFrameProps {
  server: Server;
  nowMs: number;
  children: ReactNode;
}

/** The header and the tabs that all of a server's pages share. */
export function ServerFrame({ server, nowMs, children }: ServerFrameProps): ReactNode {
  const path = `/servers/${server.id}`;
  const tabs = [
    { href: path, label: "Indexes" },
    { href: `${path}/streaming`, label: "Streaming" },
  ];
  return (
    <ServerControls server={server} badges={<ServerStatus server={server} nowMs={nowMs} />}>
      <Tabs label="Server" tabs={tabs} />
      {children}
    </ServerControls>
  );
}
