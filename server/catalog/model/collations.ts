// What a collation does on one node, which indexes rest on that, and what has changed under them.

/**
 * Chosen where libraries have differed: glibc 2.28 stopped ignoring punctuation and spaces, and releases of ICU have
 * moved quotation marks, symbols, ligatures and whole scripts. None is a recent addition to Unicode, so a change in
 * their order touches ordinary text. Stored ranks go by position: append to a list, and never edit it.
 */
const ASCII_PROBES = [
  ...["11", "1-1", "1.1", "1 1", "1_1", "10", "2", "02", "a", "A", "b", "B", "z", "Z", "aa", "aA", "Aa"],
  ...[
    "ab",
    "a b",
    "a-b",
    "a_b",
    "a.b",
    "a'b",
    "a/b",
    "a@b",
    "a c",
    "a-a",
    "a1",
    "a+",
    "a-",
    "-a",
    "_a",
    " a",
  ],
  ...[
    "$",
    "%",
    "*",
    "+",
    "-",
    "^",
    "~",
    "|",
    "'",
    '"',
    "ch",
    "cz",
    "d",
    "i",
    "ll",
    "lz",
    "va",
    "wa",
    "vb",
    "y",
  ],
];
const UNICODE_PROBES = [
  ..."áàäåæçéèñöøüßẞıİłœšžþǆĳŉŀﬁªµ²½аеёжийіїєґяЯαάσςωאבابیي۱कक़กเ가각ᄀあアｱァー一丁中亜吖阿㐀𠀀",
  ..."’‘“”„׳«–—…·¿€£¥₹₽©™°±×−☃♥😀😂👍🍕Ａａ１აႠᎠ\u00a0\u00ad\u200b",
  ...["ae", "ss", "oe", "cote", "coté", "côte", "côté", "e\u0301", "a’b", "a–b", "l·l", "กา", "เก"],
];

/** Letters whose case has changed between releases of Unicode, or differs between locales. */
export const ASCII_CASE_PROBE = "aI zZ i'm";
export const UNICODE_CASE_PROBE = `${ASCII_CASE_PROBE} éÉßẞıİǅŉﬁ ΟΔΟΣ ά яЁ აᲐ Ꭰꭰ ʂɜɪⱟ ɤƛ ªº Ⅷⓐ`;

/** The strings that can be written in this encoding. Where it is not UTF-8, some of its own characters follow them. */
export function probesIn(encoding: string): string[] {
  return encoding === "UTF8" ? [...ASCII_PROBES, ...UNICODE_PROBES] : ASCII_PROBES;
}

/** A database's default collation has this OID in every database. */
export const DEFAULT_COLLATION_OID = 100;

export interface Collation {
  oid: number;
  /** As written in SQL. For the default collation, the database's name. */
  quotedName: string;
  provider: "libc" | "ICU" | "builtin";
  locale: string;
  /** What the catalog has, which REFRESH VERSION overwrites. PostgreSQL 14 has none for the default collation. */
  recordedVersion: string | null;
  /** The library's. C and POSIX have no version. Null if it could not be read. */
  actual: { version: string | null } | null;
  /** The rank of each probe, and a digest of how it maps case. Null if it could not be tried. */
  behavior: { ranks: number[]; caseDigest: string } | null;
  /** Why one of those two was not read. */
  problem: { reason: string; isBlindSpot: boolean } | null;
}

export interface CollationUse {
  collationOid: number;
  /** `case` includes the classes of characters. What a user's `function` does with a collation cannot be seen. */
  needs: "order" | "case" | "function";
  place: "key" | "expression" | "predicate";
}

export interface CollatedIndex {
  oid: number;
  tableOid: number;
  fileNode: number;
  tablespaceOid: number;
  uses: CollationUse[];
}

/** One database on one node: its default collation, and each other one that an index depends on. */
export interface CollationSurvey {
  major: number;
  encoding: string;
  collations: Collation[];
  indexes: CollatedIndex[];
}

export interface CollationDifference {
  /** Null if they are the same, or if one is not known. */
  versions: [from: string | null, to: string | null] | null;
  /** How one pair of probes compares now, and did before. Null if all sort alike. */
  order: string | null;
  isCaseChanged: boolean;
}

/** A change that an index has been neither rebuilt nor fully checked after. */
export interface CollationChange extends CollationDifference {
  collationOid: number;
  noticedAt: string;
  /** The server's mismatch is all that shows it, so how the old version sorted is not known. */
  isOnlyReported: boolean;
  /** The index was built between the readings before and after the change. */
  mayBeNewer: boolean;
}

export interface RecordedIndex extends CollatedIndex {
  changes: CollationChange[];
}

/** Leafwatch's own record of a database. It follows the primary, or a standby if no primary is registered. */
export interface CollationRecord extends CollationSurvey {
  /** Null without a store. */
  serverId: number | null;
  isOfStandby: boolean;
  /** Since when its collations have been as they are. */
  since: string;
  indexes: RecordedIndex[];
}

/** The last reading of one node. */
export interface NodeCollations extends Pick<CollationRecord, "major" | "collations" | "since"> {
  isStandby: boolean;
  readAt: string;
}

/** What rules are given. */
export interface CollationState {
  record: CollationRecord;
  nodes: (NodeCollations & { serverId: number; serverName: string })[];
}

/** Whether the server itself warns of it. C and POSIX rest on no library. */
export function hasMismatch({ recordedVersion, actual, locale }: Collation): boolean {
  if (recordedVersion === null || actual === null || locale === "C" || locale === "POSIX") return false;
  return recordedVersion !== actual.version;
}
