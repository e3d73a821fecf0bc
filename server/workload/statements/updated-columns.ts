import type { UpdatedColumns } from "../../catalog/model/hot-updates.ts";
import type { Queries } from "../../platform/store/store.ts";
import { loadParser } from "../sql/parser.ts";
import { effectsOf, writeNodesOf } from "../sql/writes.ts";
import { readUnparsedUpdates, saveUpdatedColumns } from "../store/updated-columns.ts";

/** Notes which columns each new statement sets, which tells what keeps updates from being HOT. It needs no plan. */
export async function recordUpdatedColumns(tx: Queries, serverId: number): Promise<void> {
  const statements = await readUnparsedUpdates(tx, serverId);
  if (statements.length === 0) return;
  const parse = await loadParser();
  function updatesOf(text: string): UpdatedColumns[] {
    const parsed = parse(text);
    return writeNodesOf(typeof parsed === "string" ? [] : parsed.trees).flatMap((node) => {
      const { schemaname: schema = null, relname: name = "" } = node.statement.relation;
      return effectsOf(node).flatMap(({ kind, columns }) =>
        kind === "update" ? { schema, name, columns } : [],
      );
    });
  }
  await saveUpdatedColumns(
    tx,
    statements.map(({ id, text }) => ({ id, updates: updatesOf(text) })),
  );
}
