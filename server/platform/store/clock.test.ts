import { expect, onTestFinished, test } from "vitest";
import { runInProcess } from "../../../test/node-process.ts";
import { startServer } from "../../../test/postgres.ts";
import { DAY_MS } from "../model/time.ts";

test("a process follows the store's clock as it jumps, and its dates stay dates, also under Next.js", async () => {
  const server = await startServer({ extension: false });
  onTestFinished(server.stop);
  const database = await server.createDatabase();
  // The search path puts this before the built-in function.
  await database.query(`CREATE TABLE shift AS SELECT interval '1 day' AS by;
    CREATE FUNCTION public.clock_timestamp() RETURNS timestamptz LANGUAGE sql AS 'SELECT pg_catalog.clock_timestamp() + by FROM shift'`);
  const follower = runInProcess(`
    const { default: pg } = await import("pg");
    const { followStoreClock } = await load("server/platform/store/clock.ts");
    const { nextTick } = await load("server/platform/model/schedule.ts");
    const [Machine, early] = [Date, new Date(0)];
    await followStoreClock(new pg.Pool({ connectionString: ${JSON.stringify(database.url)}, options: "-c search_path=public,pg_catalog" }).on("error", () => {}));
    await import("next/dist/server/node-environment.js");
    class Derived extends Date {}
    setInterval(() => console.log(JSON.stringify({
      days: [Date.now(), new Date(), new Derived()].map((at) => Math.round((at - Machine.now()) / ${DAY_MS})),
      areDates: [early instanceof Date, new Date() instanceof Machine, new Derived() instanceof Derived],
      given: [structuredClone(new Date(0)), nextTick({ kind: "cron", expression: "0 3 * * *", timeZone: "UTC" }, early)],
    })), 200);`);
  onTestFinished(() => follower.kill("SIGKILL"));
  const read = async () => JSON.parse(await follower.nextLine());
  const shifted = (days) => ({
    days: [days, days, days],
    areDates: [true, true, true],
    given: ["1970-01-01T00:00:00.000Z", "1970-01-01T03:00:00.000Z"],
  });
  expect(await read()).toEqual(shifted(1));
  await database.query("UPDATE shift SET by = '-1 day'");
  await expect.poll(read, { timeout: 60_000 }).toEqual(shifted(-1));
});
