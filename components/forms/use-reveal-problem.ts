import { type RefObject, useEffect, useRef } from "react";
import type { ProblemBody } from "@/server/platform/model/problem.ts";

/** Give the result to a long form. When it is refused, its first marked field or its notice comes into view. */
export function useRevealProblem(problem: ProblemBody | null): RefObject<HTMLFormElement | null> {
  const form = useRef<HTMLFormElement>(null);
  useEffect(() => {
    if (!problem) return;
    const culprit = form.current?.querySelector<HTMLElement>("[aria-invalid=true]");
    culprit?.focus();
    (culprit ?? form.current?.querySelector("[role=alert]"))?.scrollIntoView({ block: "center" });
  }, [problem]);
  return form;
}
