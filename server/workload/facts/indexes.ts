import type { CatalogIndex } from "../../catalog/model/listing.ts";
import { entriesSignature } from "../../catalog/model/structure.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { isReplaceable } from "../candidates/overlap.ts";
import { type ExistingIndex, type IndexShape, predicateOf, type TableFacts, type Value } from "./model.ts";
import type { IndexPartRow } from "./queries.ts";
import { contentsOf, operandsOf, parseExpression } from "./syntax.ts";
import { opaqueValue, readTest, readValue, type ValueContext } from "./values.ts";

// Puts a table's existing indexes in the terms that candidates are in.

/** The indexes that hold the same entries across a table's partitions. The first describes them. */
export type IndexGroup = [CatalogIndex, ...CatalogIndex[]];

/** `indexes` are those of the table and of all its partitions. */
export function groupIndexes(table: TableFacts, indexes: CatalogIndex[]): IndexGroup[] {
  const valid = indexes.filter(({ isValid }) => isValid);
  const own = new Set(valid.flatMap(({ oid, structure }) => (structure.tableOid === table.oid ? oid : [])));
  const groups = groupBy(valid, ({ oid, parentOid, accessMethod, isUnique, structure }) =>
    own.has(parentOid ?? oid)
      ? (parentOid ?? oid)
      : `${accessMethod} ${isUnique} ${entriesSignature(structure)}`,
  );
  return [...groups.values()].map(
    (group) => group.sort((a, b) => Number(own.has(b.oid)) - Number(own.has(a.oid))) as IndexGroup,
  );
}

function readPredicate(text: string, table: TableFacts, context: ValueContext): IndexShape["predicate"] {
  const node = parseExpression(text);
  const tests = (node ? operandsOf(node, "AND_EXPR") : []).map((operand) =>
    readTest(operand, (tested) => readValue(tested, table, context)),
  );
  if (node && tests.every((test) => test !== null)) return predicateOf(tests);
  const columns = node ? contentsOf(node).references.map(({ column }) => column) : [];
  return { sql: text, columns: [...new Set(columns)], tests: null };
}

export function toExistingIndex(
  table: TableFacts,
  group: IndexGroup,
  parts: IndexPartRow[],
  context: ValueContext,
): ExistingIndex {
  const [catalog] = group;
  const { structure } = catalog;
  const partAt = (position: number): IndexPartRow | undefined =>
    parts.find((part) => part.position === position);
  const column = (name: string): Value => table.columns.get(name) ?? opaqueValue(name, null, table);
  const expression = (text: string): Value => {
    const node = parseExpression(text);
    return (node && readValue(node, table, context)) ?? opaqueValue(text, node, table);
  };
  const isOwn = structure.tableOid === table.oid;
  const leaves = group.filter(({ isPartitioned }) => !isPartitioned);
  const indexed = new Set(leaves.map((leaf) => leaf.structure.tableOid));
  return {
    ...{ table, catalog, accessMethod: catalog.accessMethod, isUnique: catalog.isUnique && isOwn },
    keys: structure.keys.map(({ value, isExpression, isDescending, hasNullsFirst }, at) => ({
      value: isExpression ? expression(partAt(at + 1)?.expression ?? value) : column(value),
      ...{ operatorClass: partAt(at + 1)?.operatorClass ?? null, isDescending, hasNullsFirst },
    })),
    included: structure.included.map(column),
    predicate:
      structure.predicate === null ? null : readPredicate(partAt(0)?.expression ?? "", table, context),
    sizeBytes: sumOf(leaves, ({ catalogPages }) => catalogPages * table.blockBytes),
    names: group.map(({ name }) => name),
    isOnAllPartitions: isOwn || table.heaps.every(({ oid, pages }) => pages === 0 || indexed.has(oid)),
    isReplaceable: isOwn && isReplaceable(group),
  };
}
