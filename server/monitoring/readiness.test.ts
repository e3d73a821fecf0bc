import { afterAll, beforeAll, expect, test } from "vitest";
import { openLeafwatch, PATIENTLY } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";
import { checkReadiness } from "./readiness.ts";

let server;
let leafwatch;
const readiness = () => checkReadiness(leafwatch.context);
const becomes = (expected) => expect.poll(readiness, PATIENTLY).toEqual(expected);

beforeAll(async () => {
  server = await startServer({ extension: false });
  leafwatch = await openLeafwatch(server);
});
afterAll(async () => {
  await leafwatch?.close();
  await server?.stop();
});

test("a store that is down, read-only or emptied is not ready, and is again once it is back", async () => {
  await becomes({ ready: true });
  await server.shutDown();
  await becomes({ ready: false, reason: "store-unavailable" });
  await server.restart({ default_transaction_read_only: "on" });
  await becomes({ ready: false, reason: "store-read-only" });
  await server.restart();
  await becomes({ ready: true });
  await leafwatch.sql("ALTER SCHEMA leafwatch RENAME TO aside");
  await becomes({ ready: false, reason: "store-unavailable" });
  await leafwatch.sql("ALTER SCHEMA aside RENAME TO leafwatch");
  await becomes({ ready: true });
});

test("a store that hangs gets an answer all the same, and many probes take one connection", async () => {
  const { pool } = leafwatch.context.store;
  await readiness();
  const backends = await server.query(
    "SELECT pid FROM pg_stat_activity WHERE application_name LIKE 'leafwatch store %'",
  );
  for (const { pid } of backends) process.kill(pid, "SIGSTOP");
  try {
    const answers = await Promise.all(Array.from({ length: 50 }, readiness));
    expect(answers).toEqual(Array(50).fill({ ready: false, reason: "store-timeout" }));
    expect(pool.totalCount - pool.idleCount).toBe(1);
  } finally {
    for (const { pid } of backends) process.kill(pid, "SIGCONT");
  }
  await becomes({ ready: true });
});
