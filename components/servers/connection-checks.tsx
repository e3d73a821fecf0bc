import type { ReactNode } from "react";
import type { Check, ConnectionReport } from "@/server/clusters/model.ts";
import type { Server } from "@/server/fleet/model/server.ts";
import { Button } from "../ui/button.tsx";
import { Card } from "../ui/card.tsx";
import { Age } from "../ui/time.tsx";
import { isFault } from "./check-kinds.ts";
import { CheckList } from "./check-list.tsx";

interface ChecksProps {
  server: Server;
  tested: ConnectionReport | null;
  onClose: () => void;
}

/** All of a test that was just asked for; otherwise only what is wrong in the stored report. */
export function ConnectionChecks({ server, tested, onClose }: ChecksProps): ReactNode {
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
