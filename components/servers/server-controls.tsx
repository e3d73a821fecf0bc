"use client";

import { FileText, Pause, Pencil, Play, PlugZap, Wrench } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import type { ConnectionReport } from "@/server/clusters/model.ts";
import { ownNode, type Server } from "@/server/fleet/model/server.ts";
import { formatAddress } from "@/server/platform/connections/format.ts";
import { Needs } from "../accounts/access.tsx";
import { useDownload } from "../exports/use-download.ts";
import { useRequest } from "../live/use-request.ts";
import { FLEET_CRUMB, PageHeader } from "../shell/page-header.tsx";
import { Button, ButtonLink } from "../ui/button.tsx";
import { ProblemNotice } from "../ui/notice.tsx";
import { ConnectionChecks } from "./connection-checks.tsx";
import { RemoveServer } from "./remove-server.tsx";

interface ServerControlsProps {
  server: Server;
  badges: ReactNode;
  /** Goes between the header and the connection's checks. */
  children: ReactNode;
}

export function ServerControls({ server, badges, children }: ServerControlsProps): ReactNode {
  const router = useRouter();
  const [tested, setTested] = useState<ConnectionReport | null>(null);
  const tester = useRequest();
  const pauser = useRequest();
  const reporter = useDownload();
  const path = `/servers/${server.id}`;
  const version = server.report?.serverVersion;
  const facts = [
    `${formatAddress(server.connection)} as ${server.connection.user}`,
    version && `PostgreSQL ${version}`,
    ownNode(server)?.role,
  ];

  async function test(): Promise<void> {
    const { value } = await tester.send<ConnectionReport>("POST", `${path}/test`);
    setTested(value);
    if (value) router.refresh();
  }
  async function togglePause(): Promise<void> {
    if ((await pauser.send("PATCH", path, { paused: !server.paused })).value) router.refresh();
  }

  return (
    <>
      <PageHeader
        trail={[FLEET_CRUMB]}
        title={server.name}
        badges={badges}
        subtitle={facts.filter(Boolean).join(" · ")}
        actions={
          <div className="flex flex-wrap gap-2 max-sm:*:px-2.5 max-sm:[&_svg]:hidden">
            <Needs role="operator">
              <Button icon={<PlugZap />} busy={tester.pending} onClick={test}>
                Test connection
              </Button>
            </Needs>
            <Needs role="admin">
              <Button
                icon={server.paused ? <Play /> : <Pause />}
                title={
                  server.paused
                    ? undefined
                    : "Stops its schedules and its policy. A rebuild under way goes on."
                }
                busy={pauser.pending}
                onClick={togglePause}
              >
                {server.paused ? "Resume" : "Pause"}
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
            <ButtonLink icon={<Wrench />} href={`${path}/maintenance`}>
              Maintenance
            </ButtonLink>
            <Needs role="admin">
              <ButtonLink icon={<Pencil />} href={`${path}/edit`}>
                Edit
              </ButtonLink>
              <RemoveServer server={server} />
            </Needs>
          </div>
        }
      />
      <ProblemNotice problem={tester.problem ?? pauser.problem ?? reporter.problem} />
      {children}
      <ConnectionChecks server={server} tested={tested} onClose={() => setTested(null)} />
    </>
  );
}
