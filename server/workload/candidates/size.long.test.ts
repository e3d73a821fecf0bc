import { expect, onTestFinished, test } from "vitest";
import { builtSize, loadShapes, nameOf, sampledSize, study } from "../../../test/index-shapes.ts";
import { startServer } from "../../../test/postgres.ts";

const STATEMENTS = [
  "SELECT * FROM orders WHERE status = $1 AND customer_id = $2",
  "SELECT sum(total) FROM orders WHERE NOT is_paid AND due_at > $1",
  "SELECT * FROM orders WHERE shipped_at IS NULL AND customer_id = $1",
  "SELECT * FROM orders WHERE due_at::date = $1 OR total = $2 OR note = $3",
  `SELECT * FROM customers WHERE lower(email) = $1 OR name = $2 OR "Zip Code" = $3 AND region = $4`,
  "SELECT * FROM events WHERE device = $1 AND at > $2",
  "SELECT * FROM documents WHERE tags && $1 AND data @> $2 AND title LIKE $3 AND body = $4",
  "SELECT * FROM documents WHERE to_tsvector($1, body) @@ to_tsquery($2)",
];

/** About a fifth of the larger tables, so that the sample is one. */
const SAMPLE_PAGES = 500;
/** The most that each estimate may be off by, as a ratio. */
const LIMITS = { btree: [3, 1.3], hash: [1.15, 1.15], gin: [3, 1.5] };

test("sizes from statistics and from a row sample are near those of real builds", {
  timeout: 300_000,
}, async () => {
  const server = await startServer({ extension: false, settings: { autovacuum: "off" } });
  onTestFinished(() => server.stop());
  await server.query("CREATE EXTENSION pg_trgm");
  await loadShapes(server, 160_000);
  const candidates = [
    ...(await study(server, ...STATEMENTS)).candidates,
    ...(await study(server, "SELECT * FROM documents WHERE data ? $1")).candidates,
  ];
  const rows = [];
  for (const candidate of candidates) {
    const built = await builtSize(server, candidate);
    const ratios = [
      candidate.sizeBytes / built,
      (await sampledSize(server, candidate, SAMPLE_PAGES)).sizeBytes / built,
    ];
    rows.push(`${ratios.map((ratio) => ratio.toFixed(3)).join(" ")} ${built / 1024} kB ${nameOf(candidate)}`);
    for (const [at, ratio] of ratios.entries())
      expect
        .soft(Math.max(ratio, 1 / ratio), nameOf(candidate))
        .toBeLessThan(LIMITS[candidate.accessMethod][at]);
  }
  console.log(rows.join("\n"));
});
