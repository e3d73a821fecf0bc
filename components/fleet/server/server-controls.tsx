"use client";

import { FileText, Pause, Pencil, Play, PlugZap, Trash2, Wrench } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useState } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { useDownload } from "@/components/exports/use-download.ts";
import { useRequest } from "@/components/live/use-request.ts";
import { FLEET_CRUMB, PageHeader } from "@/components/shell/page-header.tsx";
import { Button, ButtonLink } from "@/components/ui/button.tsx";
import { Card } from "@/components/ui/card.tsx";
import { ConfirmRequest } from "@/components/ui/confirm.tsx";
import { ProblemNotice } from "@/components/ui/notice.tsx";
import { Age } from "@/components/ui/time.tsx";
import type { Check, ConnectionReport } from "@/server/clusters/model.ts";
import { otherNodes, ownNode, type Server } from "@/server/fleet/model/server.ts";
import { formatAddress } from "@/server/platform/connections/format.ts";
import { formatNames } from "@/server/platform/format/quantities.ts";
import { CheckList, isFault } from "./check-list.tsx";

function RemoveServer({ server }: { server: Server }): ReactNode {
  const heirs = otherNodes(server).map(({ name }) => name);
  return (
    <ConfirmRequest
      trigger={<Button icon={<Trash2 />}>Remove</Button>}
      title={`Remove ${server.name}?`}
      confirmLabel={heirs.length > 0 ? "Remove server" : "Remove server and history"}
      method="DELETE"
      path={`/servers/${server.id}`}
      leaveTo="/"
    >
      {heirs.length > 0
        ? `Its runs and the usage that it counted go too. The indexes' history stays with ${formatNames(heirs, 3)}.`
        : "Its history goes too: every measurement, timing and run."}{" "}
      This cannot be undone.{" "}
      {server.isDemo
        ? "The demo's PostgreSQL is stopped and deleted."
        : "Nothing changes on the server itself."}
    </ConfirmRequest>
  );
}

interface ChecksProps {
  server: Server;
  tested: ConnectionReport | null;
  onClose: () => void;
}

/** All of a test that was just asked for; otherwise only what is wrong in the stored report. */
function ConnectionChecks({ server, tested, onClose }: ChecksProps): ReactNode {
  const report = tested ?? server.report;
  // The failed snapshot's notice has already said it.
  const isNews = (check: Check): boolean => isFault(check) && !server.lastRun?.error?.includes(check.summary);
  const checks = report?.checks.filter((check) => tested || isNews(check)) ?? [];
  if (!report || checks.length === 0) return null;
  return (
    <Card
      title={tested ? "Connection test" : "Needs your attention"}
      description={
        <>
          Checked <Age at={report.checkedAt} />.
        </>
      }
      actions={
        tested && (
          <Button variant="quiet" onClick={onClose}>
            Close
          </Button>
        )
      }
    >
      <CheckList checks={checks} />
    </Card>
  );
}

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
                onClick={() => pauser.sendAndRefresh("PATCH", path, { paused: !server.paused })}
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
