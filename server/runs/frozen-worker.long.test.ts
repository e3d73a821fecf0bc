import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { openLeafwatch, PATIENTLY, smallDatabase } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { SHARED_KEY, startWorkerProcess } from "../../test/worker-process.ts";
import { startJobs } from "../platform/services.ts";

const INTERVAL_MS = 5000;

test("a worker is frozen at 20 random moments, and no other server misses more than one snapshot", async () => {
  const nodes = await Promise.all([startServer(), startServer()]);
  onTestFinished(() => Promise.all(nodes.map((node) => node.stop())));
  const leafwatch = await openLeafwatch(nodes[0], { secretKey: SHARED_KEY });
  onTestFinished(leafwatch.close);
  const ids = [];
  // Each node is added twice, so that every server shares a lock with another.
  for (const node of [...nodes, ...nodes]) {
    const schedule = { kind: "interval", seconds: INTERVAL_MS / 1000 };
    ids.push(
      (await leafwatch.add((await smallDatabase(node, 1)).connection, { schedule, paused: false })).id,
    );
  }
  const worker = await startWorkerProcess(leafwatch);
  const workers = () => leafwatch.sql("SELECT id FROM workers");
  await expect.poll(workers, PATIENTLY).toHaveLength(1);
  const [{ id: workerId }] = await workers();
  onTestFinished(startJobs(leafwatch.context).stop);

  const heldServerIds = async () =>
    (
      await leafwatch.sql(
        "SELECT server_id FROM runs JOIN leafwatch_queue.jobs ON key = 'run:' || runs.id WHERE locked_by = $1",
        [workerId],
      )
    ).map((row) => row.server_id);
  const endings = async (serverId, since) =>
    (
      await leafwatch.sql(
        "SELECT finished_at FROM runs WHERE server_id = $1 AND status = 'succeeded' AND finished_at > $2",
        [serverId, since],
      )
    ).length;

  let caughtCount = 0;
  for (let round = 1; round <= 20; round += 1) {
    // A worker is mostly idle, so the moment is drawn from the time after it has taken a job.
    await expect.poll(heldServerIds, { ...PATIENTLY, interval: 5 }).not.toEqual([]);
    const delayMs = Math.random() * 150;
    await sleep(delayMs);
    worker.freeze();
    const frozenAt = new Date();
    await sleep(1000);
    const held = await heldServerIds();
    await sleep(3 * INTERVAL_MS);
    caughtCount += Math.sign(held.length);
    const runs = await leafwatch.sql(
      `SELECT concat_ws(' ', server_id, status, attempt, queued_at - $1, started_at - $1, finished_at - $1) AS line
       FROM runs WHERE coalesce(finished_at, now()) > $1 ORDER BY server_id, id`,
      [frozenAt],
    );
    const moment = [`in round ${round}, frozen after ${delayMs} ms`, ...runs.map(({ line }) => line)].join(
      "\n",
    );
    for (const id of ids.filter((one) => !held.includes(one)))
      expect(await endings(id, frozenAt), `server ${id} ${moment}`).toBeGreaterThanOrEqual(2);
    // It wakes in the middle of the takeover, or else after it.
    if (round % 2 === 0) await expect.poll(heldServerIds, PATIENTLY).toEqual([]);
    worker.wake();
    const wokenAt = new Date();
    for (const id of ids) await expect.poll(() => endings(id, wokenAt), PATIENTLY).toBeGreaterThan(0);
  }

  expect(caughtCount).toBeGreaterThanOrEqual(10);
  expect(await leafwatch.sql("SELECT status, error FROM runs WHERE status IN ('failed', 'partial')")).toEqual(
    [],
  );
  expect(
    await leafwatch.sql("SELECT run_id FROM measurements GROUP BY run_id, index_id HAVING count(*) > 1"),
  ).toEqual([]);
  expect(await leafwatch.sql("SELECT kind FROM alerts WHERE kind LIKE 'server-%'")).toEqual([]);
});
