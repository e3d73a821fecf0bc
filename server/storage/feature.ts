import { changesBetween } from "../audit/changes.ts";
import { audit } from "../audit/store.ts";
import type { Call, Feature } from "../platform/feature.ts";
import { formatCounted } from "../platform/format/quantities.ts";
import { forAdmin, forViewer } from "../platform/http/endpoint.ts";
import type { Versioned } from "../platform/store/settings-versions.ts";
import { backupCommands } from "./command/backup.ts";
import { keyCommands } from "./command/key.ts";
import { type Retention, retentionInput, type Storage } from "./model.ts";
import { PRUNING_JOBS } from "./pruning.ts";
import {
  readPartSizes,
  readPruning,
  readRetention,
  readSnapshotsSince,
  retentionRules,
  saveRetention,
} from "./store/retention.ts";

function describe({ rawDays, rollUpDays }: Retention): string {
  return `snapshots for ${formatCounted(rawDays, "day")} and roll-ups for ${formatCounted(rollUpDays, "day")}`;
}

async function getStorage({ features, store: { db } }: Call): Promise<Storage> {
  const [retention, pruning, parts, snapshotsSince] = await Promise.all([
    readRetention(db),
    readPruning(db),
    readPartSizes(db, retentionRules(features)),
    readSnapshotsSince(db),
  ]);
  const sizeBytes = parts.reduce((sum, part) => sum + part.sizeBytes, 0);
  return { retention, pruning, sizeBytes, parts, snapshotsSince };
}

function setRetention({ store, actor }: Call, retention: Retention): Promise<Retention> {
  return store.db.$transaction(async (tx) => {
    const before = await readRetention(tx);
    const changes = changesBetween(before, retention);
    const detail = `Keeps ${describe(retention)}. It kept ${describe(before)}.`;
    await saveRetention(tx, retention);
    await audit(tx, { actor: actor.name, action: "change-retention", outcome: "succeeded", detail, changes });
    return retention;
  });
}

const versioned: Versioned = { settings: readRetention };

const storageEndpoints = {
  getStorage: forViewer(
    "GET /storage",
    "What the store holds, its size, and when it was last pruned",
    getStorage,
  ),
  getRetention: forViewer(
    "GET /retention",
    "The retention settings",
    ({ store }) => readRetention(store.db),
    { versioned },
  ),
  setRetention: forAdmin("PUT /retention", "Change the retention settings", setRetention, {
    body: retentionInput,
    versioned,
  }),
};

export const storage = {
  title: "Installation",
  endpoints: storageEndpoints,
  commands(program) {
    backupCommands(program);
    keyCommands(program.command("key"));
  },
  jobs: PRUNING_JOBS,
  retention: {
    switches: { part: "current", stays: "It has one row for each setting." },
    migrations: { part: "current", stays: "It has one row for each migration." },
  },
} satisfies Feature;
