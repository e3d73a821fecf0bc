import type { CatalogIndex } from "../../catalog/model/listing.ts";
import { DEFAULT_BUDGET } from "../../clusters/model.ts";
import { toReport } from "../../integrity/command/report.ts";
import { verifyOnce } from "../../integrity/command/verify-once.ts";
import type { Connection } from "../../platform/connections/model.ts";
import type { Distrust } from "../checks/integrity-checks.ts";

/** Enough for samples. Somebody is waiting for the preview. */
const BUDGET = {
  maxPages: 50_000,
  timeLimit: 15,
  maxMbPerSecond: DEFAULT_BUDGET.maxMbPerSecond ?? undefined,
};

/** A command has no findings to go by, so it makes a short check. One that fails holds up no rebuild. */
export async function checkDistrusted(
  connection: Connection,
  indexes: CatalogIndex[],
  signal: AbortSignal,
): Promise<Distrust[]> {
  if (indexes.length === 0) return [];
  const options = { ...BUDGET, index: indexes.map(({ quotedName }) => quotedName) };
  const verified = await verifyOnce(connection, options, signal).catch(() => null);
  signal.throwIfAborted();
  if (!verified) return [];
  return toReport(verified, options).findings.flatMap(({ kind, causeKind, schema, name }) => {
    const index = indexes.find((one) => one.schema === schema && one.name === name);
    return index && (kind === "corrupt" || kind === "collation-changed")
      ? { kind, causeKind, quotedName: index.quotedName }
      : [];
  });
}
