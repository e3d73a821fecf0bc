import { expect, test } from "vitest";
import { clinic, table } from "../../../test/findings.ts";
import { useLeafwatch } from "../../../test/leafwatch.ts";
import { indexQuery } from "../model.ts";

const fixture = useLeafwatch({ settings: { autovacuum: "off" } });

test("tables total their indexes once, take in their partitions, and sort, filter and page", async () => {
  const { id, run, examine, database } = await clinic(fixture);
  const { api } = fixture.leafwatch;
  await run(
    `CREATE TABLE events (k int PRIMARY KEY, v int) PARTITION BY RANGE (k);
    CREATE TABLE events_a PARTITION OF events FOR VALUES FROM (0) TO (80000);
    CREATE TABLE events_b PARTITION OF events FOR VALUES FROM (80000) TO (999999);
    CREATE INDEX only_b ON events_b (v); INSERT INTO events SELECT g, g FROM generate_series(1, 100000) g;
    ${table("wide", 10)} ${Array.from({ length: 12 }, (_, n) => `CREATE INDEX ON wide ((k + ${n}));`).join("")}
    ${table("hashed", 10)} CREATE INDEX ON hashed USING hash (k);
    DELETE FROM events_a WHERE k % 5 <> 0`,
    "VACUUM ANALYZE",
  );
  expect(Object.keys(await examine())).toEqual(["events_a_pkey bloat"]);
  const list = (query = {}) => api.listTables(indexQuery.parse({ serverId: id, ...query }));
  const names = async (query) =>
    (await list(query)).items.map(({ table, indexes }) => [table, ...indexes.map(({ name }) => name)]);
  const [{ bytes }] = await database.query(
    "SELECT (pg_indexes_size('events_a') + pg_indexes_size('events_b'))::int AS bytes",
  );

  const { items } = await list({ sort: "size" });
  expect(items).toMatchObject([
    { table: "events", isPartitioned: true, indexCount: 2, sizeBytes: bytes },
    { table: "wide", isPartitioned: false, indexCount: 12, sizeBytes: 12 * 16384, indexes: { length: 10 } },
    { table: "hashed", reclaimableBytes: null, leafDensityPercent: null },
  ]);
  expect(items[0].reclaimableBytes).toBeGreaterThan(bytes / 2);
  expect((await list({ sort: "density", order: "asc" })).items.at(-1).table).toBe("hashed");
  expect(await list({ sort: "name", order: "asc", limit: 1, offset: 1 })).toMatchObject({
    total: 3,
    items: [{ table: "hashed" }],
  });
  expect(await list({ offset: 9 })).toMatchObject({ total: 3, items: [] });
  expect((await list({ search: "events" })).items).toMatchObject([{ sizeBytes: bytes }]);
  expect(await names({ search: "events_a" })).toEqual([["events", "events_a_pkey"]]);
  expect(await names({ finding: "bloat" })).toEqual([["events", "events_pkey"]]);
  expect(await names({ finding: "unused" })).toEqual([]);

  const [finding] = Object.values(await examine());
  expect(await fixture.leafwatch.indexes(id, { finding: "any" })).toMatchObject([{ name: "events_pkey" }]);
  await api.changeFinding(finding.id, { state: "dismissed", note: "Known" });
  expect(await fixture.leafwatch.indexes(id, { finding: "any" })).toEqual([]);
});
