import type pg from "pg";
import type { Figures } from "../server/catalog/model/figures.ts";
import type { Connection } from "../server/platform/connections/model.ts";
import { withSession } from "../server/platform/connections/session.ts";
import { readCapabilities } from "../server/sources/capabilities.ts";
import type { Prediction } from "../server/sources/kinds/model.ts";
import { predictWithoutExtension } from "../server/sources/kinds/predict.ts";
import { reindexedBytes } from "./extension/scans.ts";

/** By the index's name. */
export type Predictions = Map<string, Prediction>;

/** For the indexes whose whole names match, with the best states that `earlier` returned. */
export function predictIndexes(
  connection: Connection,
  pattern: string,
  earlier?: Predictions,
): Promise<Predictions> {
  return withSession(connection, undefined, async (session) => {
    const indexes = await session.read<{ oid: number; name: string }>({
      text: `SELECT oid, relname AS name FROM pg_class WHERE relkind = 'i' AND relname ~ '^(${pattern})$' ORDER BY 2`,
    });
    const wanted = indexes.map(({ oid, name }) => ({
      oid,
      bestState: earlier?.get(name)?.bestState ?? null,
    }));
    const { predictions } = await predictWithoutExtension(session, await readCapabilities(session), wanted);
    return new Map(indexes.map(({ oid, name }) => [name, predictions.get(oid)]));
  });
}

type Sizes = Pick<Figures, "sizeBytes" | "rebuiltBytes" | "rebuiltMarginBytes">;

export async function predictByExtension(client: pg.Client, index: string): Promise<Sizes> {
  const { rows } = await client.query(
    `SELECT index_size::float8 AS "sizeBytes", rebuilt_bytes::float8 AS "rebuiltBytes",
      rebuilt_margin_bytes::float8 AS "rebuiltMarginBytes" FROM leafwatch_predict($1, table_pages => 3000)`,
    [index],
  );
  return rows[0];
}

/** How far each prediction is from one real REINDEX, in points of today's size. NaN for one that is unknown. */
export async function missedPoints(
  client: pg.Client,
  index: string,
  ...predictions: Sizes[]
): Promise<number[]> {
  const trueBytes = await reindexedBytes(client, index);
  return predictions.map(
    ({ sizeBytes, rebuiltBytes }) => (100 * Math.abs((rebuiltBytes ?? Number.NaN) - trueBytes)) / sizeBytes,
  );
}

/** Whether it reaches the default share, as the `bloat` rule asks. */
export function isBloated({ sizeBytes, rebuiltBytes, rebuiltMarginBytes }: Sizes): boolean {
  return rebuiltBytes !== null && rebuiltBytes + rebuiltMarginBytes <= 0.6 * sizeBytes;
}
