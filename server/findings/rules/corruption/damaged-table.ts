import type { TableDamage } from "../../../catalog/model/damage.ts";
import type { CatalogTable } from "../../../catalog/model/listing.ts";
import { keepingEvidence, readBlocks, TABLE_DAMAGE_CAUTIONS } from "../../actions/integrity.ts";
import { evidence, present, type Raised } from "../subject.ts";

export function damagedTable({ quotedName }: CatalogTable, damage: TableDamage): Raised {
  const { block, isToast, isStandby, serverName, code, seenAt } = damage;
  const file = isToast ? "the table's TOAST table" : "the table";
  return {
    ...{
      kind: "damaged-table",
      severity: "critical",
      isSuspected: false,
      mustPersist: false,
      observedAt: seenAt,
    },
    summary: `A page of ${file} is damaged${isStandby ? ` on ${serverName ?? "this standby"}` : ""}, so queries that reach it fail.`,
    cause:
      "A scan failed twice on the same page. The page belongs to the table, so no rebuild of an index repairs it.",
    causeKind: isStandby ? "standby" : "table-damage",
    evidence: evidence({ Block: block !== null && String(block), SQLSTATE: code, "Found on": serverName }),
    bytesAtStake: null,
    actions: keepingEvidence(present(block !== null && !isToast && readBlocks(quotedName, [block]))),
    cautions: present(
      isStandby && "If the primary's copy is sound, create the standby again from a new base backup.",
      ...TABLE_DAMAGE_CAUTIONS,
      "The finding closes once the table is restored or rewritten, or an exact scan has read every page.",
    ),
  };
}
