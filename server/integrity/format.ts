import { METHOD_NAMES } from "../catalog/format.ts";
import {
  coversFully,
  type FaultKind,
  type IntegrityCheck,
  isFullCheck,
  type MethodReport,
} from "../catalog/model/integrity.ts";
import { formatCount, formatNames } from "../platform/format/quantities.ts";

// The words for a check, on every page and in the terminal.

const FAULT_NAMES: Record<FaultKind, string> = {
  "wrong-row": "entries that point at the wrong row",
  "missing-entry": "rows without an entry",
  "out-of-order": "entries out of order",
  "duplicate-key": "duplicate keys",
  "damaged-page": "damaged pages",
};

type Methods = Pick<IntegrityCheck, "methods">;

function listed(names: string[]): string {
  return formatNames(names, names.length);
}

export function formatFaultKinds(kinds: FaultKind[]): string {
  return listed([...new Set(kinds)].map((kind) => FAULT_NAMES[kind]));
}

/** "Sampled by the leafwatch extension, and read in full by amcheck". Null if no method came to an end. */
export function formatMethods({ methods }: Methods): string | null {
  const by = (isFull: boolean): string =>
    listed(methods.flatMap((report) => (report.isFull === isFull ? METHOD_NAMES[report.method] : [])));
  const [sampled, full] = [by(false), by(true)];
  if (!sampled) return full ? `Read in full by ${full}` : null;
  return `Sampled by ${sampled}${full && `, and read in full by ${full}`}`;
}

/**
 * The N of "fewer than 1 in N": a share of 1/N would pass this many independent draws at most 1 time in 20. It is
 * rounded down to two digits, so it never claims more than was shown. Null if the draws rule out nothing worth saying.
 */
export function oneInRuledOut(draws: number): number | null {
  const exact = draws > 0 ? -1 / Math.expm1(Math.log(0.05) / draws) : 0;
  if (exact < 2) return null;
  const step = 10 ** Math.max(0, Math.floor(Math.log10(exact)) - 1);
  return step * Math.floor(exact / step);
}

interface Side {
  kind: FaultKind;
  count: "entryCount" | "rowCount";
  draws: "entryDraws" | "rowDraws";
  all: string;
  few(oneIn: string): string;
}

const SIDES: Side[] = [
  {
    ...{ kind: "wrong-row", count: "entryCount", draws: "entryDraws" },
    all: "every entry matches its row",
    few: (oneIn) => `fewer than 1 entry in ${oneIn} is wrong`,
  },
  {
    ...{ kind: "missing-entry", count: "rowCount", draws: "rowDraws" },
    all: "every row has an entry",
    few: (oneIn) => `fewer than 1 row in ${oneIn} lacks an entry`,
  },
];

function sentence(clauses: string[], ending = ""): string[] {
  const text = clauses.join(", and ");
  return text ? [`${text.charAt(0).toUpperCase()}${text.slice(1)}${ending}.`] : [];
}

/** What a check that passed rules out, in a sentence or two. */
export function formatRuledOut(check: Methods): string {
  const [certain, likely]: [string[], string[]] = [[], []];
  for (const { kind, count, draws, all, few } of SIDES) {
    const reports = check.methods.filter(({ sees }) => sees.includes(kind));
    const readAll = (report: MethodReport): boolean => report[draws] === null && report[count] !== null;
    const oneIn = oneInRuledOut(Math.max(0, ...reports.map((report) => report[draws] ?? 0)));
    if (coversFully(check, kind) || reports.some(readAll)) certain.push(all);
    else if (oneIn !== null) likely.push(few(formatCount(oneIn)));
  }
  const confidence = `, ${likely.length > 1 ? "each " : ""}with 95% confidence`;
  return (
    [...sentence(likely, confidence), ...sentence(certain)].join(" ") ||
    (isFullCheck(check)
      ? "No fault was found."
      : "No fault was found, but the sample is too small to rule one out.")
  );
}

/** Null if it looked for every fault that the index can have. */
function formatNotCovered({ notCovered }: Pick<IntegrityCheck, "notCovered">): string | null {
  return notCovered.length > 0 ? `Not checked: ${formatFaultKinds(notCovered)}.` : null;
}

/** All that a check says, whatever came of it. */
export function formatCheck(check: IntegrityCheck): string {
  if (check.result === "unchecked") return check.reason ?? "";
  if (check.result === "corrupt") return `Found ${formatFaultKinds(check.faults.map(({ kind }) => kind))}.`;
  return [formatRuledOut(check), formatNotCovered(check)].filter(Boolean).join(" ");
}
