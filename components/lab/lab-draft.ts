import {
  type CountAxis,
  fitsAxis,
  type LabPreset,
  type LabRequest,
  labRequestInput,
  readCount,
  splitCounts,
} from "@/server/lab/model.ts";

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

/** Text that is not a count is kept as typed, so that the schema refuses it. */
function countOf(text: string): number | string {
  return readCount(text) ?? text;
}

function countsOf(axis: CountAxis, text: string): (number | string)[] | undefined {
  const items = splitCounts(axis, text);
  return items.length === 0 ? undefined : [...new Set(items.map(countOf))];
}

function optionalCount(text: string): number | string | undefined {
  return text.trim() === "" ? undefined : countOf(text.trim());
}

/** 2,500 is valid both as one length and as two. Rows are too large for that to happen. */
function ambiguityIn(rangeEntries: string): string | null {
  const word = rangeEntries
    .split(/,*[\s;][\s;,]*/)
    .find((one) => fitsAxis("rangeEntries", one) && splitCounts("rangeEntries", one).length > 1);
  if (!word) return null;
  return `${word} could be one number or two. Write ${word.replace(",", "")}, or ${word.replace(",", ", ")}.`;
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
    rows: countsOf("rows", draft.rows),
    rangeEntries: countsOf("rangeEntries", draft.rangeEntries),
    rounds: optionalCount(draft.rounds),
    ioConcurrency: optionalCount(draft.ioConcurrency),
    selfCheck: draft.selfCheck,
    folder: draft.folder.trim() || null,
  });
  const errors = Object.fromEntries(error?.issues.map(({ path, message }) => [path[0], message]) ?? []);
  const ambiguity = ambiguityIn(draft.rangeEntries);
  if (ambiguity) return { request: null, errors: { ...errors, rangeEntries: ambiguity } };
  return { request: data ?? null, errors };
}
