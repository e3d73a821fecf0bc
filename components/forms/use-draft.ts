import { useState } from "react";
import type { ProblemBody } from "@/server/model/problem.ts";

interface Draft<Values> {
  draft: Values;
  /** The props of the field of that name. */
  field<Name extends keyof Values & string>(
    name: Name,
  ): { value: Values[Name]; error: string | undefined; onChange(value: Values[Name]): void };
  /** The problem, unless a field shows it. */
  unplaced: ProblemBody | null;
  reset(): void;
}

/** For a flat form whose fields are named as the API names them. */
export function useDraft<Values extends object>(blank: Values, problem: ProblemBody | null): Draft<Values> {
  const [draft, setDraft] = useState(blank);
  return {
    draft,
    field: (name) => ({
      value: draft[name],
      error: problem?.fields[name],
      onChange: (value) => setDraft((current) => ({ ...current, [name]: value })),
    }),
    unplaced: Object.keys(problem?.fields ?? {}).some((name) => name in blank) ? null : problem,
    reset: () => setDraft(blank),
  };
}
