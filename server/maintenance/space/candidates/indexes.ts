import { rebuild, rebuildCautions } from "../../../findings/actions/actions.ts";
import { literal } from "../../../findings/actions/sql-text.ts";
import { isBloat } from "../../../findings/rules/bloat.ts";
import {
  describeCorruptIndex,
  isInDoubt,
  MAY_BE_CORRUPT,
  TABLE_IS_DAMAGED,
} from "../../../findings/rules/corruption/precedence.ts";
import { isCorrupt, present } from "../../../findings/rules/subject.ts";
import { whyUnsafe } from "../../../findings/rules/withheld.ts";
import { type Candidate, sumOf } from "../choose.ts";
import type { PlanFinding, PlanIndex } from "../facts.ts";
import { bloatOfIndex } from "./bloat.ts";
import {
  CATALOG,
  copyOf,
  describeBloat,
  isDamaged,
  keyOf,
  NO_PART,
  PLAIN,
  type Scope,
  SET_ASIDE,
  toAction,
  withKept,
} from "./scope.ts";

const ESTIMATED = "Its bloat is only estimated, which can be far off.";
const TOAST_INDEX =
  "Only a superuser can name a TOAST index. The table's owner can run REINDEX TABLE CONCURRENTLY.";

export function dropOf(scope: Scope, index: PlanIndex): Candidate[] {
  const isSafe = ({ state, isSuspected, actions: [action] }: PlanFinding): boolean =>
    state === "open" && !isSuspected && action?.effect === "drop" && !action.needsDecision;
  const finding = index.findings.find(isSafe);
  const action = finding?.actions[0];
  if (!finding || !action?.precondition) return [];
  const { summary, cautions, kind } = finding;
  const leaves = index.isPartitioned ? (scope.partitionsOf.get(index.oid) ?? []) : [index];
  const parts = leaves.map((leaf) => ({
    ...NO_PART,
    relation: keyOf(scope, leaf),
    reclaimableBytes: leaf.figures.sizeBytes ?? 0,
  }));
  // A few pages are not worth a change to the schema. An invalid index may stand in the way of a rewrite.
  if (index.isValid && sumOf(parts, "reclaimableBytes") < index.thresholds.tinyBytes) return [];
  return [
    {
      ...PLAIN,
      action: toAction(scope, index, action, {
        summary,
        cautions,
        source: null,
        precondition: action.precondition,
      }),
      parts,
      isAdvised: true,
      // The drop of a duplicate checks that the index to keep is there, and that one may be unused.
      turn: kind === "unused" ? 1 : 0,
    },
  ];
}

export function rebuildOf(scope: Scope, index: PlanIndex): Candidate[] {
  const { context } = scope;
  const { figures, structure, schema, thresholds } = index;
  const bloat = index.isValid && !index.isPartitioned && bloatOfIndex(index, context);
  if (!bloat) return [];
  const { sizeBytes, bytes, keptBytes, marginBytes, keeper } = bloat;
  const findings = [...index.findings, ...(scope.indexOf.get(index.parentOid)?.findings ?? [])].filter(
    ({ kind }) => kind === "bloat",
  );
  const isAdvised =
    isBloat(index, bytes + keptBytes, sizeBytes, marginBytes) ||
    findings.some(({ actions }) =>
      actions.some(({ partitions }) => partitions?.includes(structure.quotedName) ?? true),
    );
  const isCatalog = structure.tableKind === "catalog";
  if (isCatalog && !isAdvised) return [];

  const action = rebuild(index);
  const isToast = schema === "pg_toast";
  const isBloated = `coalesce(pg_relation_size(to_regclass(${literal(structure.quotedName)})), 0) > ${Math.round(sizeBytes - bytes / 2)}`;
  const [obstacle = null] = present(
    isCorrupt(index) && describeCorruptIndex(structure.quotedName),
    isDamaged(scope.tableOf.get(structure.tableOid)) && TABLE_IS_DAMAGED,
    index.isUnique && index.findings.some(isInDoubt) && MAY_BE_CORRUPT,
    findings.some(({ state }) => state === "set-aside") && SET_ASIDE,
    figures.source === "estimate" && ESTIMATED,
    isCatalog && CATALOG,
    isToast && context.conditions?.allowsAlterSystem === false && TOAST_INDEX,
    whyUnsafe([action.statement], index, context),
  );
  const isWaitedFor =
    keeper && !action.blocksWrites && context.conditions?.horizon?.holder?.kind === "transaction";
  const candidate = {
    ...{ ...PLAIN, isAdvised, obstacle, parts: [copyOf(scope, index, sizeBytes, bloat)] },
    action: toAction(scope, index, action, {
      summary: describeBloat(bloat, "index"),
      source: figures.source,
      // For any other role, even looking up the name is an error.
      precondition: isToast
        ? `CASE WHEN current_setting('is_superuser')::bool THEN ${isBloated} ELSE false END`
        : isBloated,
      cautions: present(
        ...rebuildCautions(index),
        figures.caveat,
        isWaitedFor && `${keeper} The rebuild waits for it to end.`,
      ),
    }),
  };
  return withKept(candidate, bloat, bytes, thresholds.tinyBytes);
}
