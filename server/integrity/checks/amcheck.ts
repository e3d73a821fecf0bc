import type { Fault, FaultKind } from "../../catalog/model/integrity.ts";
import { isStatementError } from "../../platform/connections/session.ts";
import { identifier, joined, type Sql, sql } from "../../platform/connections/sql.ts";
import { errorCode } from "../../platform/model/problem.ts";
import {
  amcheckAllowsInterruptedDeletion,
  amcheckMatchesShortHeaders,
  confinesIndexFunctions,
} from "../../platform/model/versions.ts";
import { amcheckObstacle } from "../../sources/integrity-access.ts";
import { type CheckContext, type CheckTarget, type PlanCheck, Uncheckable } from "./method.ts";
import { faultOf } from "./server-errors.ts";
import { sendCounted } from "./statement-costs.ts";

// PostgreSQL's own check, in one statement that takes only the locks of a SELECT and stops at the first fault.

const UPDATE = "Update PostgreSQL to its latest minor release.";
const REASONS = {
  unlogged: "An unlogged index has no pages on a standby. Check it on the primary.",
  unconfined: `Before PostgreSQL 14.3, amcheck would run this index's expressions with this role's rights. ${UPDATE}`,
  doubtful: `amcheck reported a fault that this release also reports of some sound indexes. ${UPDATE} Then check again.`,
  searchPath:
    "A function of this index names an object without its schema, and so fails under a safe search path. Give the function a search_path with ALTER FUNCTION.",
  denied:
    "amcheck was refused a right. Grant this role EXECUTE on its functions, and the table's owner the use of the index's functions.",
};
/** An unknown function, table or type. */
const UNRESOLVED_NAME = ["42883", "42P01", "42704"];

/** The filter is sized for this many entries in each page of the index, at two bytes each. */
const ASSUMED_ENTRIES_PER_PAGE = 452;
const FILTER_BYTES = { least: 2 ** 20, most: 2 ** 29 };
const MOST_HASHES = 10;
/** A smaller chance is not worth a note. */
const NOTABLE_MISS_CHANCE = 0.0001;
/** What a second look may leave to the filter's luck, and the most calls that it makes for that. */
const SECOND_LOOK = { missChance: 0.001, mostCalls: 3 };

/** The chance that the Bloom filter of `heapallindexed` lets one row pass that has no entry. Each call has a new seed. */
export function missChance(indexPages: number, entries: number, memoryBytes: number): number {
  const assumed = Math.max(indexPages * ASSUMED_ENTRIES_PER_PAGE, entries);
  const bytes = Math.max(FILTER_BYTES.least, Math.min(memoryBytes, 2 * assumed, FILTER_BYTES.most));
  const bits = 2 ** Math.floor(Math.log2(8 * bytes));
  const hashes = Math.max(1, Math.min(MOST_HASHES, Math.round((Math.LN2 * bits) / assumed)));
  return (1 - Math.exp((-hashes * entries) / bits)) ** hashes;
}

function filterNote(chance: number): string | undefined {
  if (chance < NOTABLE_MISS_CHANCE) return undefined;
  const odds =
    chance < 0.5 ? `about 1 time in ${Number((1 / chance).toPrecision(1)).toLocaleString("en-US")}` : "often";
  const cure = chance > 0.03 ? " A higher maintenance_work_mem for this role makes that rarer." : "";
  return `amcheck's Bloom filter lets a single missing entry pass ${odds}.${cure}`;
}

interface Facts {
  entries: number;
  hasVariableWidth: boolean;
  memoryBytes: number;
}

async function readFacts({ session }: CheckContext, { index }: CheckTarget): Promise<Facts | undefined> {
  const [facts] = await session.read<Facts>(sql`
    SELECT reltuples::float8 AS entries, pg_size_bytes(current_setting('maintenance_work_mem')) AS "memoryBytes",
      EXISTS (SELECT FROM pg_attribute WHERE attrelid = c.oid AND attlen = -1) AS "hasVariableWidth"
    FROM pg_class c WHERE oid = ${index.oid}`);
  return facts;
}

/** Two false alarms that later minor releases mended. */
function isDoubtful(error: unknown, versionNumber: number, { hasVariableWidth }: Facts): boolean {
  if (!isStatementError(error)) return false;
  if (error.routine === "bt_tuple_present_callback")
    return hasVariableWidth && !amcheckMatchesShortHeaders(versionNumber);
  return error.routine === "bt_recheck_sibling_links" && !amcheckAllowsInterruptedDeletion(versionNumber);
}

interface Call {
  query: Sql;
  sees: FaultKind[];
  readsTable: boolean;
  note?: string;
}

/** `argumentCount` picks the overload. Its second argument is `heapallindexed`, and its third `checkunique`. */
function btreeCall(schema: string, { index }: CheckTarget, argumentCount: number): Call {
  const readsTable = argumentCount > 1;
  const checksUnique = argumentCount > 2 && index.isUnique;
  const all = [sql`${index.oid}::oid::regclass`, sql`true`, sql`${checksUnique}`];
  const sees: FaultKind[] = ["out-of-order", "damaged-page"];
  if (readsTable) sees.push("missing-entry");
  if (checksUnique) sees.push("duplicate-key");
  const query = sql`SELECT ${identifier(schema, "bt_index_check")}(${joined(all.slice(0, argumentCount))}) IS NULL`;
  return { query, sees, readsTable };
}

function ginCall(schema: string, { index }: CheckTarget): Call {
  return {
    query: sql`SELECT ${identifier(schema, "gin_index_check")}(${index.oid}::oid::regclass) IS NULL`,
    sees: ["out-of-order", "damaged-page"],
    readsTable: false,
    note: "amcheck does not compare a GIN index with its table, and does not read its pending list.",
  };
}

export const planAmcheck: PlanCheck = async (context, target) => {
  const { capabilities } = context;
  const { amcheck, versionNumber, isStandby } = capabilities;
  const { index, indexPages, tablePages } = target;
  const { accessMethod, structure } = index;
  if (accessMethod !== "btree" && accessMethod !== "gin") return null;
  const obstacle = amcheckObstacle(capabilities, accessMethod);
  if (obstacle !== null) return { reason: obstacle };
  // amcheck would skip it without an error.
  if (index.isUnlogged && isStandby) return { reason: REASONS.unlogged };
  const runsCode = structure.predicate !== null || structure.keys.some(({ isExpression }) => isExpression);
  if (runsCode && !confinesIndexFunctions(versionNumber)) return { reason: REASONS.unconfined };
  const facts = await readFacts(context, target);
  if (!facts || amcheck.schema === null) return { reason: "The index was dropped before it was checked." };

  const { query, sees, readsTable, note } =
    accessMethod === "gin"
      ? ginCall(amcheck.schema, target)
      : btreeCall(amcheck.schema, target, amcheck.grantedArguments);
  const entries = facts.entries > 0 ? facts.entries : indexPages * ASSUMED_ENTRIES_PER_PAGE;
  const chance = readsTable ? missChance(indexPages, entries, facts.memoryBytes) : 0;
  const plannedPages = indexPages + (readsTable ? tablePages : 0);
  const relationPages = new Map([
    [index.oid, indexPages],
    [structure.tableOid, tablePages],
  ]);

  const look = async (): Promise<Fault[]> => {
    try {
      await sendCounted(context, { setUp: sql``, query, relationPages, plannedPages });
      return [];
    } catch (error) {
      if (isDoubtful(error, versionNumber, facts)) throw new Uncheckable(REASONS.doubtful);
      if (errorCode(error) === "42501") throw new Uncheckable(REASONS.denied);
      if (runsCode && UNRESOLVED_NAME.includes(errorCode(error) ?? ""))
        throw new Uncheckable(REASONS.searchPath);
      return [await faultOf(context, target, "amcheck", error)];
    }
  };
  return {
    ...{ pages: plannedPages, isFull: true, isResumable: false, sees, note: note ?? filterNote(chance) },
    read: async () => ({
      ...{ entryCount: null, rowCount: null, entryDraws: null, rowDraws: null },
      faults: await look(),
      next: null,
    }),
    async confirm(suspected) {
      const mayBeMissed = suspected.some(({ kind }) => kind === "missing-entry");
      for (let calls = 1; ; calls += 1) {
        const faults = await look();
        const isSettled = !mayBeMissed || chance ** calls <= SECOND_LOOK.missChance;
        if (faults.length > 0 || isSettled || calls === SECOND_LOOK.mostCalls) return faults;
      }
    },
  };
};
