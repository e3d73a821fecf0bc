import { expect, onTestFinished, test } from "vitest";
import { writeAndFlush } from "../../test/leafwatch.ts";
import { bloatedDatabase, holding, maintain, useOperator } from "../../test/operations.ts";
import { startServer } from "../../test/postgres.ts";
import { OLDEST_MAJOR } from "../model/versions.ts";

const fixture = useOperator({ settings: { autovacuum: "off" } });
const SNAPSHOT = "BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1";

test("a VACUUM says when it removed little or nothing, and why", async () => {
  const database = await bloatedDatabase(fixture.server);
  const site = await maintain(fixture.leafwatch, database.connection);
  const vacuum = async () => (await site.run("t_k", { kind: "vacuum" })).reason;
  await writeAndFlush(database, "DELETE FROM t WHERE k <= 5000");
  const reader = await holding(database, SNAPSHOT);
  await writeAndFlush(database, "DELETE FROM t WHERE k > 10000");
  const cause = `The transaction of process ${reader.pid} `;
  expect(await vacuum()).toContain(`VACUUM had to leave 4,000 of about 5,000 dead tuples. ${cause}`);
  expect(await vacuum()).toContain(`VACUUM removed nothing. It had to leave 4,000 dead tuples. ${cause}`);
  await reader.end();
  expect(await vacuum()).toBeNull();
  expect(await vacuum()).toMatch(/^VACUUM removed nothing.*no dead tuples/);
});

test("it says so on the oldest major too, without the extension", { tags: ["long"] }, async () => {
  const server = await startServer({ major: OLDEST_MAJOR, settings: { autovacuum: "off" } });
  onTestFinished(server.stop);
  const database = await bloatedDatabase(server, "DROP EXTENSION leafwatch");
  const reader = await holding(database, SNAPSHOT);
  await database.query("DELETE FROM t");
  const site = await maintain(fixture.leafwatch, database.connection);
  const { reason } = await site.run("t_k", { kind: "vacuum" });
  expect(reason).toMatch(new RegExp(`^VACUUM removed nothing.*process ${reader.pid} `));
});
