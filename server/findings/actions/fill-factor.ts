import { ROOMY_FILL_FACTOR_PERCENT } from "../../catalog/model/hot-updates.ts";
import type { CatalogTable } from "../../catalog/model/listing.ts";
import { type Action, ROUTINE_SQL } from "../model.ts";
import { GENTLE_LOCK } from "./actions.ts";

/** For tables with pages of their own, since a partitioned one takes no storage options. */
export function lowerFillFactor(tables: readonly CatalogTable[]): Action {
  const full = tables.filter(
    ({ fillFactorPercent, counters }) =>
      fillFactorPercent > ROOMY_FILL_FACTOR_PERCENT && counters?.rowsUpdated,
  );
  const each = (change: (percent: number) => string): string =>
    full
      .map(({ quotedName, fillFactorPercent }) => `ALTER TABLE ${quotedName} ${change(fillFactorPercent)};`)
      .join("\n");
  return {
    ...ROUTINE_SQL,
    effect: "other",
    needsDecision: true,
    purpose:
      "Most updates also found their page full, so lower the table's fillfactor. That applies to pages as they are written, and makes the table up to a ninth larger.",
    statement: each(() => `SET (fillfactor = ${ROOMY_FILL_FACTOR_PERCENT})`),
    lock: GENTLE_LOCK,
    undo: "Restore the setting.",
    undoStatement: each((percent) =>
      percent === 100 ? "RESET (fillfactor)" : `SET (fillfactor = ${percent})`,
    ),
  };
}
