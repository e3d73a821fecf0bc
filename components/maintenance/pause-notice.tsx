import type { ReactNode } from "react";
import type { MaintenancePause } from "@/server/maintenance/model/settings.ts";
import { Needs } from "../accounts/access.tsx";
import { Link } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";
import { Age } from "../ui/time.tsx";

interface PauseNoticeProps {
  pause: MaintenancePause;
  isBesideSwitch?: boolean;
}

export function PauseNotice({ pause, isBesideSwitch }: PauseNoticeProps): ReactNode {
  if (!pause.paused) return null;
  return (
    <Notice tone="warning" title="All maintenance is paused">
      {pause.at && (
        <>
          Paused by {pause.actor} <Age at={pause.at} />.{" "}
        </>
      )}
      Nothing starts on any server, by hand or by a policy. Clean-ups and snapshots go on.{" "}
      {!isBesideSwitch && (
        <Needs role="operator">
          <Link className="link" href="/operations">
            Resume it under Rebuilds
          </Link>
        </Needs>
      )}
    </Notice>
  );
}
