// Every check of a PostgreSQL version is here. A version number is `server_version_num`.

export const OLDEST_MAJOR = 14;
export const NEWEST_MAJOR = 18;
export const MAJORS: readonly number[] = [OLDEST_MAJOR, 15, 16, 17, NEWEST_MAJOR];
export const FIRST_STREAMING_MAJOR = 17;
/** From here on, a server can load an extension from a folder outside its installation. */
export const FIRST_CONTROL_PATH_MAJOR = 18;

export function majorOf(versionNumber: number): number {
  return Math.floor(versionNumber / 10_000);
}

/** A major that is not listed always has what is asked for. */
function hasMinor(versionNumber: number, firstMinors: Record<number, number>): boolean {
  return versionNumber % 10_000 >= (firstMinors[majorOf(versionNumber)] ?? 0);
}

export function isTooOld(versionNumber: number): boolean {
  return majorOf(versionNumber) < OLDEST_MAJOR;
}

export function isUntested(versionNumber: number): boolean {
  return majorOf(versionNumber) > NEWEST_MAJOR;
}

export function hasReadStreams(versionNumber: number): boolean {
  return majorOf(versionNumber) >= FIRST_STREAMING_MAJOR;
}

/** Whether a role that is no superuser can be granted SET on a setting. */
export function grantsSettings(versionNumber: number): boolean {
  return majorOf(versionNumber) >= 15;
}

/** Whether pg_database records the version of a database's default collation. */
export function versionsDefaultCollation(versionNumber: number): boolean {
  return majorOf(versionNumber) >= 15;
}

/** Whether the statistics say when an index was last scanned. */
export function recordsLastScan(versionNumber: number): boolean {
  return majorOf(versionNumber) >= 16;
}

/** Before 17, pg_stat_statements takes what runs inside a utility statement that it does not track for top-level. */
export function countsNestedAsTopLevel(versionNumber: number): boolean {
  return majorOf(versionNumber) < 17;
}

/** Whether the statistics count the updates whose new row version went to another page. */
export function countsNewPageUpdates(versionNumber: number): boolean {
  return majorOf(versionNumber) >= 16;
}

/** Whether an update that changes only the columns of BRIN indexes can be HOT. */
export function summariesAllowHot(versionNumber: number): boolean {
  return majorOf(versionNumber) >= 16;
}

/** 14.0 to 14.3 could leave rows out of an index that was built concurrently. */
export function mayCorruptConcurrentBuilds(versionNumber: number): boolean {
  return versionNumber >= 140_000 && versionNumber < 140_004;
}

/** The copy checks a deferrable key at once, and fails valid statements. 17.10 does that, and 18.6 does not. */
export function copiesDeferrableKeyAsImmediate(versionNumber: number): boolean {
  return versionNumber < 180_006;
}

/** From these releases on, attaching a partition's index once more makes a complete parent valid. */
export function validatesOnRepeatedAttach(versionNumber: number): boolean {
  return hasMinor(versionNumber, { 14: 23, 15: 18, 16: 14, 17: 10, 18: 4 });
}

/** From 16, a member of a role may lack the right to SET ROLE to it. */
export function canWithholdSetRole(versionNumber: number): boolean {
  return majorOf(versionNumber) >= 16;
}

/** Before 14.3, CREATE INDEX ran part of an index's code outside a restricted operation (CVE-2022-1552). */
export function confinesIndexFunctions(versionNumber: number): boolean {
  return versionNumber >= 140_003;
}

/** `bt_index_check` has `checkunique`. */
export function amcheckChecksUniqueness(versionNumber: number): boolean {
  return majorOf(versionNumber) >= 17;
}

export function amcheckChecksGin(versionNumber: number): boolean {
  return majorOf(versionNumber) >= 18;
}

/** Before these releases, amcheck took a value for another if one had a short header and the other a long one. */
export function amcheckMatchesShortHeaders(versionNumber: number): boolean {
  return hasMinor(versionNumber, { 14: 12, 15: 7, 16: 3 });
}

/** Before these releases, amcheck took the links of a page whose deletion was interrupted for corruption. */
export function amcheckAllowsInterruptedDeletion(versionNumber: number): boolean {
  return hasMinor(versionNumber, { 14: 10, 15: 5, 16: 1 });
}

export function hasMaintainPrivilege(versionNumber: number): boolean {
  return majorOf(versionNumber) >= 17;
}

/** From 18, VACUUM of a table also processes those that inherit from it, unless ONLY precedes the name. */
export function vacuumsChildTables(versionNumber: number): boolean {
  return majorOf(versionNumber) >= 18;
}

/** One page at a time came with 17, and a whole relation with 18. */
export function evictsBuffers(major: number): "by-relation" | "by-page" | null {
  if (major >= 18) return "by-relation";
  return major === 17 ? "by-page" : null;
}

/** With `io_method` came counts of read calls, and of bytes, for each backend. */
export function hasAsynchronousIo(major: number): boolean {
  return major >= 18;
}

/** Compares two versions of an extension, such as "1.0". */
export function isOlderExtension(version: string, other: string): boolean {
  return version.localeCompare(other, "en", { numeric: true }) < 0;
}
