import {
  type LabPreset,
  type LabRequest,
  labRequestInput,
  readCount,
} from "../../server/model/lab-request.ts";

export type TickedAxis =
  "workloads" | "indexTypes" | "orders" | "caches" | "ioMethods" | "majors" | "ioCombineLimitsKb";

/** The form as typed. Whatever is empty is left to the preset. */
export interface LabDraft {
  preset: LabPreset;
  ticked: Partial<Record<TickedAxis, (string | number)[]>>;
  rows: string;
  rangeEntries: string;
  rounds: string;
  ioConcurrency: string;
  selfCheck: boolean;
  folder: string;
}

export const EMPTY_DRAFT: LabDraft = {
  preset: "quick",
  ticked: {},
  rows: "",
  rangeEntries: "",
  rounds: "",
  ioConcurrency: "",
  selfCheck: false,
  folder: "",
};

/** What is no count is kept as typed, to be refused. */
function countOf(text: string): number | string {
  return readCount(text) ?? text;
}

function countsOf(text: string): (number | string)[] | undefined {
  const items = text.split(/[\s,]+/).filter(Boolean);
  return items.length === 0 ? undefined : [...new Set(items.map(countOf))];
}

function optionalCount(text: string): number | string | undefined {
  return text.trim() === "" ? undefined : countOf(text.trim());
}

export interface CheckedDraft {
  /** Null while there are errors. */
  request: LabRequest | null;
  errors: Partial<Record<keyof LabRequest, string>>;
}

export function checkDraft(draft: LabDraft): CheckedDraft {
  const { data, error } = labRequestInput.safeParse({
    preset: draft.preset,
    ...Object.fromEntries(Object.entries(draft.ticked).filter(([, values]) => values.length > 0)),
    rows: countsOf(draft.rows),
    rangeEntries: countsOf(draft.rangeEntries),
    rounds: optionalCount(draft.rounds),
    ioConcurrency: optionalCount(draft.ioConcurrency),
    selfCheck: draft.selfCheck,
    folder: draft.folder.trim() || null,
  });
  const errors = Object.fromEntries(error?.issues.map(({ path, message }) => [path[0], message]) ?? []);
  return { request: data ?? null, errors };
}
