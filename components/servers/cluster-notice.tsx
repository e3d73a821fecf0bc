import type { ReactNode } from "react";
import { ownNode, type Server, scannedInstead } from "@/server/fleet/model/server.ts";
import { Link } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";

export function ClusterNotice({ server }: { server: Server }): ReactNode {
  const warning = ownNode(server)?.warning;
  const scanned = scannedInstead(server);
  if (!scanned) return null;
  return (
    <Notice tone={warning ? "warning" : "neutral"} title={warning ?? "This node gives only its usage"}>
      The figures below belong to{" "}
      <a className="link" href="#cluster">
        its cluster
      </a>
      , where{" "}
      <Link className="link" href={`/servers/${scanned.serverId}`}>
        {scanned.name}
      </Link>{" "}
      is scanned.
    </Notice>
  );
}
