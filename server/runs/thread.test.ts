import { expect, test, vi } from "vitest";
import { createVault } from "../platform/store/key/vault.ts";
import { runExecutor } from "./thread.ts";

const DIES_AT_RUN_ONE = `import { parentPort } from "node:worker_threads";
  parentPort.on("message", (order) => {
    if (order === "close") process.exit();
    if (order.runId === 1) throw new Error("Broken");
    parentPort.postMessage({ jobId: order.jobId });
  });`;

test("a thread that dies fails all of its jobs, and the next run gets a new one", async () => {
  const log = { error: vi.fn() };
  const threadEntry = new URL(`data:text/javascript,${encodeURIComponent(DIES_AT_RUN_ONE)}`);
  const services = { threadEntry, log, vault: createVault("key"), store: { copyPool: () => null } };
  const executor = runExecutor(services, new AbortController().signal);
  expect(await Promise.allSettled([executor.execute(1, "a"), executor.execute(2, "b")])).toMatchObject([
    { status: "rejected" },
    { status: "rejected" },
  ]);
  expect(log.error).toHaveBeenCalledExactlyOnceWith(
    { error: expect.stringContaining("Broken") },
    expect.any(String),
  );
  await expect(executor.execute(2, "b")).resolves.toBeUndefined();
  await executor.close();
});
