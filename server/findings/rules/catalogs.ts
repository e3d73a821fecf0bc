import type { Diagnosis } from "../model.ts";
import { type CheckResults, isUnchecked, type Subject } from "./subject.ts";

// What differs for PostgreSQL's own catalogs, which nobody writes to directly.

const USUAL_CAUSES: [catalogs: RegExp, cause: string][] = [
  [/^pg_largeobject/, "In this catalog, the usual cause is large objects that were deleted or overwritten."],
  [
    /^pg_statistic/,
    "In this catalog, the usual cause is frequent ANALYZE, above all of temporary tables and of many partitions.",
  ],
  [
    /^pg_(class|attribute|type|depend|index|attrdef|constraint|shdepend)$/,
    "In this catalog, the usual cause is temporary tables, or other objects that are created and dropped often. Reusing a temporary table with ON COMMIT DELETE ROWS avoids most of it.",
  ],
];
const ANY_CATALOG =
  "In a system catalog, the usual cause is objects that are created, altered and dropped often.";

/** Adds what the users of the database did to cause it. */
export function causeInCatalog(
  quotedTable: string,
  { cause }: Pick<Diagnosis, "cause">,
): Pick<Diagnosis, "cause"> {
  const name = quotedTable.replace(/^pg_catalog\./, "");
  return { cause: `${cause} ${USUAL_CAUSES.find(([catalogs]) => catalogs.test(name))?.[1] ?? ANY_CATALOG}` };
}

/** Some catalogs are closed to every monitoring role, so a catalog that cannot be judged must not spoil a verdict. */
export function withCatalogLimits({ structure }: Subject, results: CheckResults): CheckResults {
  if (structure.tableKind !== "catalog") return results;
  return Object.fromEntries(
    Object.entries(results).map(([kind, result]) => [
      kind,
      isUnchecked(result) ? { ...result, isBlindSpot: false } : result,
    ]),
  );
}
