import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { NO_FIGURES } from "../../catalog/model/figures.ts";
import {
  type CheckOutcome,
  type IntegrityCheck,
  isFullCheck,
  NO_INTEGRITY_STATUS,
  statusAfter,
} from "../../catalog/model/integrity.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import {
  blindSpotsFirst,
  countBySeverity,
  type Gap,
  MOST_EXAMPLES,
  statusOf,
  type VerdictStatus,
} from "../../findings/model.ts";
import { formatCounted } from "../../platform/format/quantities.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { describeError } from "../../platform/model/problem.ts";
import { judgeDatabase, type ScanFinding } from "../../snapshots/command/scan-findings.ts";
import { RECALL_NOT_ASKED } from "../../snapshots/command/scan-recall.ts";
import { NO_OUTCOME } from "../../snapshots/model.ts";
import { formatCheck, formatFaultKinds } from "../format.ts";
import type { VerifiedDatabase, VerifyOptions } from "./verify-once.ts";

// What `verify` prints. These names are public.

export interface VerifyRow
  extends Pick<CatalogIndex, "schema" | "name" | "quotedName" | "table" | "tableSchema" | "accessMethod">,
    Pick<IntegrityCheck, "result" | "reason" | "methods" | "faults" | "notCovered" | "notes"> {
  /** For a partition's index, the quoted name of the partitioned one. */
  partitionOf: string | null;
  sizeBytes: number | null;
  /** What a pass rules out, what was found, or why there is no result. */
  summary: string;
  isFull: boolean;
  scanMs: number | null;
}

export interface VerifyReport {
  status: VerdictStatus;
  /** Corrupt ones first, and then those that were not checked. */
  indexes: VerifyRow[];
  findings: ScanFinding[];
  notChecked: Gap[];
}

const KINDS: string[] = [
  "corrupt",
  "damaged-table",
  "collation-changed",
  "collation-version",
  "checksum-failures",
];
const WORST_FIRST: CheckOutcome[] = ["corrupt", "unchecked", "passed"];

function toRow(
  { results, shortfall }: VerifiedDatabase,
  index: CatalogIndex,
  partitionOf: string | null,
): VerifyRow {
  const { schema, name, quotedName, table, tableSchema, accessMethod } = index;
  const { check, file } = results.get(index) ?? {};
  const { result = "unchecked", reason = shortfall.reason, scanMs = null } = check ?? {};
  const { methods = [], faults = [], notCovered = [], notes = [] } = check ?? {};
  return {
    ...{ schema, name, result, quotedName, table, tableSchema, accessMethod, partitionOf },
    sizeBytes: file?.sizeBytes ?? null,
    summary: check ? formatCheck(check) : shortfall.reason,
    ...{ reason, isFull: isFullCheck({ methods }), methods, faults, notCovered, notes, scanMs },
  };
}

/** The rules are those of `scan`, given the checks in place of measurements. */
function findingsOf(verified: VerifiedDatabase): ScanFinding[] {
  const { results } = verified;
  const { findings } = judgeDatabase({
    ...{ ...verified, systemIdentifier: null, chosenTables: [] },
    ...{ recallOf: () => RECALL_NOT_ASKED, spaceOf: () => null, skipOf: () => null },
    outcomeOf(index) {
      const file = results.get(index)?.file;
      if (!file) return NO_OUTCOME;
      return {
        ...NO_OUTCOME,
        definition: file.definition,
        figures: { ...NO_FIGURES, sizeBytes: file.sizeBytes },
      };
    },
    integrityOf(index) {
      const check = results.get(index)?.check;
      return check ? [statusAfter(NO_INTEGRITY_STATUS, check)] : null;
    },
  });
  return findings.filter(({ kind }) => KINDS.includes(kind));
}

export function databaseGap(reason: string): Gap {
  return {
    scope: "database",
    subject: "The database",
    examples: [],
    serverId: null,
    reason,
    isBlindSpot: true,
  };
}

interface Omission extends Pick<Gap, "reason" | "isBlindSpot"> {
  quotedName: string;
}

function isUsersOwn({ schema, structure }: CatalogIndex): boolean {
  return schema !== "pg_toast" && structure.tableKind !== "catalog";
}

/** An index that no method could ever check is a known limit, unless the user named it. */
function omissionsOf(verified: VerifiedDatabase, index: CatalogIndex, options: VerifyOptions): Omission[] {
  const { quotedName, isValid, isUnlogged } = index;
  const { check, skip = verified.shortfall } = verified.results.get(index) ?? {};
  const isNamed = options.index !== undefined;
  if (skip) {
    const hasPages = !(isUnlogged && check?.isStandby);
    const isCheckable = accessMethodOf(index).hasLeaves && isValid && isUsersOwn(index) && hasPages;
    return [
      { quotedName, reason: skip.reason, isBlindSpot: isNamed || isCheckable || skip.kind !== "limit" },
    ];
  }
  if (check?.result !== "passed") return [];
  const omissions: Omission[] = [];
  if (options.full && !isFullCheck(check)) {
    const reason = ["Only a sample could be checked for some faults.", ...check.notes].join(" ");
    omissions.push({ quotedName, reason, isBlindSpot: !check.methods.some(({ isFull }) => isFull) });
  } else if (check.notCovered.length > 0) {
    const reason = [`Nothing looked for ${formatFaultKinds(check.notCovered)}.`, ...check.notes].join(" ");
    omissions.push({ quotedName, reason, isBlindSpot: false });
  }
  return omissions;
}

function toGaps(omissions: Omission[]): Gap[] {
  const groups = groupBy(omissions, ({ reason }) => reason);
  return [...groups.values()].map((group): Gap => {
    const [{ reason, quotedName }] = group as [Omission];
    const isBlindSpot = group.some((one) => one.isBlindSpot);
    const [subject, examples] =
      group.length === 1
        ? [quotedName, []]
        : [
            formatCounted(group.length, "index", "indexes"),
            group.slice(0, MOST_EXAMPLES).map((one) => one.quotedName),
          ];
    return { scope: "indexes", subject, examples, serverId: null, reason, isBlindSpot };
  });
}

export function toReport(verified: VerifiedDatabase, options: VerifyOptions): VerifyReport {
  const { listing, chosen, failure } = verified;
  const namesByOid = new Map<number | null, string>(
    listing.indexes.map(({ oid, quotedName }) => [oid, quotedName]),
  );
  const withPages = chosen.flatMap(({ index }) => (index.isPartitioned ? [] : index));
  const isSystems = ({ tableSchema }: VerifyRow): number => Number(tableSchema === "pg_catalog");
  const indexes = withPages
    .map((index) => toRow(verified, index, namesByOid.get(index.parentOid) ?? null))
    .sort(
      (a, b) =>
        WORST_FIRST.indexOf(a.result) - WORST_FIRST.indexOf(b.result) ||
        isSystems(a) - isSystems(b) ||
        (b.sizeBytes ?? 0) - (a.sizeBytes ?? 0),
    );
  const gaps = toGaps(withPages.flatMap((index) => omissionsOf(verified, index, options)));
  // The indexes of TOAST tables and catalogs do not stand in for the user's own.
  const own = withPages.filter(isUsersOwn);
  const hasResult = (options.index || own.length === 0 ? withPages : own).some(
    (index) => verified.results.get(index)?.skip === null,
  );
  if (failure) gaps.unshift(databaseGap(`The command ended early. ${describeError(failure)}`));
  else if (!hasResult && !gaps.some(({ isBlindSpot }) => isBlindSpot))
    gaps.unshift(databaseGap("It has no index that could be checked."));
  const findings = findingsOf(verified);
  const isCorrupt = indexes.some(({ result }) => result === "corrupt");
  const status = isCorrupt ? "critical" : statusOf(countBySeverity(findings), gaps);
  return { status, indexes, findings, notChecked: blindSpotsFirst(gaps) };
}
