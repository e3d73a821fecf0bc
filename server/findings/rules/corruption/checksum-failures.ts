import type { ChecksumReading } from "../../../catalog/model/checksums.ts";
import { formatCounted } from "../../../platform/format/quantities.ts";
import { DAY_MS } from "../../../platform/model/time.ts";
import { NOTHING_TO_UNDO } from "../../actions/actions.ts";
import { ROUTINE_SQL } from "../../model.ts";
import type { CheckResult } from "../subject.ts";

/** A damaged page fails only when it is read, so a quiet hour proves nothing. */
const CRITICAL_DAYS = 7;

export interface NodeChecksums {
  /** Null without a store. */
  serverName: string | null;
  reading: ChecksumReading;
}

/**
 * Each rise of the counter moves the time of the last failure, which no reset can fake. Of a cluster's databases,
 * only one `hasSharedCatalogs`, so that a failure there is reported once.
 */
export function checksumFailures(
  nodes: NodeChecksums[],
  hasSharedCatalogs: boolean,
  nowMs: number,
): CheckResult {
  const rows = nodes.flatMap(({ serverName, reading }) => {
    const on = serverName === null ? "" : ` on ${serverName}`;
    const own = { ...reading.own, label: `This database${on}`, isShared: false };
    return hasSharedCatalogs
      ? [own, { ...reading.shared, label: `Shared catalogs${on}`, isShared: true }]
      : own;
  });
  const recent = rows.filter(
    ({ lastAt }) => lastAt !== null && nowMs - Date.parse(lastAt) < CRITICAL_DAYS * DAY_MS,
  );
  const shown = rows.filter((row) => row.count > 0 || recent.includes(row));
  if (shown.length === 0) return "clear";
  const isRecent = recent.length > 0;
  const isShared = (isRecent ? recent : shown).every((row) => row.isShared);
  const pages = isShared ? "Pages of the catalogs that all databases share" : "Pages of this database";
  return {
    kind: "checksum-failures",
    severity: isRecent ? "critical" : "info",
    ...{ isSuspected: false, mustPersist: false, bytesAtStake: null },
    summary: isRecent
      ? `${pages} have failed their checksums, so they are damaged on disk.`
      : `${pages} once failed their checksums, and none has in the last ${CRITICAL_DAYS} days.`,
    cause:
      "A page that was read is not what PostgreSQL wrote. The usual causes are failing storage or memory, and a copy of files that were being written. The server's log names each file and block.",
    causeKind: isShared ? "shared-catalogs" : "database",
    evidence: shown.map(({ label, count, lastAt }) => ({
      label,
      value: `${count > 0 ? formatCounted(count, "failure") : "Failures before the statistics were reset"}${lastAt ? `, the last at ${lastAt.slice(0, 16).replace("T", " ")} UTC` : ""}`,
    })),
    actions: [
      {
        ...ROUTINE_SQL,
        effect: "other",
        needsDecision: true,
        purpose:
          'Find "invalid page" in the log of the server that counted the failures. In this query, replace 0 with the last number of the file\'s path, to see which relation it is. Rebuild an index. Restore a table from a backup or a sound node.',
        statement:
          "SELECT oid::regclass, relkind FROM pg_catalog.pg_class WHERE pg_catalog.pg_relation_filenode(oid) = 0;",
        lock: "None on any table.",
        ...NOTHING_TO_UNDO,
      },
    ],
    cautions: [
      "Keep the backups from before the first failure, and have the storage checked. Do not turn on ignore_checksum_failure or zero_damaged_pages before you have a copy of the files.",
      `A reset of the statistics mends nothing. The finding is critical for ${CRITICAL_DAYS} days after the last failure.`,
    ],
  };
}
