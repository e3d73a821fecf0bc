import type { PageDamage } from "../catalog/model/damage.ts";
import { findDamagedRelation } from "../catalog/queries/damage.ts";
import type { Link } from "../platform/connections/link.ts";
import { isStatementError, nullIfRefused } from "../platform/connections/session.ts";

// Any statement of a scan can meet a damaged page, also one whose failure its caller passes over. So they are
// watched where they all go through.

const CORRUPTION_CODES = ["XX001", "XX002"];

/**
 * Repeats a statement that fails with an error of corruption, and reports the page if it fails in the same way.
 * A sample is part of its statement, so the second look reads the same pages.
 */
export function watchForDamage(
  link: Link,
  report: (damage: PageDamage) => Promise<void>,
  onlyIn?: PageDamage["file"],
): void {
  const reported = new Set<string>();
  link.recover = async (first, statement, repeat) => {
    if (!isStatementError(first) || !CORRUPTION_CODES.includes(first.code ?? "")) throw first;
    // Not through the link, so that a damaged catalog cannot lead back here.
    const damage = await findDamagedRelation(await link.connect(), first, statement).catch(nullIfRefused);
    const key = `${damage?.databaseOid} ${damage?.oid}`;
    if (!damage || damage.file !== (onlyIn ?? damage.file) || reported.has(key)) throw first;
    try {
      return await repeat();
    } catch (second) {
      if (isStatementError(second) && second.message === first.message) {
        reported.add(key);
        await report(damage);
      }
      throw second;
    }
  };
}
