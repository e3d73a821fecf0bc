import { expect, test } from "vitest";
import { NO_FIGURES } from "../../server/catalog/model/figures.ts";
import { DEFAULT_THRESHOLDS } from "../../server/thresholds/model.ts";
import { indexVerdict } from "./index-verdict.ts";

const MB = 1024 * 1024;

function verdict(figures, { heldBackCount = 0, isCurrent = true, ...rest } = {}) {
  const latest = figures && {
    ...NO_FIGURES,
    source: "exact",
    sizeBytes: 100 * MB,
    deadRowBytes: 0,
    ...figures,
  };
  const index = {
    accessMethod: "btree",
    isValid: true,
    isWatched: true,
    fillFactorPercent: 90,
    checks: { passed: ["bloat"], notChecked: [] },
    latest,
    ...rest,
  };
  const { headline, details } = indexVerdict(index, {
    thresholds: DEFAULT_THRESHOLDS,
    heldBackCount,
    isCurrent,
  });
  return [headline, ...details].join(" ");
}

test("says why bloat has raised no finding", () => {
  expect(verdict({ rebuiltBytes: 80 * MB, leafDensityPercent: 72 })).toBe(
    "Bloat is below the threshold. Not checked: corruption. Bloat is 20.0 MB (20%). " +
      "A finding opens when it reaches both 40% and 10.0 MB. Leaf density is 72.0%, 18.0 points below its fillfactor of 90.",
  );
  expect(verdict({ sizeBytes: MB / 2, rebuiltBytes: 8192 })).toContain("too small to matter");
  expect(verdict({ rebuiltBytes: 59 * MB, rebuiltMarginBytes: 2 * MB })).toContain("not clearly past");
});

test("what is unknown, held back or stale is never called fine", () => {
  const sound = { rebuiltBytes: 100 * MB };
  expect(verdict(sound)).toMatch(/^No bloat found\. Not checked: corruption\./);
  expect(verdict(sound, { heldBackCount: 1 })).toMatch(
    /^No open findings, but 1 is waiting, snoozed or dismissed/,
  );
  expect(verdict(sound, { isCurrent: false })).toMatch(/^No bloat found, as of its last figures/);
  const checks = { passed: [], notChecked: [{ kinds: ["bloat"], reason: "Locked.", isBlindSpot: true }] };
  expect(verdict(sound, { checks })).toMatch(/^No open findings\. Not checked: bloat and corruption\./);
  expect(verdict({ source: "estimate" })).toMatch(/^No open findings\..*Its bloat is unknown/);
  expect(verdict(null)).toContain("not been measured");
});

test("only the pattern of random keys is called healthy", () => {
  expect(verdict({ leafDensityPercent: 70, leafFragmentationPercent: 50 })).toContain("healthy");
  expect(verdict({ leafDensityPercent: 70, leafFragmentationPercent: 0 })).not.toContain("healthy");
  expect(verdict({})).toContain("density is unknown");
});

test("only a clear difference is called bloat", () => {
  expect(verdict({ rebuiltBytes: 100 * MB, deadRowBytes: null })).toContain(
    "A rebuild would leave it at 100 MB, not counting dead tuples",
  );
  expect(verdict({ rebuiltBytes: 99 * MB, rebuiltMarginBytes: 2 * MB })).toContain(
    "within the sample's margin",
  );
  expect(verdict({ rebuiltBytes: 110 * MB })).toContain("would grow this index by 10.0 MB");
});

test("a sample that met no leaf does not pass for an empty index", () => {
  expect(verdict({ source: "sampled", leafPages: 0, rebuiltBytes: 8192 })).toMatch(
    /Bloat is 100 MB.*held no leaf page/,
  );
});
