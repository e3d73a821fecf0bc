import type { ReactNode } from "react";
import { Notice, ProblemNotice } from "../ui/notice.tsx";
import { RunProgress } from "./run-activity.tsx";
import type { RunControl } from "./use-run.ts";

interface RequestedRunProps {
  control: RunControl;
  cancelledTitle: string;
  failedTitle: string;
}

function Shortfall({ control: { ended }, cancelledTitle, failedTitle }: RequestedRunProps): ReactNode {
  if (!ended || (ended.status === "succeeded" && ended.skippedCount === 0)) return null;
  if (ended.status === "cancelled") return <Notice tone="neutral" role="alert" title={cancelledTitle} />;
  return (
    <Notice tone="danger" role="alert" title={failedTitle}>
      {ended.error}
    </Notice>
  );
}

/** In the card that a run was asked for from: its progress, and then whatever went wrong. */
export function RequestedRun(props: RequestedRunProps): ReactNode {
  const { active, cancel, problem } = props.control;
  return (
    <>
      {active ? (
        <div className="flex">
          <RunProgress run={active} onCancel={cancel} />
        </div>
      ) : (
        <Shortfall {...props} />
      )}
      <ProblemNotice problem={problem} />
    </>
  );
}
