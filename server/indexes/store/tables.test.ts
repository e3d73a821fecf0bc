import { expect, test } from "vitest";
import { clinic, INDEXES_ONLY, table } from "../../../test/findings.ts";
import { useLeafwatch } from "../../../test/leafwatch.ts";
import { indexQuery } from "../model.ts";

const fixture = useLeafwatch({ settings: { autovacuum: "off" } });

test("tables total their indexes once, take in their partitions, and sort, filter and page", async () => {
  const { id, run, examine, database } = await clinic(fixture, INDEXES_ONLY);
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
    { table: "hashed", reclaimableBytes: expect.any(Number), leafDensityPercent: null },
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

test("one table gives its size, its indexes' columns, its partitions and their findings", async () => {
  const { id, run, examine, stored, database } = await clinic(fixture);
  const { api } = fixture.leafwatch;
  await run(
    `CREATE TABLE t (k int PRIMARY KEY, "a, (b" text, v int); INSERT INTO t SELECT g, g, g FROM generate_series(1, 900) g;
    CREATE INDEX odd ON t ("a, (b" COLLATE "C" DESC, coalesce("a, (b", '), x')) INCLUDE (k, v) WHERE v > 0;
    CREATE INDEX old ON t (v);
    CREATE TABLE p (k int PRIMARY KEY) PARTITION BY LIST (k); CREATE TABLE p1 PARTITION OF p FOR VALUES IN (1);
    CREATE TABLE p2 PARTITION OF p DEFAULT; CREATE INDEX again ON p1 (k); INSERT INTO p1 VALUES (1)`,
    "VACUUM ANALYZE t, p1",
  );
  await examine();
  const groups = (await api.listTables(indexQuery.parse({ serverId: id, sort: "name" }))).items;
  const [t, p] = groups.map(({ tableId }) => tableId);
  const [sizes] = await database.query(`SELECT pg_relation_size('t')::int AS "heapBytes",
    (pg_indexes_size('t') + pg_indexes_size(reltoastrelid))::int AS "indexBytes" FROM pg_class WHERE relname = 't'`);
  const plain = await api.getTable(t);
  expect(plain).toMatchObject({ ...sizes, name: "t", rowCount: 900, parent: null, partitionCount: null });
  expect(plain.indexes.map(({ columns }) => columns)).toEqual([
    { keys: ["chunk_id", "chunk_seq"], included: [], predicate: null },
    { keys: ["k"], included: [], predicate: null },
    {
      keys: ['"a, (b" COLLATE "C" DESC', `COALESCE("a, (b", '), x'::text)`],
      included: ["k", "v"],
      predicate: "(v > 0)",
    },
    { keys: ["v"], included: [], predicate: null },
  ]);

  expect(await api.getTable(p)).toMatchObject({
    ...{ partitionCount: 2, unsizedPartitionCount: 1, heapBytes: 8192, rowCount: 1 },
    indexBytes: groups[1].sizeBytes,
    indexes: [{ name: "p_pkey" }],
  });
  const { items, total } = await api.listTablePartitions(p, { limit: 1, offset: 0 });
  expect([total, items]).toMatchObject([2, [{ name: "p1", indexCount: 2 }]]);
  expect((await api.getTable(items[0].id)).parent).toEqual({ id: p, schema: "public", name: "p" });
  expect(await stored({ tableId: p })).toMatchObject([{ name: "again", tableId: items[0].id }]);
  expect(await stored({ tableId: t })).toEqual([]);

  await run("DROP INDEX old; DROP TABLE p");
  await examine();
  expect(await api.getTable(t)).toMatchObject({ droppedAt: null, droppedIndexes: [{ name: "old" }] });
  expect(await api.getTable(p)).toMatchObject({
    droppedAt: expect.any(String),
    indexBytes: null,
    indexes: [],
  });
  await expect(api.getTable(999_999)).rejects.toThrow("There is no table 999999.");
  await expect(api.listTablePartitions(999_999, { limit: 1, offset: 0 })).rejects.toThrow("no table");
});
