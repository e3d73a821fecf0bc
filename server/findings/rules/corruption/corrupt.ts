import { METHOD_NAMES } from "../../../catalog/format.ts";
import type { Fault, IntegrityCheck, IntegrityStatus } from "../../../catalog/model/integrity.ts";
import { formatNames } from "../../../platform/format/quantities.ts";
import { rebuildCautions } from "../../actions/actions.ts";
import { duplicatesCaution, listDuplicates } from "../../actions/duplicates.ts";
import {
  checkInFull,
  keepingEvidence,
  readBlocks,
  rebuildCorrupt,
  TABLE_DAMAGE_CAUTIONS,
} from "../../actions/integrity.ts";
import { NEVER_CHECKED } from "../../format.ts";
import type { Diagnosis } from "../../model.ts";
import {
  type CheckResult,
  evidence,
  isCorrupt,
  knownLimit,
  present,
  type Raised,
  type RuleContext,
  type Subject,
} from "../subject.ts";
import { blocksOf, describeFaults, describeHarm, faultEvidence, mergeFaults } from "./faults.ts";

const NOT_CHECKED = knownLimit(NEVER_CHECKED);
const NOT_CHECKED_SINCE = knownLimit("It was found corrupt, and no full check has passed since.");

/** Where the fault lies decides the advice. */
interface Remedy extends Pick<Diagnosis, "actions" | "cautions"> {
  /** What the summary says is corrupt. */
  opening: string;
  /** Where the fault lies, unless that is the index on the primary. */
  place?: { causeKind: "table-damage" | "standby-only"; cause: string };
}

function inIndex(subject: Subject, faults: Fault[], context: RuleContext): Remedy {
  const { structure } = subject;
  return {
    opening: "The index is corrupt",
    actions: present(
      listDuplicates(subject),
      rebuildCorrupt(subject, context),
      checkInFull(subject, "again"),
    ),
    cautions: present(
      faults.some(({ kind }) => kind === "wrong-row" || kind === "out-of-order") &&
        "Queries use the corrupt index until the rebuild ends. Until then, stop jobs that update or delete rows through it.",
      "A rebuild does not undo what queries have already got wrong. Compare important data with a backup.",
      duplicatesCaution(subject),
      faults.some(({ kind }) => kind === "damaged-page") &&
        "Check the storage and the server's log, since whatever damaged a page may have damaged others.",
      structure.tableKind === "catalog" &&
        "Connect with PGOPTIONS='-c ignore_system_indexes=on', so that the session does not rely on the index.",
      ...rebuildCautions({ ...subject, outlook: null }),
    ),
  };
}

function inTable(subject: Subject, blocks: number[]): Remedy {
  return {
    opening: "The index's table is corrupt",
    place: {
      causeKind: "table-damage",
      cause: "A page of the table is damaged. A rebuild reads the table, so it cannot repair that.",
    },
    actions: present(
      subject.schema !== "pg_toast" && readBlocks(subject.structure.quotedTable, blocks),
      checkInFull(subject, "repaired"),
    ),
    cautions: TABLE_DAMAGE_CAUTIONS,
  };
}

function onStandby(subject: Subject, faults: Fault[], names: string, isPrimarySound: boolean): Remedy {
  const maySortDifferently = faults.some(({ kind }) => kind === "out-of-order" || kind === "missing-entry");
  return {
    opening: `The index is corrupt on ${names}`,
    place: {
      causeKind: "standby-only",
      cause: isPrimarySound
        ? "The primary has passed a full check, so the fault is the standby's own."
        : "The fault has been seen only on a standby. Its files are a copy of the primary's, which may be corrupt too.",
    },
    actions: present(!isPrimarySound && checkInFull(subject, "primary"), checkInFull(subject, "standby")),
    cautions: present(
      "Send no queries to the standby, and do not fail over to it, until it passes.",
      maySortDifferently &&
        "If the key has a collation, compare the two servers' versions of the C library and ICU. Where they differ, no rebuild on the primary helps: give the standby the primary's versions.",
      "If only the standby's files are damaged, create it again from a new base backup.",
    ),
  };
}

/** The roles may have changed since the check. */
function isOfStandby({ serverId, corruption }: IntegrityStatus, { writerId }: RuleContext): boolean {
  return writerId && serverId !== null ? serverId !== writerId : corruption?.isStandby === true;
}

function raise(subject: Subject, statuses: IntegrityStatus[], context: RuleContext): Raised {
  const checksOf = (some: IntegrityStatus[]): IntegrityCheck[] => some.flatMap((one) => one.corruption ?? []);
  const ofPrimary = statuses.filter((status) => !isOfStandby(status, context));
  const isOnPrimary = checksOf(ofPrimary).length > 0;
  const checks = checksOf(isOnPrimary ? ofPrimary : statuses);
  const all = checks.flatMap((check) => check.faults);
  const faults = mergeFaults(all);
  const observedAt = new Date(
    Math.max(...checks.map(({ checkedAt }) => Date.parse(checkedAt))),
  ).toISOString();
  const nodes = present(...checksOf(statuses).map(({ serverName }) => serverName));
  const methods = [...new Set(all.map(({ method }) => METHOD_NAMES[method]))];

  function findRemedy(): Remedy {
    const damagedBlocks = blocksOf(
      faults.filter(({ kind }) => kind === "damaged-page"),
      "table",
    );
    if (isOnPrimary)
      return damagedBlocks.length > 0 ? inTable(subject, damagedBlocks) : inIndex(subject, faults, context);
    // An older pass does not show that the primary is sound now.
    const isPrimarySound = ofPrimary.some(
      ({ serverId, fullPassAt }) =>
        serverId === context.writerId && fullPassAt && Date.parse(fullPassAt) >= Date.parse(observedAt),
    );
    const names = nodes.length > 0 ? formatNames(nodes, 3) : "this standby";
    return onStandby(subject, faults, names, isPrimarySound);
  }
  const { opening, place, actions, cautions } = findRemedy();
  return {
    ...{ kind: "corrupt", severity: "critical", isSuspected: false, mustPersist: false, observedAt },
    summary: `${opening}: ${describeFaults(faults)}.`,
    cause: present(place?.cause, describeHarm(faults, subject)).join(" "),
    causeKind: place?.causeKind ?? faults[0]?.kind ?? "unknown",
    evidence: [
      ...faultEvidence(faults),
      ...evidence({
        "Found by": formatNames(methods, methods.length),
        "Found on": nodes.length > 0 && formatNames(nodes, 3),
      }),
    ],
    bytesAtStake: null,
    actions: keepingEvidence(actions),
    cautions,
  };
}

/** An index that has not been checked is a known limit, and no blind spot: checks are the user's to turn on. */
export function corrupt(subject: Subject, context: RuleContext): CheckResult {
  const statuses = subject.integrity ?? [];
  if (statuses.some(({ corruption }) => corruption)) return raise(subject, statuses, context);
  // What was found is forgotten when history breaks or a node is removed, but that repairs nothing.
  if (isCorrupt(subject)) return NOT_CHECKED_SINCE;
  if (statuses.some(({ passedAt }) => passedAt)) return "clear";
  const [reason] = present(...statuses.map(({ uncheckedReason }) => uncheckedReason));
  return reason ? knownLimit(reason) : NOT_CHECKED;
}
