import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { PACKAGE_ROOT } from "../../server/platform/package.ts";
import { isBloated, missedPoints, predictByExtension, predictIndexes } from "../kind-predictions.ts";
import { startServer } from "../postgres.ts";

test.each([17, 18])(
  "on PostgreSQL %i, the extension and arithmetic are within 10 points of REINDEX on the vector zoo",
  async (major) => {
    const server = await startServer({ major, pgvector: true, settings: { autovacuum: "off" } });
    onTestFinished(server.stop);
    await server.psql(join(PACKAGE_ROOT, "test/fixtures/vector-zoo.sql"));
    const client = await server.connect();
    await client.query("CREATE EXTENSION leafwatch; SET search_path = vector_zoo, public");
    const predictions = await predictIndexes(server.connection, ".*_(hnsw|ivfflat)_.*");
    expect(predictions.size).toBe(50);

    for (const [index, { figures, method }] of predictions) {
      const scanned = await predictByExtension(client, index);
      expect.soft(method, index).toBe("arithmetic");
      for (const points of await missedPoints(client, index, scanned, figures))
        expect.soft(points, index).toBeLessThanOrEqual(10);
      // With 100 lists, each keeps a page however few its rows are.
      const isDrained = /^(drained|unvacuumed)/.test(index) && !index.endsWith("many_lists");
      if (!index.startsWith("churned"))
        expect.soft([isBloated(scanned), isBloated(figures)], index).toEqual([isDrained, isDrained]);
    }
  },
);
