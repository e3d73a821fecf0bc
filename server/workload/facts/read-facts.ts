import type { Listing } from "../../catalog/model/listing.ts";
import type { TableKind } from "../../catalog/model/structure.ts";
import { isUnread } from "../../clusters/model.ts";
import { literal } from "../../findings/actions/sql-text.ts";
import { type NameReader, nameReader, readable } from "../../platform/connections/names.ts";
import { nullIfRefused, readOne, type Session } from "../../platform/connections/session.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/model/sums.ts";
import type { ServerFacts } from "../../sources/rows/model.ts";
import { groupIndexes, toExistingIndex } from "./indexes.ts";
import {
  type DatabaseFacts,
  relationKey,
  type TableFacts,
  type TableWrites,
  type Value,
  type ValueStatistics,
  type ValueType,
} from "./model.ts";
import {
  type ColumnRow,
  columnsQuery,
  DATABASE_QUERY,
  type DatabaseRow,
  type IndexPartRow,
  indexPartsQuery,
  type MemberRow,
  membersQuery,
  type StatisticsRow,
} from "./queries.ts";
import { loadSyntax } from "./syntax.ts";

const STRATEGIES = { r: "range", l: "list", h: "hash" } as const;
const MOST_BYTES_PER_CHARACTER = 4;
const VARLENA_HEADER_BYTES = 4;
/** A numeric with no declared precision can hold 131,072 digits, but amounts and counts stay far below this. */
const NUMERIC_BYTES = 64;

function distinctOf({ distinct, nullShare }: StatisticsRow, rows: number): number {
  return Math.max(1, Math.round(distinct > 0 ? distinct : -(distinct || nullShare - 1) * rows));
}

function toStatistics(
  { own, inherited }: ColumnRow,
  table: TableFacts,
  isPartitionKey: boolean,
): ValueStatistics | null {
  const whole = inherited ?? own;
  if (!whole) return null;
  const heapRows = table.heaps[0]?.rows ?? 0;
  // One partition stands for all. They share their values, unless those are what tells them apart.
  const spread = !inherited && isPartitionKey ? Math.max(1, table.rows / Math.max(1, heapRows)) : 1;
  const distinct = distinctOf(whole, table.rows) * (whole.distinct > 0 ? spread : 1);
  return {
    ...whole,
    distinct,
    partitionDistinct: own ? distinctOf(own, heapRows) : Math.max(1, Math.min(distinct, heapRows)),
    commonShares: (whole.commonShares ?? []).map((share) => share / spread),
    correlation: own?.correlation ?? null,
  };
}

function mostBytesOf(type: Pick<ValueType, "name" | "fixedBytes">, modifier: number): number | null {
  if (type.name === "numeric") return NUMERIC_BYTES;
  if (type.name === "inet" || type.name === "cidr") return 22;
  if (!["varchar", "bpchar"].includes(type.name) || modifier < 0) return type.fixedBytes;
  return VARLENA_HEADER_BYTES + (modifier - VARLENA_HEADER_BYTES) * MOST_BYTES_PER_CHARACTER;
}

function toColumn(row: ColumnRow, statistics: ValueStatistics | null): Value {
  const { name, quotedName, type, modifier, isNullable } = row;
  return {
    ...{ sql: quotedName, shape: quotedName, column: name, columns: [name], isNullable, statistics },
    type: { ...type, deduplicates: type.deduplicates && row.isDeterministic },
    mostBytes: mostBytesOf(type, modifier),
    mostElementBytes: type.element && mostBytesOf(type.element, modifier),
    assumption: null,
    toComplete: null,
  };
}

function toTable(root: MemberRow, members: MemberRow[], blockBytes: number): TableFacts {
  const leaves = members.filter(({ kind }) => kind !== "p").sort((a, b) => b.pages - a.pages);
  const densityOf = (some: MemberRow[]): number => {
    const counted = some.filter(({ catalogRows }) => catalogRows !== null);
    return (
      sumOf(counted, (one) => one.catalogRows ?? 0) /
      Math.max(
        1,
        sumOf(counted, (one) => one.catalogPages),
      )
    );
  };
  const usualDensity = densityOf(leaves);
  const heaps = leaves.map((leaf) => {
    const { oid, schema, name, pages } = leaf;
    return { oid, schema, name, pages, rows: Math.round(pages * (densityOf([leaf]) || usualDensity)) };
  });
  const pages = sumOf(heaps, (heap) => heap.pages);
  const written = (counter: keyof TableWrites): number =>
    sumOf(leaves, ({ writes }) => writes?.[counter] ?? 0);
  return {
    ...{ oid: root.oid, schema: root.schema, name: root.name, quotedName: root.quotedName },
    ...{ blockBytes, heaps, pages, rows: sumOf(heaps, ({ rows }) => rows) },
    allVisibleShare: Math.min(1, sumOf(leaves, (leaf) => leaf.allVisiblePages) / Math.max(1, pages)),
    hasToastedValues: leaves.some(({ toastPages }) => toastPages > 0),
    ...{ partitionKeys: null, columns: new Map(), expressions: new Map(), indexes: [], refusal: null },
    sideEffects: [],
    writes: root.writes && {
      rowsInserted: written("rowsInserted"),
      rowsUpdated: written("rowsUpdated"),
      rowsHotUpdated: written("rowsHotUpdated"),
      rowsDeleted: written("rowsDeleted"),
    },
  };
}

function addColumns(table: TableFacts, members: MemberRow[], rows: ColumnRow[]): void {
  const keys = new Map(
    members.flatMap(({ partitionKey, strategy }) =>
      partitionKey && strategy ? [[partitionKey, strategy]] : [],
    ),
  );
  // A virtual column cannot be indexed, and a plan has its expression in its place.
  for (const row of rows.filter(({ isVirtual }) => !isVirtual))
    table.columns.set(row.name, toColumn(row, toStatistics(row, table, keys.has(row.name))));
  table.sideEffects = rows.flatMap(({ name, sourceNumbers }) =>
    sourceNumbers.map((wanted) => ({
      source: rows.find(({ number }) => number === wanted)?.name ?? null,
      column: name,
    })),
  );
  if (!members.some(({ kind }) => kind === "p")) return;
  table.partitionKeys = [...keys].flatMap(([name, strategy]) => {
    const value = table.columns.get(name);
    return value ? { value, strategy: STRATEGIES[strategy] } : [];
  });
}

function refusalOf(
  table: TableFacts,
  members: MemberRow[],
  kind: TableKind | undefined,
  hasStatistics: boolean,
): TableFacts["refusal"] {
  if (members.some(({ isTemporary }) => isTemporary))
    return { reason: "It is a temporary table.", isExpected: true };
  if (members.some((member) => !["r", "p", "m"].includes(member.kind)))
    return { reason: "It is a foreign table, or has one as a partition." };
  if (!kind || kind === "catalog")
    return { reason: "It is a system catalog, or was created during this run.", isExpected: true };
  if (kind !== "ordinary") return { reason: "An extension owns or manages it." };
  if (table.pages === 0) return { reason: "It is empty.", isExpected: true };
  if (!hasStatistics) return { reason: "This role may not read pg_stats." };
  if (table.rows > 0 && [...table.columns.values()].some(({ statistics }) => statistics)) return null;
  return members.every(({ mayReadStatistics }) => mayReadStatistics)
    ? { reason: "It has not been analyzed since it was filled.", fix: `ANALYZE ${table.quotedName};` }
    : {
        reason:
          "This role may not see its statistics. That takes SELECT on it and on each partition, and BYPASSRLS if it has row security.",
      };
}

async function readDatabase(session: Session): Promise<Omit<DatabaseFacts, "tables" | "byRelation">> {
  const row = await readOne<DatabaseRow>(session, DATABASE_QUERY);
  const [used, ...others] = row.usedConfigurations;
  return {
    settings: row.settings,
    tracksNested: row.tracksNested,
    trigramClass: row.trigramClass && readable(row.trigramClass),
    textSearch: {
      configuration: others.length > 0 ? undefined : literal(readable(used ?? row.defaultConfiguration)),
      isDefault: used === undefined,
    },
    immutableFunctions: new Map(row.immutableFunctions?.map(([name, type]) => [readable(name), type])),
    volatileFunctions: new Set(row.volatileFunctions.map(readable)),
  };
}

/** Printing an expression locks its table, so one that is locked is found by halving, and left out. */
async function readIndexParts(
  session: Session,
  names: NameReader,
  oids: number[][],
): Promise<Map<number, IndexPartRow[]>> {
  const rows = await session.read<IndexPartRow>(indexPartsQuery(oids.flat(), names)).catch(nullIfRefused);
  if (rows) {
    const found = groupBy(await names.translate(rows, ["expression", "operatorClass"]), ({ oid }) => oid);
    return new Map(oids.flat().map((oid) => [oid, found.get(oid) ?? []]));
  }
  if (oids.length <= 1) return new Map();
  const half = oids.length >> 1;
  return new Map([
    ...(await readIndexParts(session, names, oids.slice(0, half))),
    ...(await readIndexParts(session, names, oids.slice(half))),
  ]);
}

/** The facts of these relations, in a number of statements that does not grow with theirs. */
export async function readFacts(
  session: Session,
  server: ServerFacts,
  listing: Pick<Listing, "tables" | "indexes">,
  relations: { schema: string; name: string }[],
): Promise<DatabaseFacts> {
  await loadSyntax();
  const names = nameReader(session, server.encoding);
  const hasCounters = !isUnread(server, "counters");
  const readMembers = (isMeasured: boolean): Promise<MemberRow[]> =>
    session.read(membersQuery(relations, names, { isMeasured, hasCounters }));
  const memberRows = (await readMembers(true).catch(nullIfRefused)) ?? (await readMembers(false));
  const members = groupBy(
    await names.translate(memberRows, ["schema", "name", "quotedName", "partitionKey"]),
    (row) => row.rootOid,
  );
  const tables = [...members].flatMap(([oid, rows]) =>
    rows.flatMap((row) => (row.oid === oid ? toTable(row, rows, server.blockBytes) : [])),
  );
  const facts: DatabaseFacts = { ...(await readDatabase(session)), tables, byRelation: new Map() };

  const largest = tables.map(({ oid, heaps }) => ({ oid, heapOid: heaps[0]?.oid ?? oid }));
  const hasStatistics = !isUnread(server, "columnStatistics");
  const columnRows = await session.read<ColumnRow>(columnsQuery(largest, names, hasStatistics));
  const columns = groupBy(await names.translate(columnRows, ["name", "quotedName"]), (row) => row.tableOid);
  const kinds = new Map(listing.tables.map(({ oid, kind }) => [oid, kind]));
  const indexes = groupBy(listing.indexes, ({ structure }) => structure.tableOid);
  const groups = tables.map((table) =>
    groupIndexes(table, members.get(table.oid)?.flatMap(({ oid }) => indexes.get(oid) ?? []) ?? []),
  );
  const parts = await readIndexParts(
    session,
    names,
    groups.map((own) => own.map(([{ oid }]) => oid)),
  );

  for (const [at, table] of tables.entries()) {
    const [tree = [], own = []] = [members.get(table.oid), groups[at]];
    for (const { schema, name } of tree) facts.byRelation.set(relationKey(schema, name), table);
    addColumns(table, tree, columns.get(table.oid) ?? []);
    table.indexes = own.map((group) => toExistingIndex(table, group, parts.get(group[0].oid) ?? [], facts));
    table.refusal = own.every(([{ oid }]) => parts.has(oid))
      ? refusalOf(table, tree, kinds.get(table.oid), hasStatistics)
      : { reason: "It was locked, so its indexes could not be read." };
  }
  return facts;
}
