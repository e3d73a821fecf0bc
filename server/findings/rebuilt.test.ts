import { expect, test } from "vitest";
import { clinic, table } from "../../test/findings.ts";
import { useLeafwatch } from "../../test/leafwatch.ts";
import { variants } from "../../test/suite.ts";

// Stored findings after a rebuild, while the table's counters still tell of the old file.

const it = useLeafwatch();

test.each(variants(1, ["pgstattuple", null]))(
  "with %s, a rebuild closes dead entries for good",
  async (extension) => {
    const { run, found } = await clinic(it, { extension, thresholds: { persistHours: 0, bloatBytes: 1e9 } });
    await run(
      `${table("t", 80000, "g AS k, md5(g::text) AS digest")} CREATE INDEX t_k ON t (k); CREATE INDEX t_digest ON t (digest)`,
      "DELETE FROM t WHERE k <= 64000",
    );
    expect(await found()).toEqual(["t_digest dead-entries", "t_k dead-edge", "t_k dead-entries"]);
    await run("REINDEX TABLE t");
    expect([await found(), await found()]).toEqual([[], []]);
  },
);

test("a rebuild closes the bloat of a GiST or hash index that a build leaves mostly empty", async () => {
  const { run, examine, follow, found } = await clinic(it, { thresholds: { bloatBytes: 100_000 } });
  await run(
    `${table("t", 40000, "g AS k, NULL::int AS nothing, box(point(g, g), point(0, 0)) AS area")}
      CREATE INDEX t_area ON t USING gist (area); CREATE INDEX t_nothing ON t USING hash (nothing)`,
    "DELETE FROM t WHERE k > 8000",
    "VACUUM ANALYZE t",
  );
  const findings = await examine();
  expect(Object.keys(findings).sort()).toEqual(["t_area bloat", "t_nothing bloat"]);
  await follow(...Object.values(findings));
  expect([await found(), await found()]).toEqual([[], []]);
});

test("a wide margin does not keep the bloat of a rebuilt GIN index open", async () => {
  const { run, found } = await clinic(it, { thresholds: { bloatBytes: 50_000, tinyBytes: 50_000 } });
  await run(
    `${table("t", 12000, "g AS k, ARRAY[g / 4] AS tags")} CREATE INDEX t_tags ON t USING gin (tags)`,
    "DELETE FROM t WHERE k > 100",
    "VACUUM ANALYZE t",
  );
  expect(await found()).toContain("t_tags bloat");
  // Rows in the pending list widen the margin to about 30 points.
  await run(
    "REINDEX TABLE t",
    "INSERT INTO t (k, tags) SELECT g, ARRAY[g / 4] FROM generate_series(101, 12000) g",
  );
  expect(await found()).not.toContain("t_tags bloat");
});
