import type { ReactNode } from "react";
import type { ProblemBody } from "@/server/platform/model/problem.ts";

/** Beside a small button, where a notice would not fit. */
export function InlineProblem({ problem }: { problem: ProblemBody | null }): ReactNode {
  if (!problem) return null;
  return (
    <p role="alert" className="max-w-56 whitespace-normal text-danger text-xs">
      {problem.message} {problem.fix}
    </p>
  );
}
