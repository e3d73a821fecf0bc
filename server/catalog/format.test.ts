import { expect, test } from "vitest";
import { formatBloat, formatBloatBytes, rebuildEffect } from "./format.ts";

const KB = 1024;

test.each([
  [400, null, "600 kB"],
  [900, 99, "100 kB"],
  [900, 100, "within margin"],
  [1000, 8, "none"],
  [1100, 100, "within margin"],
  [1100, 0, "grows 100 kB"],
  [1000, 0, "none"],
])("1,000 kB rebuilt to %s ± %s kB reads %s", (rebuilt, margin, text) => {
  const effect = rebuildEffect({
    sizeBytes: 1000 * KB,
    rebuiltBytes: rebuilt * KB,
    rebuiltMarginBytes: margin === null ? null : margin * KB,
  });
  expect(formatBloatBytes(effect)).toBe(text);
  expect(formatBloat(effect)).toBe(effect.kind === "shrinks" ? `${text} (${(1000 - rebuilt) / 10}%)` : text);
});

test("no prediction is not a gain of nothing", () => {
  expect(rebuildEffect({ sizeBytes: KB, rebuiltBytes: null, rebuiltMarginBytes: null })).toBeNull();
});
