import { type TableSpace, UNMEASURED_TABLE } from "../catalog/model/table-space.ts";
import { TABLE_HISTORY_FIGURES, type TablePoint } from "../history/model.ts";
import { fieldsOf, sheet, withSummary } from "../platform/exports/sheet.ts";
import type { MeasuredTable } from "./model.ts";

const FIGURES = ["sizeBytes", "toastBytes", ...Object.keys(UNMEASURED_TABLE)] as (keyof TableSpace)[];

export const TABLE_SPACE = sheet<MeasuredTable>(
  "table-space",
  `id serverId serverName database schema name measuredAt bloatBytes ${FIGURES.join(" ")} skipReason unchangedAt findings
  indexCount indexBytes indexBloatBytes partitionCount parentId parentName`,
  ({ latest, parent, findings, reclaimableBytes }) => ({
    ...fieldsOf(latest, ["measuredAt", ...FIGURES]),
    ...fieldsOf(parent, ["id", "name"], "parent"),
    findings: findings.map(({ kind, severity }) => `${kind} (${severity})`).join(", "),
    indexBloatBytes: reclaimableBytes,
  }),
);

export const TABLE_HISTORY = withSummary(
  sheet<Omit<TablePoint, "startsSegment">>(
    "table-{id}-history",
    `measuredAt ${TABLE_HISTORY_FIGURES.join(" ")}`,
  ),
  ["sizeBytes"],
);
