import { expect, test } from "vitest";
import { clinic, table } from "../../../test/findings.ts";
import { useLeafwatch } from "../../../test/leafwatch.ts";
import { changeQuery, trendQuery } from "../model/trend.ts";

const it = useLeafwatch({ settings: { autovacuum: "off" } });

async function watch() {
  const { id, run, examine } = await clinic(it);
  return {
    id,
    /** Runs the statements, takes a snapshot, and gives the time after it. */
    async after(...statements) {
      await run(...statements);
      await examine();
      return new Date().toISOString();
    },
    changes: async (from, to) =>
      (await it.leafwatch.api.listChanges(changeQuery.parse({ serverId: id, from, to }))).items,
  };
}

const CREATE = "CREATE INDEX t_k ON t (k)";

test("an index that is dropped and made again is absent in between", async () => {
  const { id, after, changes } = await watch();
  const present = await after(table("t", 5000), CREATE);
  const size = (await it.leafwatch.index(id, "t_k")).latest.sizeBytes;
  const dropped = await after("DROP INDEX t_k");
  const stillDropped = await after();
  const back = await after(CREATE);
  const rebuilt = await after("REINDEX INDEX t_k");

  expect(await changes(present, dropped)).toMatchObject([
    { sizeChangeBytes: -size, reclaimableChangeBytes: null, after: null, events: ["dropped"] },
  ]);
  expect(await changes(dropped, stillDropped)).toEqual([]);
  expect(await changes(dropped, back)).toMatchObject([
    { sizeChangeBytes: size, before: null, events: ["first-seen"] },
  ]);
  expect(await changes(dropped, rebuilt)).toMatchObject([{ events: ["first-seen", "rebuilt"] }]);
  expect(await changes(present, back)).toMatchObject([
    { sizeChangeBytes: 0, events: ["dropped", "rebuilt"] },
  ]);
  expect(await changes(back, rebuilt)).toMatchObject([{ sizeChangeBytes: 0, events: ["rebuilt"] }]);
});

test("a partitioned index is listed for its own findings, and for nothing else", async () => {
  const { after, changes } = await watch();
  const empty = await after(
    "CREATE TABLE p (part int, k int) PARTITION BY LIST (part); CREATE INDEX p_k ON p (k)",
    ...[0, 1].map((n) => `CREATE TABLE p${n} PARTITION OF p FOR VALUES IN (${n})`),
  );
  const full = await after("INSERT INTO p SELECT n % 2, n FROM generate_series(1, 40000) AS n");
  const bloated = await after("DELETE FROM p WHERE k % 5 <> 0", "VACUUM p");
  const rebuilt = await after("REINDEX INDEX p_k");
  const parents = async (...period) =>
    (await changes(...period)).filter(({ isPartitioned }) => isPartitioned);

  expect((await changes(empty, full)).map(({ name }) => name).sort()).toEqual(["p0_k_idx", "p1_k_idx"]);
  expect(await parents(full, bloated)).toMatchObject([
    { name: "p_k", findingsOpened: 1, sizeChangeBytes: 0 },
  ]);
  expect(await parents(bloated, rebuilt)).toMatchObject([{ name: "p_k", findingsClosed: 1 }]);
});

test("the fleet's trend follows a removal at once, unless the server added nothing to it", async () => {
  const { api } = it.leafwatch;
  const [kept, removed] = [await watch(), await watch()];
  for (const { after } of [kept, removed]) await after(table("t", 5000), CREATE);
  const points = async () => (await api.getTrend(trendQuery.parse({}))).points;
  const before = await points();
  await api.removeServer((await clinic(it)).id);
  expect(await points()).toEqual(before);

  await api.removeServer(removed.id);
  const { sizeBytes, reclaimableBytes } = await api.getFleetTotals();
  expect(sizeBytes).toBeLessThan(before.at(-1).sizeBytes);
  expect(await points()).toMatchObject([...before, { sizeBytes, reclaimableBytes, startsSegment: true }]);
});

test("a search puts the exact name first, however many larger indexes match", async () => {
  const { id, after } = await watch();
  await after(
    table("t", 2000),
    Array.from({ length: 30 }, (_, n) => `CREATE INDEX orders_idx_${n} ON t ((k + ${n}))`).join(";"),
    `${table("u", 0)} CREATE INDEX "Orders_idx" ON u (k); CREATE INDEX orders_idx ON u USING brin (k)`,
  );
  const firstTwo = async (search, more) =>
    (await it.leafwatch.indexes(undefined, { search, limit: 2, ...more })).map(({ name }) => name);
  expect(await firstTwo("orders_idx")).toEqual(["orders_idx", "Orders_idx"]);
  expect(await firstTwo(" public.Orders_idx")).toEqual(["Orders_idx", "orders_idx"]);
  expect(await firstTwo("orders_idx", { serverId: id, sort: "size" })).not.toContain("orders_idx");
});
