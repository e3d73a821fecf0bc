import type { Queries } from "../../platform/store/store.ts";
import type { BestState } from "../../sources/kinds/model.ts";
import type { Step } from "../model/operation.ts";

/** Of an index or its partitions, by quoted name. */
export async function readBestStates(db: Queries, indexId: number): Promise<Map<string, BestState>> {
  const rows = await db.$queryRaw<{ name: string; state: BestState }[]>`
    SELECT i.structure::json ->> 'quotedName' AS name, s.best_state AS state FROM indexes i JOIN index_states s ON s.index_id = i.id
    WHERE (i.id = ${indexId} OR i.parent_id = ${indexId}) AND i.dropped_at IS NULL AND s.best_state IS NOT NULL`;
  return new Map(rows.map(({ name, state }) => [name, state]));
}

/** Adds each result to the best-known state of its index or partition, from which later snapshots predict. */
export async function saveTrials(tx: Queries, indexId: number, steps: Step[]): Promise<void> {
  const rows = steps.flatMap(({ quotedName, before, trial: result }) => {
    if (!result) return [];
    const {
      fileNode,
      fillFactorPercent,
      rebuiltBytes: sizeBytes,
      rebuiltMarginBytes,
      indexedRows: rows,
    } = result;
    const trial = { fileNode, sizeBytes, rows, marginBytes: rebuiltMarginBytes, atMs: Date.now() };
    const state: BestState = {
      ...{ fileNode, fillFactorPercent, sizeBytes, rows, valueBytes: null, isFresh: false },
      trial: {
        ...trial,
        fillFactorPercent: fillFactorPercent ?? undefined,
        fileBytes: before.sizeBytes ?? 0,
        valueBytes: null,
      },
    };
    return { name: quotedName, state };
  });
  if (rows.length === 0) return;
  await tx.$executeRaw`
    INSERT INTO index_states AS old (index_id, best_state)
    SELECT i.id, given.state FROM jsonb_to_recordset(${JSON.stringify(rows)}::jsonb) AS given (name text, state jsonb)
      JOIN indexes i ON (i.id = ${indexId} OR i.parent_id = ${indexId}) AND i.dropped_at IS NULL AND i.structure::json ->> 'quotedName' = given.name
    ON CONFLICT (index_id) DO UPDATE SET change_mark = NULL,
      best_state = coalesce(old.best_state, excluded.best_state) || jsonb_build_object('trial',
        (excluded.best_state -> 'trial') || jsonb_build_object('valueBytes', old.best_state -> 'valueBytes'))`;
}
