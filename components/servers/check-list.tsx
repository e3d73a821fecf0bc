import type { ReactNode } from "react";
import type { Check } from "@/server/clusters/model.ts";
import { CodeBlock } from "../ui/code-block.tsx";
import { Fold } from "../ui/fold.tsx";
import { Status } from "../ui/status.tsx";
import { isOptional, needsOwnHost } from "./check-kinds.ts";

const STATUSES = {
  ok: { tone: "good", label: "OK" },
  optional: { tone: "neutral", label: "Optional" },
  warning: { tone: "warning", label: "Warning" },
  failed: { tone: "danger", label: "Failed" },
} as const;

function Remedy({ check }: { check: Check }): ReactNode {
  const steps = (
    <>
      {check.fix && <p className="text-muted">{check.fix}</p>}
      {check.commands.map((command) => (
        <CodeBlock key={command.text} {...command} />
      ))}
    </>
  );
  if (!needsOwnHost(check)) return steps;
  return (
    <>
      <p className="text-muted">That is normal on a managed service, and Leafwatch works without it.</p>
      <Fold label="Install it on a server of your own">{steps}</Fold>
    </>
  );
}

/** `children` say where it applies. */
export function CheckItem({ check, children }: { check: Check; children?: ReactNode }): ReactNode {
  const { tone, label } = STATUSES[isOptional(check) ? "optional" : check.status];
  return (
    <li className="grid gap-x-4 gap-y-1 border-t px-4 py-2.5 text-sm sm:grid-cols-[11rem_1fr]">
      <div className="grid h-5 grid-cols-[5.75rem_1fr] items-center">
        <span className={check.topic === "pgstattuple" ? "font-medium" : "font-medium capitalize"}>
          {check.topic}
        </span>
        <Status tone={tone}>{label}</Status>
      </div>
      <div className="wrap-anywhere flex min-w-0 flex-col gap-1.5">
        {children}
        <p>{check.summary}</p>
        <Remedy check={check} />
      </div>
    </li>
  );
}

export function CheckList({ checks }: { checks: Check[] }): ReactNode {
  return (
    <ul aria-label="Checks">
      {checks.map((check) => (
        <CheckItem key={`${check.topic} ${check.summary}`} check={check} />
      ))}
    </ul>
  );
}
