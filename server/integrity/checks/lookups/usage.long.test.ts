import { expect, test } from "vitest";
import { runCommand } from "../../../../test/command.ts";
import { corruptIndex } from "../../../../test/corruption.ts";
import { checksOf } from "../../../../test/integrity-methods.ts";
import { PATIENTLY, useLeafwatch } from "../../../../test/leafwatch.ts";
import { connectionUrl } from "../../../../test/postgres.ts";
import { asReader, CREATE_READER } from "../../../../test/row-sample.ts";
import { queueDueRuns } from "../../../runs/scheduler.ts";

const fixture = useLeafwatch({ settings: { autovacuum: "off" } });

test("an unused index is left alone unless it is named, and even then does not look used", async () => {
  const { leafwatch, server } = fixture;
  const { api } = leafwatch;
  const database = await server.createDatabase();
  await database.query(CREATE_READER);
  await corruptIndex(database, { table: "t", fault: null });
  const reader = asReader(database.connection);
  const { id: serverId } = await leafwatch.add(reader, {
    paused: false,
    integritySchedule: { kind: "interval", seconds: 3600 },
  });
  await leafwatch.snapshot(serverId);
  const { id } = await leafwatch.index(serverId, "t_k");
  const latest = async () => (await api.getIndexIntegrity(id)).nodes[0].latest;
  const scanCount = async () =>
    (await database.query("SELECT idx_scan::int FROM pg_stat_user_indexes WHERE relname = 't'"))[0].idx_scan;
  async function usageAbove(count) {
    await expect.poll(scanCount, PATIENTLY).toBeGreaterThan(count);
    await leafwatch.snapshot(serverId);
    return (await leafwatch.index(serverId, "t_k")).usage;
  }

  await leafwatch.sql("UPDATE servers SET next_integrity_at = now() - interval '1 s' WHERE id = $1", [
    serverId,
  ]);
  await queueDueRuns(leafwatch.context, new Date());
  await expect
    .poll(latest, PATIENTLY)
    .toMatchObject({ result: "unchecked", reason: expect.stringContaining("no query has used") });
  expect(await scanCount()).toBe(0);

  await leafwatch.ended((await api.requestServerCheck(serverId, {})).id);
  expect(await latest()).toMatchObject({ result: "unchecked" });
  const verify = async () => (await runCommand(["verify", connectionUrl(reader)])).code;
  expect(await verify()).toBe(3);
  await database.query("CREATE TABLE other (id int PRIMARY KEY)");
  expect(await verify()).toBe(0);
  expect(await scanCount()).toBe(0);

  expect((await checksOf(reader, { index: ["t_k"] })).t_k.result).toBe("passed");
  expect(await usageAbove(801)).toMatchObject({ scanCount: 0, lastUsedAt: null });

  await leafwatch.ended((await api.requestIndexCheck(id, {})).id);
  expect(await latest()).toMatchObject({ result: "passed" });
  expect(await usageAbove(802)).toMatchObject({ scanCount: 0, lastUsedAt: null });
});
