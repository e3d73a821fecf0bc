import { type Figures, NO_FIGURES, reclaimableBytes } from "../../catalog/model/figures.ts";
import type { CatalogIndex } from "../../catalog/model/listing.ts";
import type { Candidate, Outcome } from "../model.ts";
import type { Look } from "./look.ts";

/** These names are public: scripts read them from JSON and CSV. */
export interface ScanRow
  extends Figures,
    Pick<
      CatalogIndex,
      "schema" | "name" | "table" | "tableSchema" | "accessMethod" | "fillFactorPercent" | "quotedName"
    > {
  database: string;
  /** For a partition's index: the quoted name of the partitioned one, if that is in the result. */
  partitionOf: string | null;
  /** For a partitioned index. */
  partitionCount: number | null;
  reclaimableBytes: number | null;
  /** The server's own counters, since their last reset. */
  scanCount: number | null;
  entriesRead: number | null;
  skipReason: string | null;
}

export interface ScanRows {
  /** Those with pages of their own. */
  indexes: ScanRow[];
  /** Their partitions are in `indexes`. */
  partitionedIndexes: ScanRow[];
}

function toRow({ database, index }: Candidate, outcome: Outcome, partitionOf: string | null): ScanRow {
  const { schema, name, table, tableSchema, accessMethod, fillFactorPercent, quotedName, counters } = index;
  const figures = outcome.figures ?? NO_FIGURES;
  return {
    ...{
      database: database.name,
      schema,
      name,
      table,
      tableSchema,
      quotedName,
      accessMethod,
      fillFactorPercent,
    },
    ...{ partitionOf, partitionCount: null },
    ...figures,
    reclaimableBytes: reclaimableBytes(figures),
    scanCount: counters?.scanCount ?? null,
    entriesRead: counters?.entriesRead ?? null,
    skipReason: outcome.skip?.reason ?? null,
  };
}

export function toScanRows({ chosen, outcomeOf }: Look): ScanRows {
  const parents = chosen.filter(({ index }) => index.isPartitioned);
  const names = new Map(parents.map(({ index }) => [index.oid, index.quotedName]));
  const indexes = chosen
    .filter(({ index }) => !index.isPartitioned)
    .map((one) => toRow(one, outcomeOf(one.index), names.get(one.index.parentOid ?? 0) ?? null));
  const partitionedIndexes = parents.map((parent) => ({
    ...toRow(parent, outcomeOf(parent.index), null),
    partitionCount: indexes.filter(({ partitionOf }) => partitionOf === parent.index.quotedName).length,
  }));
  return { indexes, partitionedIndexes };
}
