import { BTREE_FILL_FACTOR_PERCENT } from "../../catalog/model/access-methods.ts";
import type { Cost } from "../../clusters/model.ts";
import { nullIfRefused, type Session } from "../../platform/connections/session.ts";
import { joined, raw, type Sql, sql } from "../../platform/connections/sql.ts";
import { groupBy } from "../../platform/model/grouping.ts";
import { sumOf } from "../../platform/model/sums.ts";
import { readSampleTables } from "../../sources/rows/describe.ts";
import { type Draw, drawBlocks, pagesOf } from "../../sources/rows/draw.ts";
import type { Btree, IndexField, SampleTable, ServerFacts } from "../../sources/rows/model.ts";
import { blockRows, drawnBlocks, RowReader } from "../../sources/rows/reader.ts";
import { FEWEST_PAGES } from "../../sources/rows/sample.ts";
import { studyHeap } from "../../sources/rows/study.ts";
import { type IndexReading, ScanValues } from "../../sources/rows/widths.ts";
import { type Key, keyOn, type Value } from "../facts/model.ts";
import { type GinKeys, ginBytes } from "./gin-size.ts";
import { makeCandidate, unboundedValues } from "./make-candidate.ts";
import type { Candidate, SampledSize } from "./model.ts";
import { estimateHeapSize } from "./size.ts";

// Sizes the chosen candidates from a row sample. Only sizes and counts leave the server, and only built-in functions run.

const LENGTH_PAGES = 1000;
/** Taking a document apart costs far more than reading it. */
const GIN_PAGES = 200;
/** A value that takes this share of a page is within a factor of three of a B-tree's limit. */
const LONG_VALUE_SHARE = 1 / 8;

function toField({ sql: text, type, column, isNullable }: Value): IndexField {
  return {
    ...{ sql: text, lengthBytes: type.fixedBytes ?? -1, alignmentBytes: type.alignmentBytes, isNullable },
    ...{ storage: type.fixedBytes ? "p" : "x", isExpression: column === null, usesPglz: true },
    quotedCollation: type.isText ? '"C"' : null,
    form: type.isText ? "text" : "other",
  };
}

/** In place of today's size, it has the most that it could take. */
function toBtree(candidate: Candidate, rows: number): Btree {
  const { keys, included, predicate } = candidate;
  return {
    ...{
      oid: 0,
      name: "",
      sizeBytes: estimateHeapSize(candidate, rows, false),
      fillFactorPercent: BTREE_FILL_FACTOR_PERCENT,
    },
    fields: [...keys.map(({ value }) => value), ...included].map(toField),
    ...{
      keyCount: keys.length,
      isUnique: false,
      predicate: predicate?.sql ?? null,
      computedFrom: [],
      isTrusted: true,
    },
    deduplicates: included.length === 0 && keys.every(({ value }) => value.type.deduplicates),
    ...{ hasRangePredicate: false, wasScanned: false, wasScannedLately: false },
  };
}

/** A subquery for the keys that GIN takes from a value, as text. */
function ginKeysOf({ value: { type }, operatorClass }: Key, value: Sql): Sql {
  if (type.isArray) return sql`SELECT element::text FROM (SELECT unnest(${value})) AS elements (element)`;
  if (type.name === "tsvector") return sql`SELECT unnest(tsvector_to_array(${value}))`;
  if (type.isText)
    return sql`SELECT substr('  ' || word || ' ', at, 3) FROM regexp_split_to_table(lower(${value} COLLATE "default"), '[^[:alnum:]]+') AS word,
      generate_series(1, length(word) + 1) AS at WHERE word <> ''`;
  const pairs = sql`jsonb_path_query(${value}, 'strict $.** ? (@.type() == "object")') AS object, jsonb_each(object) AS pair`;
  const leaves = sql`jsonb_path_query(pair.value, 'lax $[*] ? (@.type() != "object")') AS leaf`;
  const listed = sql`SELECT jsonb_path_query(${value}, 'lax $[*] ? (@.type() != "object")')::text`;
  return operatorClass
    ? sql`SELECT pair.key || leaf::text FROM ${pairs}, ${leaves} UNION ALL ${listed}`
    : sql`SELECT pair.key FROM ${pairs} UNION ALL SELECT leaf::text FROM ${pairs}, ${leaves} UNION ALL ${listed}`;
}

/**
 * Keys that repeat are met once, twice and three times as a Poisson law has it, which also tells how many were missed.
 * Any more that were met once are taken to have one row each, as identifiers do.
 */
function scaleKeys(met: GinKeys[], { share }: Draw): GinKeys[] {
  if (share === 1) return met;
  const [once = 0, twice = 0, thrice = 0] = [1, 2, 3].map(
    (times) => met.find(({ rows }) => rows === times)?.keys,
  );
  const repeating = Math.min(once, (2 * twice ** 2) / (3 * Math.max(1, thrice)));
  const weight = Math.min(1 / share, 1 + repeating / (2 * Math.max(1, twice)));
  return met.flatMap((group) =>
    group.rows > 1
      ? { ...group, rows: group.rows / share }
      : [
          { ...group, keys: repeating * weight, rows: 1 / share / weight },
          { ...group, keys: (once - repeating) / share },
        ],
  );
}

class CandidateSampler {
  readonly #reader: RowReader;
  readonly #heap: SampleTable;

  constructor(reader: RowReader, heap: SampleTable) {
    this.#reader = reader;
    this.#heap = heap;
  }

  #draw(pages: number): Draw | null {
    const allowed = Math.floor(Math.min(pages, this.#reader.pagesLeft));
    return allowed >= Math.min(FEWEST_PAGES, this.#heap.pages) ? drawBlocks(this.#heap.pages, allowed) : null;
  }

  #rows(values: ScanValues, draw: Draw): Sql {
    return sql`${drawnBlocks(draw)}, LATERAL ${blockRows(this.#heap, values, draw)} AS scanned`;
  }

  /** pg_column_size fetches nothing from the TOAST table, and counts a value as compressed, as an index does. */
  async findLongColumns(candidates: Candidate[]): Promise<string[] | null> {
    const sources = candidates.flatMap((candidate) =>
      unboundedValues(candidate).flatMap(({ columns }) =>
        columns.flatMap((name) => candidate.table.columns.get(name) ?? []),
      ),
    );
    const columns = [...new Set(sources)];
    const draw = this.#draw(Math.min(LENGTH_PAGES, this.#reader.pagesLeft / 2));
    if (!draw) return null;
    if (columns.length === 0) return [];
    const values = new ScanValues();
    const longBytes = Math.floor(LONG_VALUE_SHARE * this.#reader.blockBytes);
    const longest = columns.map(({ sql: text, type }) => {
      const size = sql`pg_column_size(${raw(text)})`;
      // GIN holds an array's elements, so a long array is taken apart.
      const entrySize = type.isArray
        ? sql`CASE WHEN ${size} > ${longBytes} THEN (SELECT max(pg_column_size(leafwatch_element)) FROM unnest(${raw(text)}) AS leafwatch_element) END`
        : size;
      return sql`max(${values.name(entrySize)})`;
    });
    const query = sql`SELECT ARRAY[${joined(longest)}] AS bytes FROM ${this.#rows(values, draw)}`;
    const { bytes } = await this.#reader.read<{ bytes: (number | null)[] }>(this.#heap, query, pagesOf(draw));
    return columns.flatMap((one, at) => ((bytes[at] ?? 0) > longBytes ? one.columns : []));
  }

  async sizeGin(key: Key): Promise<number | null> {
    const { pages, toast } = this.#heap;
    const draw = this.#draw(Math.max(FEWEST_PAGES, (GIN_PAGES * pages) / (pages + (toast?.pages ?? 0))));
    if (!draw) return null;
    const values = new ScanValues();
    const keys = ginKeysOf(key, values.name(raw(key.value.sql)));
    // Trigrams and paths are stored as four-byte hashes, and a long jsonb string is hashed too.
    const keyBytes = key.operatorClass ? sql`4` : sql`least(128, octet_length(key) + 1)`;
    const query = sql`SELECT coalesce(json_agg(alike), '[]') AS met FROM (
      SELECT rows, count(*) AS keys, avg(bytes)::float8 AS "keyBytes" FROM (
        SELECT count(*) AS rows, ${keyBytes} AS bytes
        FROM ${this.#rows(values, draw)}, LATERAL (SELECT DISTINCT key COLLATE "C" AS key FROM (${keys}) AS found (key)) AS own
        GROUP BY key) AS counted GROUP BY rows) AS alike`;
    const { met } = await this.#reader.read<{ met: GinKeys[] }>(this.#heap, query, pagesOf(draw));
    return ginBytes(scaleKeys(met, draw), pages, this.#reader.blockBytes);
  }

  /** Where the sample leaves open how often keys repeat, the statistics decide within its range. */
  async sizeBtrees(candidates: Candidate[], rows: number): Promise<Map<Candidate, number>> {
    if (candidates.length === 0 || !this.#draw(LENGTH_PAGES)) return new Map();
    const readings = candidates.map(
      (one): IndexReading => ({
        index: toBtree(one, rows),
        isOutOfReach: null,
        compressions: new Map(),
      }),
    );
    const { indexes } = await studyHeap(this.#reader, {
      ...{ heap: this.#heap, readings, hasToast: false, sizeBytes: Number.POSITIVE_INFINITY },
      ...{ needsAllRows: () => false, sparedPages: 0 },
    });
    return new Map(
      indexes.map(({ reading, rebuilt }) => {
        const candidate = candidates[readings.indexOf(reading)] as Candidate;
        const expected = estimateHeapSize(candidate, rows);
        return [candidate, Math.min(rebuilt.mostBytes, Math.max(rebuilt.likelyLeastBytes, expected))];
      }),
    );
  }
}

/** The largest heap is sampled, and the others are taken to differ from their statistics as it does. */
async function sampleTable(
  sampler: CandidateSampler,
  candidates: Candidate[],
  sizes: Map<Candidate, SampledSize>,
): Promise<void> {
  const { heaps, blockBytes } = (candidates[0] as Candidate).table;
  const rows = heaps[0]?.rows ?? 0;
  const record = (candidate: Candidate, bytes: number): void => {
    const pages = Math.ceil((candidate.sizeBytes * bytes) / estimateHeapSize(candidate, rows) / blockBytes);
    sizes.set(candidate, { sizeBytes: pages * blockBytes, source: "rows", refusal: null });
  };
  const longColumns = await sampler.findLongColumns(candidates);
  if (!longColumns) return;
  const btrees: Candidate[] = [];
  for (const candidate of candidates) {
    const { table, accessMethod, keys, sizeBytes } = candidate;
    const long = unboundedValues(candidate).find(({ columns }) =>
      columns.some((name) => longColumns.includes(name)),
    );
    const refusal =
      long && `Some values of ${long.sql} are long. An index on it could make writes of longer ones fail.`;
    const substitute = long && makeCandidate(table, { accessMethod: "hash", keys: [keyOn(long)] });
    sizes.set(candidate, { sizeBytes, source: "statistics", refusal: refusal ?? null, substitute });
    if (long) continue;
    if (accessMethod === "btree") btrees.push(candidate);
    else if (accessMethod === "gin" && keys[0]) {
      const bytes = await sampler.sizeGin(keys[0]).catch(nullIfRefused);
      if (bytes) record(candidate, bytes);
    }
  }
  for (const [candidate, bytes] of await sampler.sizeBtrees(btrees, rows)) record(candidate, bytes);
}

/** Statistics count a TOASTed value as its pointer, so they cannot show that a column has no long ones. */
export function unsampled(candidate: Candidate): SampledSize {
  const { table, sizeBytes, toComplete } = candidate;
  const [unbounded] = table.hasToastedValues && toComplete.length === 0 ? unboundedValues(candidate) : [];
  const refusal =
    unbounded &&
    `The table's rows could not be sampled, so ${unbounded.sql} may have values that are too long for an index.`;
  return { sizeBytes, source: "statistics", refusal: refusal ?? null };
}

/** Every candidate gets a size. A statement that fails leaves the one from statistics, and its message is dropped. */
export async function sampleSizes(
  session: Session,
  server: ServerFacts,
  candidates: Candidate[],
  maxPages: number = Number.POSITIVE_INFINITY,
): Promise<{ sizes: Map<Candidate, SampledSize>; cost: Cost }> {
  const sizes = new Map(candidates.map((one) => [one, unsampled(one)]));
  const byHeap = groupBy(
    candidates.filter(({ toComplete }) => toComplete.length === 0),
    ({ table }) => table.heaps[0]?.oid ?? 0,
  );
  const costs: Cost[] = [];
  const spent = (part: keyof Cost): number => sumOf(costs, (cost) => cost[part]);
  for (const [oid, own] of byHeap) {
    const described = (await readSampleTables(session, server, [oid]).catch(nullIfRefused))?.get(oid);
    if (!described || described.refusal) continue;
    // With no index that may be scanned, the sample counts as use of none.
    const heap = { ...described, mayHideScans: false };
    const limits = {
      maxPages: (maxPages - spent("pagesVisited")) / (byHeap.size - costs.length),
      roundsScans: false,
      isInUse: () => false,
    };
    const reader = new RowReader(session, server, heap, limits);
    costs.push(reader.cost);
    await sampleTable(new CandidateSampler(reader, heap), own, sizes).catch(nullIfRefused);
  }
  return {
    sizes,
    cost: { pagesVisited: spent("pagesVisited"), pagesRead: spent("pagesRead"), scanMs: spent("scanMs") },
  };
}
