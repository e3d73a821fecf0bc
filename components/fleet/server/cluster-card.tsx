import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { Card } from "@/components/ui/card.tsx";
import { Link } from "@/components/ui/link.tsx";
import { Status, Tag } from "@/components/ui/status.tsx";
import { type Column, Table } from "@/components/ui/table.tsx";
import type { ClusterMember } from "@/server/clusters/model.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { UNKNOWN } from "@/server/platform/format/quantities.ts";
import { PreferNode, SplitServer } from "./cluster-actions.tsx";

function NodeName({ node, isOwn }: { node: ClusterMember; isOwn: boolean }): ReactNode {
  return (
    <>
      <div className="flex flex-wrap items-center gap-x-2">
        <Link href={`/servers/${node.serverId}`} className="wrap-anywhere font-medium hover:underline">
          {node.name}
        </Link>
        {isOwn && <Tag>this server</Tag>}
      </div>
      {node.warning && <p className="text-warning text-xs">{node.warning}</p>}
    </>
  );
}

function job({ isReachable, isScanned }: ClusterMember): ReactNode {
  if (!isReachable) return <Status tone="danger">Unreachable</Status>;
  return isScanned ? <Status tone="good">Scanned</Status> : <Status tone="neutral">Usage only</Status>;
}

export function ClusterCard({ server }: { server: Server }): ReactNode {
  const { members, systemIdentifier } = server.cluster;
  if (members.length < 2) return null;
  const columns: Column<ClusterMember>[] = [
    {
      header: "Node",
      fill: true,
      cell: (node) => <NodeName node={node} isOwn={node.serverId === server.id} />,
    },
    { header: "Role", cell: ({ role }) => role ?? UNKNOWN },
    { header: "State", cell: job },
  ];
  return (
    <Card
      id="cluster"
      title="Cluster"
      description="Leafwatch scans the indexes on one node: the preferred one while it is reachable, or else the primary. It counts index scans on every node."
      actions={
        <Needs role="admin">
          <PreferNode server={server} />
          <SplitServer server={server} />
        </Needs>
      }
      footer={`The history belongs to the cluster, so it continues through a failover and is kept until the last node is removed. System identifier: ${systemIdentifier ?? UNKNOWN}.`}
    >
      <Table label="Nodes" columns={columns} rows={members} rowKey={({ serverId }) => serverId} />
    </Card>
  );
}
