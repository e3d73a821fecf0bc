import type { ReactNode } from "react";
import { Tabs } from "@/components/ui/tabs.tsx";
import type { Server } from "@/server/fleet/model/server.ts";
import { ServerHeader } from "./server-header.tsx";
import { ServerNotice, ServerStatus } from "./server-status.tsx";

interface ServerFrameProps {
  server: Server;
  nowMs: number;
  children: ReactNode;
}

/** The header and the tabs that all of a server's pages share. */
export function ServerFrame({ server, nowMs, children }: ServerFrameProps): ReactNode {
  const path = `/servers/${server.id}`;
  const tabs = [
    { href: path, label: "Indexes", count: server.indexCount },
    { href: `${path}/advisor`, label: "Advisor" },
    { href: `${path}/integrity`, label: "Integrity" },
    { href: `${path}/streaming`, label: "Streaming" },
    { href: `${path}/space`, label: "Space" },
    { href: `${path}/plan`, label: "Plan" },
    { href: `${path}/databases`, label: "Databases" },
    { href: `${path}/runs`, label: "Runs" },
    { href: `${path}/maintenance`, label: "Maintenance" },
    { href: `${path}/settings`, label: "Settings" },
  ];
  return (
    <>
      <ServerHeader server={server} badges={<ServerStatus server={server} nowMs={nowMs} />} />
      <Tabs label="Server" tabs={tabs} />
      <ServerNotice server={server} nowMs={nowMs} />
      {children}
    </>
  );
}
