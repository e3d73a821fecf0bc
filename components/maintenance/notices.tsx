import type { ReactNode } from "react";
import { Needs } from "@/components/accounts/access.tsx";
import { Link, TextLink } from "@/components/ui/link.tsx";
import { Notice } from "@/components/ui/notice.tsx";
import { Age } from "@/components/ui/time.tsx";
import { describeSession, OPERATION_KIND_LABELS } from "@/server/maintenance/format.ts";
import { isUnderWay, type OperationSummary } from "@/server/maintenance/model/operation.ts";
import type { MaintenancePause } from "@/server/maintenance/model/settings.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import { operationHref } from "./operation-view.ts";
import { describePhase } from "./operation-words.ts";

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
      No operation can start on any server. Clean-ups and snapshots continue.{" "}
      {!isBesideSwitch && (
        <Needs role="operator">
          <TextLink href="/operations">Resume it under Rebuilds</TextLink>
        </Needs>
      )}
    </Notice>
  );
}

const MOST_NOTICES = 5;

function UnfinishedNotice({ operation }: { operation: OperationSummary }): ReactNode {
  const { id, kind, name, serverName, status, cleanUp, progress } = operation;
  const link = (
    <TextLink href={operationHref(id)}>
      {OPERATION_KIND_LABELS[kind]} of {name}
    </TextLink>
  );
  if (!isUnderWay(operation)) {
    return (
      <Notice
        tone="warning"
        title={
          <>
            Clean-up pending on {serverName}: {link}
          </>
        }
      >
        {cleanUp?.summary}
      </Notice>
    );
  }
  const awaited = progress?.waitingFor[0];
  return (
    <Notice
      tone="neutral"
      title={
        <>
          {link} is {status} on {serverName}
        </>
      }
    >
      {describePhase(operation)}.{awaited && ` It waits for ${describeSession(awaited)}.`}
    </Notice>
  );
}

/** Each is under way, or has a clean-up pending. */
export function UnfinishedNotices({ operations }: { operations: OperationSummary[] }): ReactNode {
  if (operations.length === 0) return null;
  return (
    <section aria-label="Unfinished" className="flex flex-col gap-2">
      {operations.slice(0, MOST_NOTICES).map((operation) => (
        <UnfinishedNotice key={operation.id} operation={operation} />
      ))}
      {operations.length > MOST_NOTICES && (
        <Link className="link w-fit text-muted text-sm" href="/operations?status=unfinished">
          {formatCounted(operations.length - MOST_NOTICES, "more is", "more are")} unfinished
        </Link>
      )}
    </section>
  );
}
