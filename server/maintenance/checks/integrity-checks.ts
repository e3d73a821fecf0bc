import type { CatalogIndex } from "../../catalog/model/listing.ts";
import type { Diagnosis, OperationKind } from "../../findings/model.ts";
import { MAY_BE_CORRUPT } from "../../findings/rules/corruption/precedence.ts";
import { present } from "../../findings/rules/subject.ts";
import { formatNames } from "../../platform/format/quantities.ts";
import type { SafetyCheck } from "../model/operation.ts";
import { CORRUPT } from "../policy-rules.ts";
import { failed, passed, warned } from "./results.ts";

/** A finding that an index is corrupt, or may be. Such an index is rebuilt for its own sake, and not for space. */
export interface Distrust extends Pick<Diagnosis, "causeKind"> {
  quotedName: string;
  kind: "corrupt" | "collation-changed";
}

const NOT_CURED: Record<string, string> = {
  "table-damage": "A page of its table is damaged, which a rebuild cannot repair.",
  "standby-only": "It was found corrupt only on a standby, which a rebuild on the primary may not repair.",
};

/** `found` are about these indexes. */
export function integrityChecks(
  kind: OperationKind,
  indexes: CatalogIndex[],
  found: Distrust[],
  isPolicy: boolean,
): SafetyCheck[] {
  const corrupt = found.filter((one) => one.kind === "corrupt");
  if (isPolicy && corrupt.length > 0) return [CORRUPT];
  if (isPolicy && found.length > 0) return [failed("index", MAY_BE_CORRUPT, null)];
  const names = formatNames([...new Set(corrupt.map(({ quotedName }) => quotedName))], 3);
  if (kind !== "rebuild")
    return present(
      corrupt.length > 0 &&
        kind !== "trial-build" &&
        warned(
          "integrity",
          `Corruption was found in ${names}, and this can spread the damage.`,
          "Follow its finding first.",
        ),
    );
  if (found.length === 0) return [];
  const [notCured] = present(...corrupt.map(({ causeKind }) => NOT_CURED[causeKind]));
  const isUnique = indexes.some(
    (index) => index.isUnique && found.some((one) => one.quotedName === index.quotedName),
  );
  return present(
    notCured
      ? warned("integrity", notCured, "Follow its finding first.")
      : corrupt.length > 0
        ? warned(
            "integrity",
            `Corruption was found in ${names}. The rebuild repairs it, but destroys the evidence.`,
            "Take a storage snapshot or a base backup first.",
          )
        : passed(
            "integrity",
            "A collation that it depends on has changed. The rebuild puts it in the new order.",
          ),
    isUnique &&
      warned(
        "duplicates",
        "Duplicate keys may have got in, and the rebuild fails on them.",
        "First resolve them. Its finding, which leafwatch verify also prints, has the query that lists them.",
      ),
  );
}
