import type { ReactNode } from "react";
import { describeSession, OPERATION_KIND_LABELS } from "@/server/maintenance/format.ts";
import { isUnderWay, type OperationSummary } from "@/server/maintenance/model/operation.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import { Link } from "../ui/link.tsx";
import { Notice } from "../ui/notice.tsx";
import { operationHref } from "./operation-view.ts";
import { describePhase } from "./operation-words.ts";

const MOST_NOTICES = 5;

function UnfinishedNotice({ operation }: { operation: OperationSummary }): ReactNode {
  const { id, kind, name, serverName, status, cleanUp, progress } = operation;
  const link = (
    <Link className="link" href={operationHref(id)}>
      {OPERATION_KIND_LABELS[kind]} of {name}
    </Link>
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
