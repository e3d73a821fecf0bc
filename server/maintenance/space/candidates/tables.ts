import type { TableSpace } from "../../../catalog/model/table-space.ts";
import { literal } from "../../../findings/actions/sql-text.ts";
import { rewriteTables, vacuumTables } from "../../../findings/actions/tables.ts";
import type { Action } from "../../../findings/model.ts";
import {
  describeCorruptIndex,
  isInDoubt,
  MAY_HIDE_DUPLICATES,
  TABLE_IS_DAMAGED,
} from "../../../findings/rules/corruption/precedence.ts";
import { present } from "../../../findings/rules/subject.ts";
import { isUnseenGrowth, MAY_BE_LOADING } from "../../../findings/rules/table-bloat.ts";
import { isWorkingSpace, partsOf } from "../../../findings/rules/table-causes.ts";
import { formatBytes, formatCounted } from "../../../platform/format/quantities.ts";
import { hasUnwritableName, UNWRITABLE_NAME } from "../../../platform/format/sql-text.ts";
import { truncatedBytes } from "../../../sources/table-scan.ts";
import type { Candidate } from "../choose.ts";
import type { PlanFinding, PlanTable } from "../facts.ts";
import { type Bloat, bloatOfIndex, bloatOfTable, LEAST_BLOAT_PERCENT } from "./bloat.ts";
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

const NO_TRUNCATION = "Somebody has turned vacuum_truncate off for it.";

interface Measured {
  table: PlanTable;
  space: TableSpace;
  bloat: Bloat;
  /** Its own, and its partitioned table's. */
  findings: PlanFinding[];
  /** What stands in the way of any step. */
  obstacle: string | null;
  isReused: boolean;
}

function oidOf({ quotedName }: PlanTable): string {
  return `to_regclass(${literal(quotedName)})`;
}

/** A partitioned table's finding has a statement for each partition that it counts. */
function advising(findings: PlanFinding[], { statement }: Action): Action | undefined {
  return findings.flatMap(({ actions }) => actions).find((action) => action.statement.includes(statement));
}

function truncationOf(scope: Scope, { table, space, bloat, findings, obstacle }: Measured): Candidate | null {
  const { sizeBytes } = space;
  const emptyTailBytes = truncatedBytes(space.emptyTailBytes ?? 0, sizeBytes, scope.context.blockBytes);
  // If an old snapshot keeps the rows that were deleted from the end, VACUUM cuts off nothing.
  if (emptyTailBytes === 0 || 100 * bloat.keptBytes >= LEAST_BLOAT_PERCENT * emptyTailBytes) return null;
  const size = `SELECT sum(pg_relation_size(oid)) FROM pg_catalog.pg_class WHERE oid IN (${present(table.oid, table.toastOid).join(", ")})`;
  const action = vacuumTables(
    [{ table, emptyTailBytes, bloatBytes: bloat.bytes, copyBytes: 0 }],
    scope.context,
  );
  return {
    ...PLAIN,
    action: toAction(scope, table, action, {
      summary: `The end of this ${formatBytes(sizeBytes)} table holds no live rows.`,
      source: space.source,
      precondition: `coalesce(${oidOf(table)} = ${table.oid}::oid AND (${size}) > ${Math.round(sizeBytes - emptyTailBytes / 2)}, false)`,
      cautions: present(space.caveat),
    }),
    parts: [{ ...NO_PART, relation: keyOf(scope, table), reclaimableBytes: emptyTailBytes }],
    isAdvised: advising(findings, action) !== undefined,
    obstacle: obstacle ?? (action.needsDecision ? NO_TRUNCATION : null),
  };
}

function rewriteOf(scope: Scope, measured: Measured, drops: Map<string, Candidate>): Candidate | null {
  const { context } = scope;
  const { table, space, bloat, findings, isReused } = measured;
  const ways = rewriteTables([{ table, emptyTailBytes: 0, bloatBytes: bloat.bytes, copyBytes: 0 }], context);
  const action = ways.find(({ language }) => language === "sql");
  if (!action) return null;
  const inShell = action.blocksWrites && ways.find(({ language }) => language === "shell");
  const otherWay = inShell
    ? `To rewrite it without blocking, run this in a shell instead: ${inShell.statement}`
    : null;

  const indexes = (scope.indexesOn.get(table) ?? []).map((index) => {
    const own = index.isValid && index.figures.source !== "estimate" ? bloatOfIndex(index, context) : null;
    const sizeBytes = index.figures.sizeBytes ?? (index.activity?.indexPages ?? 0) * context.blockBytes;
    return { index, isPredicted: own !== null, part: copyOf(scope, index, sizeBytes, own) };
  });
  const unpredictedCount = indexes.filter(({ index, isPredicted }) => index.isValid && !isPredicted).length;
  // A rewrite builds an invalid index too, which can fail as its first build did.
  const invalid = indexes.filter(({ index }) => !index.isValid && index.schema !== "pg_toast");
  const stuck = invalid.find(({ part }) => !drops.has(part.relation))?.index.structure.quotedName;
  const isVacuumEnough = findings.some(({ actions }) =>
    actions.some((one) => one.effect === "vacuum" && one.isAlternative),
  );
  const [obstacle = null] = present(
    measured.obstacle,
    indexes.some(({ index }) => index.isUnique && index.findings.some(isInDoubt)) && MAY_HIDE_DUPLICATES,
    action.needsDecision && "An extension owns or manages the table. Check its manual before you rewrite it.",
    stuck && `Its index ${stuck} is invalid, and a rewrite would build it. Repair or drop that first.`,
  );
  return {
    ...{ ...PLAIN, obstacle, otherWay },
    action: toAction(scope, table, action, {
      summary: `${describeBloat(bloat, "table")}${indexes.length > 0 ? " The step also counts the bloat of its indexes." : ""}`,
      source: space.source,
      precondition: [
        `coalesce(pg_relation_filenode(${oidOf(table)}) = ${table.fileNode}, false)`,
        `NOT EXISTS (SELECT FROM pg_catalog.pg_index WHERE indrelid = ${table.oid} AND NOT indisvalid)`,
      ].join("\n  AND "),
      cautions: present(
        isReused && "The table keeps reusing its free space, so it will grow again.",
        otherWay,
        unpredictedCount > 0 &&
          `It may reclaim more, since ${formatCounted(unpredictedCount, "index has", "indexes have")} no predicted size.`,
        space.caveat,
      ),
    }),
    parts: [copyOf(scope, table, space.sizeBytes, bloat), ...indexes.map(({ part }) => part)],
    needs: invalid.flatMap(({ part }) => drops.get(part.relation) ?? []),
    isAdvised: !isVacuumEnough && advising(findings, action) !== undefined,
  };
}

/** `drops` are by the key of each index that they drop. */
export function shrinkingsOf(scope: Scope, table: PlanTable, drops: Map<string, Candidate>): Candidate[] {
  const { context } = scope;
  const { space, isCatalog, thresholds } = table;
  const findings = [...table.findings, ...(scope.tableOf.get(table.rootOid)?.findings ?? [])];
  if (!space || space.rebuiltBytes === null || (isCatalog && findings.length === 0)) return [];
  if (space.sizeBytes < thresholds.tinyBytes) return [];
  const parts = partsOf(table, space, space.rebuiltBytes);
  const bloat = bloatOfTable(table, parts, context);
  const horizon = context.conditions?.horizon;
  const mayHaveWriter = !horizon || horizon.holder?.kind.endsWith("transaction");
  const [obstacle = null] = present(
    isDamaged(table) && TABLE_IS_DAMAGED,
    table.corruptIndex && describeCorruptIndex(table.corruptIndex),
    findings.some(({ state }) => state === "set-aside") && SET_ASIDE,
    isCatalog && CATALOG,
    hasUnwritableName(table.quotedName) && UNWRITABLE_NAME,
    mayHaveWriter && isUnseenGrowth({ table, space, parts }, context) && MAY_BE_LOADING.reason,
  );
  const measured = { table, space, bloat, findings, obstacle, isReused: isWorkingSpace(parts, 1) };
  const truncation = truncationOf(scope, measured);
  const rewrite = rewriteOf(scope, measured, drops);
  const tailBytes = (truncation?.obstacle === null && truncation.parts[0]?.reclaimableBytes) || 0;
  return present(
    truncation,
    ...(rewrite ? withKept(rewrite, bloat, bloat.bytes - tailBytes, thresholds.tinyBytes) : []),
  );
}
