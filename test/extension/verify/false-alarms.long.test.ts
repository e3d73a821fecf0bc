import { readFile } from "node:fs/promises";
import { expect, onTestFinished, test } from "vitest";
import { startServer, type TestServer } from "../../postgres.ts";
import { startStandby } from "../../standby.ts";
import { verify } from "./verify.ts";
import { countWalRecords, createSoundIndexes, writeUntil } from "./workload.ts";

const CHECKS_PER_NODE = 5000;

/** Of WAL records. They prove that the work went on while the checks ran. */
const EXPECTED_WORK = [
  ...["INSERT", "UPDATE", "HOT_UPDATE", "DELETE", "LOCK"].map((type) => `Heap/${type}`),
  ...[
    "SPLIT_L",
    "SPLIT_R",
    "DEDUP",
    "INSERT_POST",
    "DELETE",
    "VACUUM",
    "UNLINK_PAGE",
    "REUSE_PAGE",
    "NEWROOT",
  ].map((type) => `Btree/${type}`),
  ...["Heap2/VISIBLE", "Transaction/ABORT", "MultiXact/CREATE_ID", "Storage/CREATE", "Storage/TRUNCATE"],
];

/** The index that is dropped and made again, and a standby's conflicts with replay. Neither counts as a check. */
const isExcused = (error, index: string, isStandby: boolean): boolean =>
  (index === "chains_moving" && /does not exist|could not open relation|was dropped/.test(error.message)) ||
  (isStandby && ["40001", "40P01"].includes(error.code));

/** Faults are the function's own, before any second look. */
async function checkRepeatedly(node: TestServer, indexes: string[], isStandby: boolean) {
  const client = await node.connect();
  const tally = { checks: 0, excused: 0, entries: 0, rows: 0, alarms: [] };
  for (let turn = 0; tally.checks < CHECKS_PER_NODE; turn += 1) {
    const index = indexes[turn % indexes.length];
    const lap = Math.floor(turn / indexes.length);
    const options = `${["NULL", 100, "NULL", 5][lap % 4]}, ${turn}, streaming => ${lap % 3 > 0}`;
    // A snapshot that is older than the index sees rows that its build left out.
    const isOld = lap % 5 === 0 && !isStandby;
    if (isOld) await client.query("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT pg_sleep(0.005)");
    try {
      const row = await verify(client, index, options);
      if (row.fault_count > 0) tally.alarms.push({ index, options, faults: row.faults.slice(0, 3) });
      tally.checks += 1;
      tally.entries += row.checked_entries;
      tally.rows += row.checked_rows;
    } catch (error) {
      if (!isExcused(error, index, isStandby)) throw new Error(`${index}: ${error.detail}`, { cause: error });
      tally.excused += 1;
    }
    if (isOld) await client.query("ROLLBACK");
  }
  return tally;
}

test.each([18, 14])(
  "on PostgreSQL %i, checks of sound indexes under load raise no alarm, on a primary and its standby",
  async (major) => {
    // Few buffers, so that checks really read while others write.
    const settings = { autovacuum: "off", shared_buffers: "4MB", wal_keep_size: "4GB" };
    const primary = await startServer({ major, settings });
    onTestFinished(primary.stop);
    await primary.query("CREATE EXTENSION leafwatch");
    const indexes = await createSoundIndexes(primary);
    const standby = await startStandby(primary, { settings });
    onTestFinished(standby.stop);
    await standby.catchUp();

    const [{ start }] = await primary.query("SELECT pg_current_wal_flush_lsn() AS start");
    let end: string | undefined;
    let isDone = false;
    // The work that counts is what the standby had replayed when the first node was done.
    const check = async (node: TestServer) => {
      const tally = await checkRepeatedly(node, indexes, node === standby);
      end ??= (await standby.query("SELECT pg_last_wal_replay_lsn() AS lsn"))[0].lsn;
      return tally;
    };
    const checks = Promise.all([check(primary), check(standby)]).finally(() => {
      isDone = true;
    });
    const [tallies] = await Promise.all([checks, writeUntil(primary, () => isDone)]);

    for (const tally of tallies) {
      expect(tally.alarms).toEqual([]);
      expect(tally.excused).toBeLessThan(CHECKS_PER_NODE / 10);
      expect(Math.min(tally.entries, tally.rows)).toBeGreaterThan(100 * CHECKS_PER_NODE);
    }
    const records = await countWalRecords(primary, start, end);
    for (const type of EXPECTED_WORK) expect(records[type], type).toBeGreaterThan(0);
    for (const node of [primary, standby])
      expect(await readFile(node.logFile, "utf8")).not.toMatch(/WARNING|PANIC|terminated by signal/);
  },
);
