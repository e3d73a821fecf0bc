import { expect, test } from "vitest";
import { findCacheMismatch, runInCacheState } from "./cache-state.ts";
import { recordEnvironment } from "./environment.ts";
import { withLabCluster } from "./lab-cluster.ts";
import { settleRelation } from "./relation-files.ts";
import { skipIfUnavailable, timeSides } from "./sides.ts";
import { timeQuery } from "./timed-run.ts";
import { indexScanSides } from "./workloads/index-scans.ts";

test.each([
  ["cold", [2, 98], 1000, null],
  ["cold", [0, 100], 500, "50.0% of its bytes came from disk"],
  ["cold", [100, 0], 0, "100.0% of its pages were in shared buffers"],
  ["cold", [0, 100], null, "this system does not count disk reads by process"],
  ["cold", [0, 0], 1000, "it read no pages"],
  ["cold", null, 1200, null],
  ["os-cache", [0, 100], 0, null],
  ["os-cache", null, 1000, "100.0% of its bytes came from disk"],
  ["shared-buffers", [100, 0], null, null],
  ["shared-buffers", [80, 20], 0, "80.0% of its pages were in shared buffers"],
  ["shared-buffers", null, 0, "it does not use shared buffers"],
])("%s with hits and reads %j and %s of 1,000 bytes from disk", (state, pages, diskBytes, mismatch) => {
  const buffers = pages && { pagesHit: pages[0], pagesRead: pages[1] };
  expect(findCacheMismatch({ durationMs: 1, buffers, diskBytes }, state, 1000)).toBe(mismatch);
});

async function buildIndex(cluster, rows) {
  await cluster.query(`CREATE TABLE t AS SELECT generate_series(1, ${rows}) AS k`);
  await cluster.query("CREATE INDEX t_k ON t (k) WITH (fillfactor = 10)");
  return settleRelation(cluster, "t_k");
}

// /var/tmp is on a disk even where /tmp is in memory.
const onDisk = { parentDir: "/var/tmp" };

test.runIf(process.platform === "linux")("a run whose cache was spoiled is refused", () =>
  withLabCluster(onDisk, async (cluster) => {
    const index = await buildIndex(cluster, 40_000);
    const warmedFirst = async () => {
      await cluster.query("SELECT pg_prewarm('t_k', 'read')");
      return timeQuery(cluster, "SELECT pgstatindex('t_k')");
    };
    await expect(runInCacheState(cluster, index, "cold", warmedFirst)).rejects.toThrow(
      "bytes came from disk",
    );
  }),
);

test("a cell that cannot run says why, and the settings are recorded", () =>
  withLabCluster({ settings: { shared_buffers: "4MB" } }, async (cluster) => {
    const index = await buildIndex(cluster, 40_000);
    const subject = { stockFunction: "pgstatindex", index, state: "shared-buffers" };
    expect(
      await timeSides(indexScanSides(cluster, subject), { rounds: 2 }).catch(skipIfUnavailable),
    ).toMatchObject({
      candidateMs: [],
      skipReason: expect.stringContaining("of its pages were in shared buffers"),
    });
    expect(await recordEnvironment(cluster)).toMatchObject({
      postgresVersion: expect.stringMatching(/^18/),
      settings: { shared_buffers: "4MB", data_checksums: "on" },
    });
  }));
