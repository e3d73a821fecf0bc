import { expect, onTestFinished, test } from "vitest";
import { startServer } from "../postgres.ts";
import { isOutOfTolerance, measureMisses } from "./accuracy.ts";
import { drawShapes } from "./shapes.ts";

function spread(points) {
  const sorted = points.toSorted((a, b) => a - b);
  const at = (share) => sorted[Math.ceil(share * sorted.length) - 1].toFixed(2);
  return `${sorted.length} indexes, median ${at(0.5)}, 90% ${at(0.9)}, 99% ${at(0.99)}, worst ${at(1)} points`;
}

test.each([
  [18, 3, 60],
  [14, 4, 20],
])("on PostgreSQL %i, rebuilt_bytes agrees with REINDEX on random shapes", async (major, seed, tables) => {
  const server = await startServer({ major, settings: { autovacuum: "off", shared_buffers: "512MB" } });
  onTestFinished(server.stop);
  const client = await server.connect();
  await client.query("CREATE EXTENSION leafwatch");

  const misses = await measureMisses(client, drawShapes(seed, tables, 120_000));
  console.log(`Exact: ${spread(misses.map((miss) => miss.exactPoints))}`);
  console.log(
    `Sampled: ${spread(misses.filter((miss) => miss.isSampled).map((miss) => miss.sampledPoints))}`,
  );

  // docs/methods/scans.md names the few shapes that can miss by more.
  const outside = misses.filter(isOutOfTolerance);
  expect(outside.length, JSON.stringify(outside)).toBeLessThanOrEqual(0.02 * misses.length);
  expect(outside.filter((miss) => Math.max(miss.exactPoints, miss.sampledPoints) > 6)).toEqual([]);
});
