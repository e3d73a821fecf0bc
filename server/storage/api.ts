import type { Context } from "../api/context.ts";
import { audit } from "../audit/store.ts";
import type { StorageApi } from "../model/storage-api.ts";
import { formatCounted } from "../platform/format/quantities.ts";
import type { Actor } from "../platform/model/access.ts";
import { readPartSizes, readSnapshotsSince } from "../store/store-size.ts";
import type { Retention } from "./model.ts";
import { readPruning, readRetention, saveRetention } from "./store/retention.ts";

function describe({ rawDays, rollUpDays }: Retention): string {
  return `snapshots for ${formatCounted(rawDays, "day")} and roll-ups for ${formatCounted(rollUpDays, "day")}`;
}

export function storageApi({ store: { db } }: Context, actor: Actor): StorageApi {
  return {
    async getStorage() {
      const [retention, pruning, parts, snapshotsSince] = await Promise.all([
        readRetention(db),
        readPruning(db),
        readPartSizes(db),
        readSnapshotsSince(db),
      ]);
      const sizeBytes = parts.reduce((sum, part) => sum + part.sizeBytes, 0);
      return { retention, pruning, sizeBytes, parts, snapshotsSince };
    },
    getRetention: () => readRetention(db),
    setRetention: (retention) =>
      db.$transaction(async (tx) => {
        const detail = `Keeps ${describe(retention)}. It kept ${describe(await readRetention(tx))}.`;
        await saveRetention(tx, retention);
        await audit(tx, { actor: actor.name, action: "change-retention", outcome: "succeeded", detail });
        return retention;
      }),
  };
}
