import type { IntegrityCheck } from "./integrity.ts";

/** A page that a scan failed on twice, while it was reading for another purpose. */
export interface PageDamage {
  databaseOid: number;
  file: "index" | "table";
  /** A TOAST table goes under the table that owns it, with that table's file. */
  oid: number;
  fileNode: number;
  isToast: boolean;
  /** Null if the server's message does not tell. */
  block: number | null;
  /** The SQLSTATE. */
  code: string;
  isStandby: boolean;
  seenAt: string;
}

/** The name is null without a store. */
export type TableDamage = PageDamage & Pick<IntegrityCheck, "serverName">;

/** For a page of an index. The scan covered nothing else, and its cost is the run's. */
export function damageAsCheck(
  { fileNode, block, isStandby, seenAt }: PageDamage,
  server: Pick<IntegrityCheck, "serverId" | "serverName">,
): IntegrityCheck {
  const places = block === null ? [] : [{ file: "index" as const, block, item: null }];
  return {
    ...{ ...server, result: "corrupt", startedAt: seenAt, checkedAt: seenAt, fileNode, isStandby },
    faults: [{ kind: "damaged-page", method: "scan", count: 1, estimatedCount: null, places }],
    ...{ methods: [], reason: null, notCovered: [], pagesVisited: 0, pagesRead: 0, scanMs: 0 },
    notes: ["A scan met the page, and looked for no other fault."],
  };
}
