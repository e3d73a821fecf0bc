import { expect, test } from "vitest";
import { useLeafwatch } from "../../../test/leafwatch.ts";
import { bloatedDatabase } from "../../../test/operations.ts";
import { indexQuery } from "../model.ts";

const fixture = useLeafwatch();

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
