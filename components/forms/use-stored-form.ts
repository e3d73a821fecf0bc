import { useRouter } from "next/navigation";
import { useEffect, useEffectEvent, useRef, useState } from "react";
import type { ProblemBody } from "@/server/platform/model/problem.ts";
import { secretsPartOf } from "@/server/platform/store/model.ts";
import { type Answer, request } from "../live/request.ts";
import { type Choice, type Conflict, conflictsOf, type Edit, type Fields, merge, resolve } from "./merge.ts";

export interface FormRules<Stored, Draft> extends Fields<Draft> {
  method: "PUT" | "PATCH";
  draftOf: (stored: Stored) => Draft;
  bodyOf: (draft: Draft, stored: Stored) => unknown;
  /** Messages, by request field, for text that the API would misread. */
  check?: (draft: Draft) => Record<string, string>;
  changesSecret?: (draft: Draft) => boolean;
}

export interface StoredForm<Stored, Draft> {
  draft: Draft;
  /** With the edits since this render, for code that has awaited something. */
  latestDraft: () => Draft;
  /** As it was last read. */
  stored: Stored;
  edit: (change: Partial<Draft> | ((draft: Draft) => Partial<Draft>)) => void;
  /** False until the stored values have been read, since the page may come from the Back button's cache. */
  isReady: boolean;
  isChanged: boolean;
  /** Saved, and not edited since. */
  isSaved: boolean;
  saving: boolean;
  problem: ProblemBody | null;
  errors: Record<string, string>;
  conflicts: Conflict[];
  /** How many saves a conflict has stopped. */
  stoppedCount: number;
  choose: (conflict: Conflict, choice: Choice) => void;
  /** Null if nothing was saved. */
  save: () => Promise<Stored | null>;
  /** For a form on a page that shows what it saves. */
  saveAndRefresh: () => Promise<unknown>;
}

interface State<Stored, Draft> extends Edit<Draft> {
  stored: Stored;
  /** Which stored secrets the user would expect to replace. Null until they have been read. */
  seenSecrets: string | null;
  isReady: boolean;
  wasSaved: boolean;
  saving: boolean;
  problem: ProblemBody | null;
  stoppedCount: number;
}

const SAVE_TRIES = 3;

const SECRET_CHANGED: ProblemBody = {
  code: "conflict",
  message: "Not saved: someone else changed a stored secret while you were editing.",
  fix: "Their secret cannot be shown. Save again to replace it, or undo your change to keep it.",
  fields: {},
};

function refused(problem: ProblemBody): Answer<never> {
  return { value: null, problem };
}

/**
 * The state of a form that edits what is stored at `path`. A save reads it again, merges the user's changes
 * into it, and writes on condition that it is still the same. With nothing stored yet, it posts to `path`.
 */
export function useStoredForm<Stored, Draft>(
  rules: FormRules<Stored, Draft>,
  path: string,
  rendered: Stored,
): StoredForm<Stored, Draft> {
  const router = useRouter();
  const isNew = rendered === undefined;
  const [state, setState] = useState<State<Stored, Draft>>(() => ({
    stored: rendered,
    seen: rules.draftOf(rendered),
    draft: rules.draftOf(rendered),
    seenSecrets: null,
    isReady: isNew,
    wasSaved: false,
    saving: false,
    problem: null,
    stoppedCount: 0,
  }));
  // A save spans several requests, and must see what was typed or read between them.
  const latest = useRef(state);
  const readCount = useRef(0);

  function update(change: Partial<State<Stored, Draft>>): void {
    latest.current = { ...latest.current, ...change };
    setState(latest.current);
  }
  function conflictsIn(current: State<Stored, Draft>): Conflict[] {
    return conflictsOf(rules, current, rules.draftOf(current.stored));
  }

  async function read(): Promise<Answer<Stored>> {
    const turn = ++readCount.current;
    const answer = await request<Stored>("GET", path);
    if (turn !== readCount.current) return answer;
    update({ isReady: true });
    if (answer.problem) return answer;
    const { seenSecrets } = latest.current;
    update({
      ...merge(rules, latest.current, rules.draftOf(answer.value)),
      stored: answer.value,
      seenSecrets: seenSecrets ?? secretsPartOf(answer.version),
    });
    return answer;
  }

  const refresh = useEffectEvent(() => {
    if (!isNew && !latest.current.saving) void read();
  });
  // The page's own values can be older than the form's, so a change in them only prompts a read.
  const renderedText = JSON.stringify(rules.draftOf(rendered));
  useEffect(() => {
    const onPageShow = (): void => refresh();
    refresh();
    addEventListener("pageshow", onPageShow);
    return () => removeEventListener("pageshow", onPageShow);
  }, [renderedText]);

  async function write(version: string | undefined): Promise<Answer<Stored>> {
    const { draft: sent, stored, seenSecrets } = latest.current;
    const fields = rules.check?.(sent) ?? {};
    if (Object.keys(fields).length > 0)
      return refused({ code: "invalid", message: "Correct the marked fields.", fix: null, fields });
    if (!isNew && rules.changesSecret?.(sent) && seenSecrets !== secretsPartOf(version)) {
      update({ seenSecrets: secretsPartOf(version) });
      return refused(SECRET_CHANGED);
    }
    const answer = await request<Stored>(
      isNew ? "POST" : rules.method,
      path,
      rules.bodyOf(sent, stored),
      version,
    );
    if (answer.problem || isNew) return answer;
    const seen = rules.draftOf(answer.value);
    // What was typed while the request was under way stays, as an unsaved change.
    const { draft } = merge(rules, { seen: sent, draft: latest.current.draft }, seen);
    update({ stored: answer.value, seen, draft, seenSecrets: null, wasSaved: true });
    return answer;
  }

  /** Null if a conflict waits for the user's choice. */
  async function mergeAndWrite(triesLeft: number): Promise<Answer<Stored> | null> {
    if (conflictsIn(latest.current).length > 0) return null;
    const current = await read();
    if (current.problem) return current;
    if (conflictsIn(latest.current).length > 0) return null;
    const answer = await write(current.version);
    const lostRace = answer.problem?.code === "precondition-failed";
    return lostRace && triesLeft > 1 ? mergeAndWrite(triesLeft - 1) : answer;
  }

  async function save(): Promise<Stored | null> {
    if (latest.current.saving) return null;
    update({ saving: true, problem: null, wasSaved: false });
    const answer = await (isNew ? write(undefined) : mergeAndWrite(SAVE_TRIES));
    update({ saving: false, problem: answer?.problem ?? null });
    if (!answer) update({ stoppedCount: latest.current.stoppedCount + 1 });
    // Reads again, to learn the version of the secrets that were just saved.
    else if (answer.value && !isNew && rules.changesSecret) void read();
    return answer?.value ?? null;
  }

  const isChanged = JSON.stringify(state.draft) !== JSON.stringify(state.seen);
  return {
    ...state,
    latestDraft: () => latest.current.draft,
    isChanged,
    isSaved: state.wasSaved && !isChanged,
    errors: state.problem?.fields ?? {},
    conflicts: conflictsIn(state),
    edit(change) {
      const { draft } = latest.current;
      update({ draft: { ...draft, ...(typeof change === "function" ? change(draft) : change) } });
    },
    choose: (conflict, choice) =>
      update(resolve(latest.current, rules.draftOf(latest.current.stored), conflict, choice)),
    save,
    saveAndRefresh: async () => (await save()) && router.refresh(),
  };
}
