"use client";

import { FileText, PlugZap } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { useDownload } from "@/components/exports/use-download.ts";
import { useRequest } from "@/components/live/use-request.ts";
import { FLEET_CRUMB, PageHeader } from "@/components/shell/page-header.tsx";
import { Button } from "@/components/ui/button.tsx";
import { ProblemNotice } from "@/components/ui/notice.tsx";
import type { ConnectionReport } from "@/server/clusters/model.ts";
import { ownNode, type Server } from "@/server/fleet/model/server.ts";
import { formatAddress } from "@/server/platform/connections/format.ts";
import { ChecksCard } from "./check-list.tsx";

export function ServerHeader({ server, badges }: { server: Server; badges: ReactNode }): ReactNode {
  const router = useRouter();
  const [tested, setTested] = useState<ConnectionReport | null>(null);
  const tester = useRequest();
  const reporter = useDownload();
  const path = `/servers/${server.id}`;
  const version = server.report?.serverVersion;
  const whereAndWhat = server.isDemo
    ? [`A local PostgreSQL${version ? ` ${version}` : ""}, run by Leafwatch`]
    : [
        `${formatAddress(server.connection)} as ${server.connection.user}`,
        version && `PostgreSQL ${version}`,
      ];
  const facts = [...whereAndWhat, ownNode(server)?.role];

  async function test(): Promise<void> {
    const { value } = await tester.send<ConnectionReport>("POST", `${path}/test`);
    setTested(value);
    if (value) router.refresh();
  }
  return (
    <>
      <PageHeader
        trail={[FLEET_CRUMB]}
        title={server.name}
        badges={badges}
        subtitle={facts.filter(Boolean).join(" · ")}
        actions={
          <>
            <Needs role="operator">
              <Button icon={<PlugZap />} busy={tester.pending} onClick={test}>
                Test connection
              </Button>
            </Needs>
            <Button
              icon={<FileText />}
              title="One HTML file, to attach to a ticket"
              busy={reporter.pending}
              onClick={() => reporter.download(`${path}/report`)}
            >
              Report
            </Button>
          </>
        }
      />
      <ProblemNotice problem={tester.problem ?? reporter.problem} />
      {tested && (
        <ChecksCard
          title="Connection test"
          {...tested}
          actions={
            <Button variant="quiet" onClick={() => setTested(null)}>
              Close
            </Button>
          }
        />
      )}
    </>
  );
}
