import type { Figures } from "../catalog/model/figures.ts";
import type { CatalogDatabase, CatalogTable } from "../catalog/model/listing.ts";
import type { TableSpace } from "../catalog/model/table-space.ts";
import type { OwnScanLedger, SampledIndex } from "../catalog/own-scans.ts";
import { findLockedTables } from "../catalog/queries/files.ts";
import { isStatementError, type Session } from "../platform/connections/session.ts";
import type { Sql } from "../platform/connections/sql.ts";
import { OutOfTime, type RunBudget } from "../runs/budget.ts";
import type { Skip } from "../runs/model.ts";
import type { Capabilities } from "../sources/capabilities.ts";
import { readSampleTables } from "../sources/rows/describe.ts";
import type { Btree, RowSample, SampleTable } from "../sources/rows/model.ts";
import { rowSamplePages, type SampleOptions, sampleRows } from "../sources/rows/sample.ts";
import { INDEX_PAGES } from "../sources/rows/study.ts";
import { mostRowSamplePages } from "./route.ts";
import { PIECE_SECONDS } from "./scan-plan.ts";
import * as skips from "./skips.ts";

export interface Sampling {
  session: Session;
  capabilities: Capabilities;
  runBudget: RunBudget;
  database: CatalogDatabase;
  /** All that were listed, by OID. */
  tables: Map<number, CatalogTable>;
  /** The indexes that this run wants figures of. */
  indexOids: Set<number>;
  ownScans: OwnScanLedger | undefined;
}

/** `skip` says why the table was refused, or why its sample failed. */
export interface Sampled {
  space: TableSpace | null;
  indexes: Map<number, Figures>;
  skip: Skip | null;
}

type NamedBtree = Btree & SampledIndex;

/** What one sample is known to have added to the indexes' counters. */
interface Usage {
  counts: RowSample["ownUsage"];
  isComplete: boolean;
}

/** One run's row samples of one database. A table is sampled when first needed, for itself and all of its indexes. */
export class RowSamples {
  readonly #sampling: Sampling;
  readonly #taken = new Map<number, Sampled>();

  constructor(sampling: Sampling) {
    this.#sampling = sampling;
  }

  of(tableOid: number): Sampled | undefined {
    return this.#taken.get(tableOid);
  }

  forget(tableOid: number): void {
    this.#taken.delete(tableOid);
  }

  /**
   * Samples these tables for a few seconds, and leaves out those that would take from `reservedPages`.
   * A table's failure is kept as its result, and not thrown.
   */
  async take(tableOids: number[], reservedPages: number): Promise<void> {
    const tables = await this.#describe([...new Set(tableOids)].filter((oid) => !this.#taken.has(oid)));
    const { session, capabilities, runBudget, database, ownScans } = this.#sampling;
    const inUse = await this.#beginScans(tables);
    const usualPages = mostRowSamplePages(capabilities, runBudget.pagesPerRun);
    // A small budget is better spent on counts, where their record tells them from use anyway.
    const roundsScans = !ownScans || usualPages >= INDEX_PAGES;
    const usages = new Map<SampleTable, Usage>();
    const endMs = performance.now() + 1000 * PIECE_SECONDS;
    try {
      for (const table of tables) {
        const freePages = Math.max(0, runBudget.pagesLeft - reservedPages);
        // A table with many indexes of repeated keys needs more than the usual pages.
        const maxPages = Math.max(usualPages, Math.floor(freePages / 2));
        if (rowSamplePages(table, maxPages) > freePages) continue;
        const usage: Usage = { counts: new Map(), isComplete: true };
        usages.set(table, usage);
        try {
          await this.#sample(table, { maxPages, roundsScans, isInUse: (oid) => inUse.has(oid) }, usage);
        } catch (error) {
          if (error instanceof OutOfTime && usages.size > 1) break;
          this.#fail(table.oid, await skips.skipAfterTableFailure(session, table.oid, error));
        }
        if (performance.now() > endMs) break;
      }
    } finally {
      const made = tables.flatMap((table) => this.#scansMade(table, usages.get(table), inUse));
      if (made.length > 0) await ownScans?.finish(database.oid, made);
    }
  }

  async #sample(table: SampleTable, options: SampleOptions, usage: Usage): Promise<void> {
    const { session, capabilities, runBudget } = this.#sampling;
    // A statement that fails has scanned all the same, also where the sample goes on without it.
    const watched: Session = {
      read: <Row>(statement: Sql, timeoutMs?: number) =>
        session.read<Row>(statement, timeoutMs).catch((error: unknown) => {
          usage.isComplete = false;
          throw error;
        }),
    };
    const { space, indexes, refusal, ownUsage } = await runBudget.read(
      rowSamplePages(table, options.maxPages),
      () => sampleRows(watched, capabilities, table, options),
      ({ cost }) => cost,
    );
    usage.counts = ownUsage;
    this.#taken.set(table.oid, { space, indexes, skip: refusal ? skips.sizeOnly(refusal) : null });
  }

  /** Keeps the indexes that are wanted, and those that the planner might use in their place. */
  #narrow(table: SampleTable): SampleTable {
    const wanted = table.indexes.filter(({ oid }) => this.#sampling.indexOids.has(oid));
    const keys = new Set(wanted.flatMap(({ fields }) => fields.map(({ sql }) => sql)));
    return { ...table, indexes: table.indexes.filter(({ fields }) => keys.has(fields[0]?.sql ?? "")) };
  }

  #fail(tableOid: number, skip: Skip): void {
    this.#taken.set(tableOid, { space: null, indexes: new Map(), skip });
  }

  /** Halves a list that fails, until the table at fault is alone. */
  async #describe(oids: number[]): Promise<SampleTable[]> {
    if (oids.length === 0) return [];
    const { session, capabilities } = this.#sampling;
    try {
      const found = await readSampleTables(session, capabilities, oids);
      for (const oid of oids) if (!found.has(oid)) this.#fail(oid, skips.GONE);
      return [...found.values()].map((table) => this.#narrow(table));
    } catch (error) {
      if (oids.length === 1 || !isStatementError(error)) {
        for (const oid of oids) this.#fail(oid, await skips.skipAfterTableFailure(session, oid, error));
        return [];
      }
      const locked = await findLockedTables(session);
      for (const oid of oids) if (locked.has(oid)) this.#fail(oid, skips.LOCKED);
      const rest = oids.filter((oid) => !locked.has(oid));
      const half = Math.ceil(rest.length / 2);
      return [...(await this.#describe(rest.slice(0, half))), ...(await this.#describe(rest.slice(half)))];
    }
  }

  #btreesOf({ oid, indexes, toast }: SampleTable): NamedBtree[] {
    const schema = this.#sampling.tables.get(oid)?.schema ?? "";
    return [
      ...indexes.map((index) => ({ ...index, schema })),
      ...(toast?.indexes ?? []).map((index) => ({ ...index, schema: "pg_toast" })),
    ];
  }

  /** The indexes that keys may be counted through. They are noted first, so that a crash cannot pass our scans off as use. */
  async #beginScans(tables: SampleTable[]): Promise<Set<number>> {
    const { database, ownScans } = this.#sampling;
    const countable = tables
      .filter(({ refusal, pages, mayHideScans }) => refusal === null && pages > 0 && !mayHideScans)
      .flatMap((table) => this.#btreesOf(table))
      .filter(({ wasScanned }) => wasScanned);
    const inUse =
      ownScans && countable.length > 0
        ? await ownScans.begin(database.oid, countable)
        : countable.filter(({ wasScannedLately }) => wasScannedLately);
    return new Set(inUse.map(({ oid }) => oid));
  }

  /** `usage` is absent for a table that did not get its turn. */
  #scansMade(
    table: SampleTable,
    usage: Usage | undefined,
    inUse: Set<number>,
  ): Parameters<OwnScanLedger["finish"]>[1] {
    return this.#btreesOf(table).flatMap(({ oid, schema, name }) => {
      const made = usage?.counts.get(oid) ?? { scanCount: 0, entriesRead: 0 };
      const isFinished = inUse.has(oid) && usage?.isComplete !== false;
      return isFinished || made.scanCount > 0 ? { schema, name, ...made, isFinished } : [];
    });
  }
}
