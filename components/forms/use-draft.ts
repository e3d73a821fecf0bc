import { useState } from "react";
import type { ProblemBody } from "@/server/platform/model/problem.ts";

interface FlatFields<Values> {
  /** The props of the field of that name. */
  field<Name extends keyof Values & string>(
    name: Name,
  ): { value: Values[Name]; error: string | undefined; onChange(value: Values[Name]): void };
  /** The problem, unless a field shows it. */
  unplaced: ProblemBody | null;
}

/** For a flat form whose fields are named as the API names them. */
export function flatFields<Values extends object>(form: {
  draft: Values;
  problem: ProblemBody | null;
  edit: (change: Partial<Values>) => void;
}): FlatFields<Values> {
  const { draft, problem, edit } = form;
  return {
    field: (name) => ({
      value: draft[name],
      error: problem?.fields[name],
      onChange: (value) => edit({ [name]: value } as unknown as Partial<Values>),
    }),
    unplaced: Object.keys(problem?.fields ?? {}).some((name) => name in draft) ? null : problem,
  };
}

/** For a flat form that starts blank. One that shows stored values needs `useStoredForm`. */
export function useDraft<Values extends object>(
  blank: Values,
  problem: ProblemBody | null,
): FlatFields<Values> & { draft: Values; reset(): void } {
  const [draft, setDraft] = useState(blank);
  const edit = (change: Partial<Values>): void => setDraft((current) => ({ ...current, ...change }));
  return { ...flatFields({ draft, problem, edit }), draft, reset: () => setDraft(blank) };
}
