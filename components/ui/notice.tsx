import clsx from "clsx";
import { CircleAlert, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { ProblemBody } from "@/server/platform/model/problem.ts";

const LOOKS = {
  neutral: { Icon: Info, box: "bg-subtle", icon: "text-muted" },
  warning: { Icon: TriangleAlert, box: "border-warning/30 bg-warning-soft", icon: "text-warning" },
  danger: { Icon: CircleAlert, box: "border-danger/30 bg-danger-soft", icon: "text-danger" },
};

interface NoticeProps {
  tone: keyof typeof LOOKS;
  title: ReactNode;
  role?: "alert";
  children?: ReactNode;
}

export function Notice({ tone, title, role, children }: NoticeProps): ReactNode {
  const { Icon, box, icon } = LOOKS[tone];
  return (
    <div role={role} className={clsx("flex gap-2.5 rounded-lg border px-4 py-3 text-left text-sm", box)}>
      <Icon className={clsx("mt-0.5 size-4 shrink-0", icon)} aria-hidden />
      <div className="wrap-anywhere min-w-0">
        <p className="font-medium">{title}</p>
        {children && <div className="whitespace-pre-line">{children}</div>}
      </div>
    </div>
  );
}

export function ProblemNotice({ problem }: { problem: ProblemBody | null }): ReactNode {
  if (!problem) return null;
  return (
    <Notice tone="danger" role="alert" title={problem.message}>
      {problem.fix}
    </Notice>
  );
}

/** Beside a small button, where a notice would not fit. */
export function InlineProblem({ problem }: { problem: ProblemBody | null }): ReactNode {
  if (!problem) return null;
  return (
    <p role="alert" className="max-w-56 whitespace-normal text-danger text-xs">
      {problem.message} {problem.fix}
    </p>
  );
}
