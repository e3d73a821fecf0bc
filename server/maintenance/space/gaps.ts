import { accessMethodOf } from "../../catalog/model/access-methods.ts";
import { MOST_EXAMPLES } from "../../findings/model.ts";
import { formatCounted } from "../../platform/format/quantities.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { totalOf } from "../checks/cost.ts";
import type { DatabaseFacts, PlanIndex, PlanTable } from "./facts.ts";
import type { SpaceGap } from "./model.ts";

// Where there may be more to reclaim than a plan knows of.

const PLURALS = { database: "databases", table: "tables", index: "indexes" };

interface Unmeasured {
  noun: keyof typeof PLURALS;
  name: string;
  sizeBytes: number | null;
  reason: string | null;
}

const NOT_YET = "The size after a rebuild or a rewrite has not been measured.";

/** No grant helps a role that may read the table already, as under row security. */
function whyEstimated(table: PlanTable | undefined): string {
  const why = table?.mayRead ? table.skip?.reason : "Grant the role pg_read_all_data, for a row sample.";
  return `There is only an estimate from the catalog.${why ? ` ${why}` : ""}`;
}

function ofIndex(index: PlanIndex, table: PlanTable | undefined): Unmeasured {
  const { name, figures, skip } = index;
  const { isPredicted, label } = accessMethodOf(index);
  function why(): string | null {
    if (index.isPartitioned || !index.isValid) return null;
    if (!isPredicted) return `Leafwatch does not predict the size of ${label} indexes after a rebuild.`;
    if (figures.source === "estimate") return skip?.reason ?? whyEstimated(table);
    return figures.rebuiltBytes === null ? (skip?.reason ?? figures.caveat ?? NOT_YET) : null;
  }
  return { noun: "index", name, sizeBytes: figures.sizeBytes, reason: why() };
}

function ofTable({ name, isPartitioned, space, skip }: PlanTable): Unmeasured {
  const isKnown = isPartitioned || typeof space?.rebuiltBytes === "number";
  const reason = isKnown ? null : (skip?.reason ?? space?.caveat ?? NOT_YET);
  return { noun: "table", name, sizeBytes: space?.sizeBytes ?? null, reason };
}

function unmeasuredIn({ name, wholeBytes, listedAt, problem, tables, indexes }: DatabaseFacts): Unmeasured[] {
  const reason = problem ?? (listedAt === null ? "No snapshot has reached it yet." : null);
  const matters = (sizeBytes: number | null, { thresholds }: PlanIndex | PlanTable): boolean =>
    sizeBytes === null || sizeBytes >= thresholds.tinyBytes;
  const tableOf = new Map(tables.flatMap((table) => [table.oid, table.toastOid].map((oid) => [oid, table])));
  return [
    { noun: "database", name, sizeBytes: wholeBytes, reason },
    ...tables.filter((table) => matters(table.space?.sizeBytes ?? null, table)).map(ofTable),
    ...indexes
      .filter((index) => matters(index.figures.sizeBytes, index))
      .map((index) => ofIndex(index, tableOf.get(index.structure.tableOid))),
  ];
}

/** By reason, the largest first. An unknown size counts as the largest. */
export function findGaps(databases: DatabaseFacts[]): SpaceGap[] {
  const bySize = (a: { sizeBytes: number | null }, b: typeof a): number =>
    (b.sizeBytes ?? Number.MAX_SAFE_INTEGER) - (a.sizeBytes ?? Number.MAX_SAFE_INTEGER);
  const groups = groupBy(
    databases.flatMap(unmeasuredIn).sort(bySize),
    ({ noun, reason }) => `${noun} ${reason}`,
  );
  const gaps = [...groups.values()].flatMap((group) => {
    const [first] = group;
    if (!first?.reason) return [];
    return {
      subject: formatCounted(group.length, first.noun, PLURALS[first.noun]),
      reason: first.reason,
      sizeBytes: totalOf(group.map(({ sizeBytes }) => sizeBytes)),
      examples: group.slice(0, MOST_EXAMPLES).map(({ name }) => name),
    };
  });
  return gaps.sort(bySize);
}
