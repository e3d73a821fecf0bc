import fc from "fast-check";
import { expect, test } from "vitest";
import { NO_FIGURES } from "../../catalog/model/figures.ts";
import { DEFAULT_THRESHOLDS } from "../../thresholds/model.ts";
import { bloat } from "./bloat.ts";
import { causeOfRoom } from "./bloat-causes.ts";
import { spreadBloat } from "./bloat-partitions.ts";
import { deadEdge, deadEntries } from "./dead-entries.ts";
import { fragmented } from "./fragmented.ts";
import { ginPending } from "./gin-pending.ts";
import { isRaised } from "./subject.ts";

const PAGES = 8192;
const BYTES = PAGES * 8192;
const AT = "2030-01-01T00:00:00Z";
const CONTEXT = {
  conditions: { hasAutovacuum: true, horizon: { at: AT, ageTransactions: 0, holder: null } },
  blockBytes: 8192,
};

const rows = fc.constantFrom(0, 0, 3, 20_000, 500_000, 3_000_000, 40_000_000);
const share = fc.constantFrom(0, 0, 0.05, 0.2, 0.5, 0.9, 0.97);
const activity = fc.record({
  ...{ rowsInserted: rows, rowsDeleted: rows, rowsMoved: rows, liveRows: rows, deadRows: rows },
  ...{ catalogRows: rows, indexRows: rows, indexPages: fc.constantFrom(1, PAGES / 2, PAGES) },
  ...{ vacuumedAt: fc.constantFrom(null, AT), hasAutovacuum: fc.boolean() },
});

function figuresOf([source, free, room, dead, unmerged, scattered]) {
  const leafBytes = BYTES * (1 - free);
  const packedBytes = leafBytes * (1 - room);
  const rebuiltBytes = Math.round(packedBytes * (1 - dead) * (1 - unmerged));
  const all = { ...NO_FIGURES, source, sizeBytes: BYTES, rebuiltBytes, leastRebuiltBytes: rebuiltBytes };
  if (source === "estimate") return all;
  const pages = {
    ...{ leafPages: leafBytes / 8192, deletedPages: PAGES * free, leafDensityPercent: 90 * (1 - room) },
    ...{ leafFragmentationPercent: 100 * scattered, freePercent: 100 * (1 - packedBytes / BYTES) },
    counts: { deletedPages: Math.round(PAGES * free), pendingPages: Math.round(PAGES * scattered) },
  };
  if (source === "pgstattuple") return { ...all, ...pages };
  return {
    ...{ ...all, ...pages, freePageBytes: BYTES * free, deadRowBytes: packedBytes * dead },
    ...{ unmergedBytes: packedBytes * (1 - dead) * unmerged, sequentialPercent: 100 - 100 * scattered },
    ...{ entryCount: Math.round(packedBytes / 22), deadEntryPercent: 100 * dead },
    ...{ leftDeadLeaves: Math.round((dead * leafBytes) / 8192), rightDeadLeaves: 0 },
  };
}

const subject = fc.record({
  name: fc.constant("i"),
  accessMethod: fc.constant("btree"),
  fillFactorPercent: fc.constant(90),
  figures: fc
    .tuple(fc.constantFrom("exact", "pgstattuple", "estimate"), share, share, share, share, share)
    .map(figuresOf),
  activity: fc.option(activity),
  usage: fc.record({ scanCount: rows, entriesRead: fc.constantFrom(0, 1e12) }),
  structure: fc.record({
    keys: fc.constant([]),
    quotedName: fc.constant("i"),
    predicate: fc.constantFrom(null, null, "digest"),
    startsWithSerialKey: fc.boolean(),
  }),
  open: fc.constantFrom({}, { bloat: "warning", "dead-entries": "warning", "dead-edge": "info" }),
  idleMs: fc.constant(null),
  thresholds: fc.constant(DEFAULT_THRESHOLDS),
});

const UNITS = { kB: 2 ** 10, MB: 2 ** 20, GB: 2 ** 30 };
const PARTS = [
  "Entries for dead tuples",
  "Free pages",
  "Keys not deduplicated",
  "Excess entries",
  "Free space in pages",
];

/** Reads the evidence as a user does: from its text. A row that is not shown is NaN. */
function reader({ evidence }) {
  return (label) => {
    const [number, unit] = (evidence.find((row) => row.label === label)?.value ?? "?").split(" ");
    return Number.parseFloat(number.replaceAll(",", "")) * (UNITS[unit] ?? 1);
  };
}

const isLargest = (part) => (shown) =>
  PARTS.every((other) => !(shown(other) > shown(part))) && shown(part) > 0;
const [DELETED, MOVED] = ["Rows deleted", "Non-HOT updates"];
/** What is only suspected must show counts that bear it out, and a queue must have lost its rows. */
function isDead(shown, { kind, isSuspected }) {
  if (!isSuspected) return shown("Index entries") > 0;
  const isQueue = shown(DELETED) >= Math.max(1, 2 * shown("Live tuples"));
  return shown("Dead tuples") > 0 && (kind === "dead-entries" || isQueue);
}

const AGREES = {
  "bloat dead-rows": isLargest("Entries for dead tuples"),
  "bloat free-pages": isLargest("Free pages"),
  "bloat unmerged-duplicates": isLargest("Keys not deduplicated"),
  "bloat surplus-entries": isLargest("Excess entries"),
  "bloat deletes": (shown) => shown(DELETED) > 0 && shown(DELETED) >= shown(MOVED),
  "bloat version-churn": (shown) => shown(MOVED) > shown(DELETED),
  "bloat page-splits": (shown) =>
    shown(DELETED) + shown(MOVED) < shown("Live tuples") / 10 &&
    shown("Rows inserted") >= shown("Live tuples") / 2 &&
    !(shown("Leaf density") > 85),
  "bloat sparse-leaves": isLargest("Free space in pages"),
  "fragmented page-splits": (shown) => shown("Leaf pages in order") < 80 || shown("Leaf fragmentation") > 20,
  "gin-pending pending-list": (shown) => shown("Pending pages") > 0,
  ...Object.fromEntries(
    ["dead-entries", "dead-edge"].flatMap((kind) => [
      [`${kind} vacuum-due`, isDead],
      [`${kind} autovacuum-off`, isDead],
      [
        `${kind} index-cleanup-skipped`,
        (shown, { evidence }) =>
          evidence.some(({ label, value }) => label === "Last vacuum" && value.endsWith("earlier")) &&
          shown("Dead tuples") < (shown("Index entries") || shown("Index entries, as last counted")),
      ],
    ]),
  ),
};

test("every cause agrees with the evidence that is shown beside it", () => {
  const met = new Set();
  const property = fc.property(subject, fc.array(subject, { maxLength: 3 }), (index, partitions) => {
    const small = partitions.map((partition) => [partition, { bloat: "clear" }]);
    const results = [
      ...[bloat, deadEntries, deadEdge, fragmented, ginPending].map((rule) => rule(index, CONTEXT)),
      spreadBloat(index, small, CONTEXT),
    ];
    for (const finding of results.filter(isRaised)) {
      const name = `${finding.kind} ${finding.causeKind}`;
      met.add(name);
      expect(AGREES[name](reader(finding), finding), JSON.stringify([name, finding.evidence])).toBe(true);
    }
  });
  fc.assert(property, { seed: 13, numRuns: 4000 });
  expect([...met].sort()).toEqual(Object.keys(AGREES).sort());
});

test("figures that an earlier release stored, with no lower end, do not clear an index", () => {
  const [index] = fc.sample(subject, { seed: 1, numRuns: 1 });
  for (const source of ["estimate", "pgstattuple"]) {
    const figures = { ...NO_FIGURES, source, sizeBytes: BYTES, rebuiltBytes: BYTES };
    expect(bloat({ ...index, figures }, CONTEXT, false)).toMatchObject({ isBlindSpot: true });
  }
});

test("live tuples come from the scan, since the table's counters can be far off", () => {
  const { evidence } = causeOfRoom(
    {
      ...{ accessMethod: "btree", structure: { predicate: null } },
      figures: { entryCount: 50_000, deadEntryPercent: 20 },
      // As PostgreSQL counts when a session runs VACUUM before it has reported its deletes.
      activity: {
        rowsInserted: 200_000,
        rowsDeleted: 160_000,
        rowsMoved: 0,
        liveRows: 0,
        deadRows: 160_000,
        catalogRows: 40_000,
      },
    },
    5,
  );
  expect(evidence).toContainEqual({ label: "Live tuples", value: "40,000" });
});
