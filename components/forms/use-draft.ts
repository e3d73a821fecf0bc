import { useState } from "react";
import type { ProblemBody } from "@/server/platform/model/problem.ts";
import { bindFields, type FieldBinder } from "./bind-fields.ts";

interface FlatFields<Values> {
  field: FieldBinder<Values>;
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
    field: bindFields({ draft, edit, errors: problem?.fields ?? {} }),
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
