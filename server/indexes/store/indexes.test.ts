import { expect, test } from "vitest";
import { clinic, INDEXES_ONLY, table } from "../../../test/findings.ts";
import { useLeafwatch } from "../../../test/leafwatch.ts";
import { bloatedDatabase } from "../../../test/operations.ts";
import { indexCountQuery, indexQuery } from "../model.ts";

const fixture = useLeafwatch({ settings: { autovacuum: "off" } });

test("the fleet's ranking and count, which take short cuts, are its only server's on every page", async () => {
  const { leafwatch, server } = fixture;
  const database = await bloatedDatabase(
    server,
    `CREATE INDEX t_v ON t (v); CREATE INDEX t_brin ON t USING brin (k); CREATE TABLE u (k int PRIMARY KEY);
    CREATE INDEX gone ON u (k); CREATE TABLE p (k int PRIMARY KEY) PARTITION BY LIST (k); CREATE TABLE p1 PARTITION OF p DEFAULT`,
  );
  const { id } = await leafwatch.add(database.connection);
  await leafwatch.snapshot(id);
  await database.query("DROP INDEX gone");
  await leafwatch.snapshot(id);
  const list = (query) => leafwatch.api.listIndexes(indexQuery.parse(query));
  const { items, total } = await list({ serverId: id });
  expect([total, items[0].reclaimableBytes > 0, items.at(-1).reclaimableBytes]).toEqual([5, true, null]);
  for (const limit of [1, 2, 50]) {
    for (const offset of [0, 1, 2, 4, 5])
      expect(await list({ limit, offset })).toEqual({
        items: items.slice(offset, offset + limit),
        total,
        limit,
        offset,
      });
  }
  expect(await leafwatch.api.getServer(id)).toMatchObject({ sources: ["exact"], refusedDatabaseCount: 0 });
});

test("the list follows the findings and the use, hides only empty indexes, and its counts add up", async () => {
  const { id: serverId, run, examine, stored, database } = await clinic(fixture, INDEXES_ONLY);
  const { api, context } = fixture.leafwatch;
  await run(
    `${table("sparse", 60_000)} CREATE INDEX sparse_k ON sparse (k); DELETE FROM sparse WHERE k % 5 <> 0;
    ${table("twice", 80_000)} ALTER TABLE twice ADD PRIMARY KEY (k); CREATE INDEX twice_again ON twice (k);
    CREATE TABLE bare (k int PRIMARY KEY, body text); CREATE INDEX bare_again ON bare (k);
    CREATE TABLE half (k int PRIMARY KEY) PARTITION BY RANGE (k); CREATE TABLE half_a PARTITION OF half FOR VALUES FROM (0) TO (9);
    CREATE TABLE half_b PARTITION OF half DEFAULT; INSERT INTO half VALUES (1); CREATE INDEX half_again ON half (k);
    CREATE TABLE later (k int PRIMARY KEY) PARTITION BY RANGE (k); CREATE TABLE later_a PARTITION OF later FOR VALUES FROM (0) TO (9);
    CREATE TABLE later_b PARTITION OF later DEFAULT; CREATE TABLE childless (k int PRIMARY KEY) PARTITION BY RANGE (k)`,
    "VACUUM ANALYZE",
    "SELECT * FROM sparse WHERE k = 5",
  );
  await examine();
  await run(`SET LOCAL enable_seqscan = off; ${"SELECT * FROM half WHERE k = 1;".repeat(3)}`);
  await examine();
  const list = (query) => api.listIndexes(indexQuery.parse({ serverId, ...query }));
  const tables = (query) => api.listTables(indexQuery.parse({ serverId, ...query }));
  const names = async (query) => (await list(query)).items.map(({ name }) => name);
  const count = (query) => api.countIndexes(indexCountQuery.parse({ serverId, ...query }));

  const found = (await stored()).map(({ name }) => name);
  expect(found).toEqual(["twice_again", "sparse_k", "half_again", "bare_again"]);
  const shown = await names({ sort: "findings", empty: "hide" });
  // The last two findings are trivial, so half_again ranks by its size, and bare_again is hidden as empty.
  expect(shown).toEqual([
    "twice_again",
    "sparse_k",
    "twice_pkey",
    "half_pkey",
    "half_again",
    "childless_pkey",
  ]);
  expect((await tables({ sort: "findings" })).items.slice(0, 2)).toMatchObject([
    { table: "twice" },
    { table: "sparse" },
  ]);
  expect((await names({}))[0]).toBe("sparse_k");

  const [{ truth }] = await database.query(
    "SELECT count(*)::int AS truth FROM pg_class WHERE relkind = 'i' AND oid >= 16384",
  );
  // Both indexes of bare, its TOAST index and both of later's partitions are empty.
  expect(await count({})).toMatchObject({ indexCount: truth, emptyCount: 5, toastCount: 1 });
  expect((await api.getServer(serverId)).indexCount).toBe(truth);
  expect((await api.listDatabases(serverId, { limit: 1, offset: 0 })).items[0].indexCount).toBe(truth);
  const indexesIn = (items) => items.reduce((sum, { partitionCount }) => sum + (partitionCount ?? 1), 0);
  for (const filter of [{}, { finding: "duplicate" }, { database: database.connection.database }]) {
    const { indexCount, emptyCount } = await count(filter);
    for (const [empty, expected] of Object.entries({ show: indexCount, hide: indexCount - emptyCount })) {
      const { items, total } = await list({ ...filter, empty });
      const groups = (await tables({ ...filter, empty })).items;
      expect([indexesIn(items), indexesIn(groups.flatMap(({ indexes }) => indexes))]).toEqual([
        expected,
        expected,
      ]);
      expect([items.length, groups.reduce((sum, group) => sum + group.indexCount, 0)]).toEqual([
        total,
        total,
      ]);
    }
  }
  // A search lists a partition beside its parent.
  expect([(await list({ search: "later" })).total, (await count({ search: "later" })).indexCount]).toEqual([
    3, 2,
  ]);

  const [{ bytes }] = await database.query(`SELECT sum(pg_relation_size(name))::int AS bytes
    FROM unnest('{twice_again, bare_again, half_a_k_idx, half_b_k_idx}'::regclass[]) AS name`);
  expect(await api.sumDroppable({ serverId })).toEqual({ count: 3, sizeBytes: bytes, bloatBytes: 0 });
  for (const [search, sizeBytes] of Object.entries({ bare: 8192, half: 16_384 + 8192, sparse: 0 })) {
    const [{ tableId }] = (await tables({ search })).items;
    expect(await api.sumDroppable({ tableId })).toMatchObject({ count: Math.sign(sizeBytes), sizeBytes });
  }
  expect(await api.getFindingTotals({ serverId, state: "open" })).toMatchObject({
    dropCount: 3,
    dropBytes: bytes,
  });
  await api.changeFinding((await stored()).at(-1).id, { state: "dismissed", note: "Known" });
  expect(await api.sumDroppable({ serverId })).toMatchObject({ count: 2, sizeBytes: bytes - 8192 });

  // As if the server had never given this index's counters.
  await context.store.db.indexUsage.deleteMany({ where: { index: { name: "twice_again" } } });
  const used = async (query) =>
    (await list({ ...query, empty: "hide" })).items.map(
      ({ usage }) => usage && [usage.scanCount, usage.lastUsedAt !== null],
    );
  const [idle, unknown] = [Array(2).fill([0, false]), [null, null]];
  const byUse = [[3, true], [1, false], ...idle];
  for (const sort of ["scans", "lastUsed"]) {
    expect(await used({ sort })).toEqual([...byUse, ...unknown]);
    expect(await used({ sort, order: "asc" })).toEqual([...byUse.toReversed(), ...unknown]);
    expect((await tables({ sort })).items[0]).toMatchObject({ table: "half", scanCount: 3 });
  }
  expect((await tables({ search: "twice" })).items).toMatchObject([{ scanCount: null }]);
});
