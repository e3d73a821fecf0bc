import { Pencil } from "lucide-react";
import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { ThresholdsCard } from "@/components/thresholds/thresholds-card.tsx";
import { ButtonLink } from "@/components/ui/button.tsx";
import { Card, CardBody } from "@/components/ui/card.tsx";
import { Facts } from "@/components/ui/facts.tsx";
import { formatBudget } from "@/server/clusters/format.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { formatAddress } from "@/server/platform/connections/format.ts";
import { formatSchedule } from "@/server/platform/format/times.ts";
import type { ThresholdSettings } from "@/server/thresholds/model.ts";
import { ClusterCard } from "./cluster-card.tsx";
import { PauseServer, RemoveServer } from "./server-actions.tsx";

function describeDatabases({ databases: { include, exclude } }: Server): string {
  const included = include.includes("*") ? "all" : include.join(", ");
  return exclude.length > 0 ? `${included}, except ${exclude.join(", ")}` : included;
}

export function SettingsScreen({
  server,
  thresholds,
}: {
  server: Server;
  thresholds: ThresholdSettings;
}): ReactNode {
  const { id, connection, schedule, timingSchedule, recallSchedule, tags } = server;
  return (
    <>
      <Card
        title="Connection and schedule"
        actions={
          <Needs role="admin">
            <ButtonLink icon={<Pencil />} href={`/servers/${id}/edit`}>
              Edit
            </ButtonLink>
          </Needs>
        }
        footer={formatBudget(server.budget)}
      >
        <CardBody>
          <Facts
            facts={[
              ["Address", formatAddress(connection)],
              ["User", connection.user],
              ["TLS mode", connection.sslMode],
              ["Databases", describeDatabases(server)],
              ["Snapshots", formatSchedule(schedule)],
              ["Streaming timings", timingSchedule ? formatSchedule(timingSchedule) : "on request only"],
              ["Recall", recallSchedule ? formatSchedule(recallSchedule) : "on request only"],
              ["Dead tuples", server.checksDeadRows ? "checked" : "not checked"],
              ["Tags", tags.join(", ") || "none"],
            ]}
          />
        </CardBody>
      </Card>
      <ClusterCard server={server} />
      <ThresholdsCard scope="server" id={id} settings={thresholds} />
      <Needs role="admin">
        <Card
          title="Stop watching"
          description="Pausing stops this server's schedules and its policy, including a rebuild that the policy is running. A rebuild started by hand continues. Removing the server cannot be undone."
          actions={
            <>
              <PauseServer server={server} />
              <RemoveServer server={server} />
            </>
          }
        />
      </Needs>
    </>
  );
}
