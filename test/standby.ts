import { appendFile, rm } from "node:fs/promises";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import {
  cleanEnvironment,
  makeServerFolder,
  runProgram,
  serverUser,
} from "../server/platform/local-postgres/program.ts";
import { connectionUrl, type ServerOptions, startServer, type TestServer } from "./postgres.ts";

export type CopyOptions = Omit<ServerOptions, "major">;

export interface TestStandby extends TestServer {
  /** Resolves once all that was committed on the primary before the call can be seen here. */
  catchUp(): Promise<void>;
  /** Makes it a primary on a new timeline. The old primary is left running. */
  promote(): Promise<void>;
}

async function startCopy(source: TestServer, options: CopyOptions, follows: boolean): Promise<TestServer> {
  const copy = await startServer({ ...options, major: source.installation.major });
  try {
    const { host, port, user, password } = source.connection;
    await copy.shutDown();
    await rm(copy.dataDir, { recursive: true });
    await makeServerFolder(copy.dataDir, serverUser());
    const args = [
      ...[`--host=${host}`, `--port=${port}`, `--username=${user}`, `--pgdata=${copy.dataDir}`],
      ...["--checkpoint=fast", "--no-sync", "--no-manifest", ...(follows ? ["--write-recovery-conf"] : [])],
    ];
    await runProgram(join(source.installation.binDir, "pg_basebackup"), args, {
      user: serverUser(),
      env: { ...cleanEnvironment(), PGPASSWORD: password ?? "" },
    });
    if (follows) {
      await appendFile(join(copy.dataDir, "postgresql.auto.conf"), "wal_retrieve_retry_interval = 100ms\n");
    } else {
      await rm(join(copy.dataDir, "standby.signal"), { force: true });
    }

    // The roles came with the files. Every method of the server reads this one object.
    copy.connection.password = password;
    await copy.restart();
    return { ...copy, url: connectionUrl(copy.connection) };
  } catch (error) {
    await copy.stop();
    throw error;
  }
}

/** A restored backup: the same system identifier and OIDs as the source, and a life of its own from now on. */
export function startClone(source: TestServer, options: CopyOptions = {}): Promise<TestServer> {
  return startCopy(source, options, false);
}

/** A streaming replica, with no slot. It does not inherit the primary's `settings`. */
export async function startStandby(primary: TestServer, options: CopyOptions = {}): Promise<TestStandby> {
  const standby = await startCopy(primary, options, true);
  return {
    ...standby,
    async catchUp() {
      // Only a commit that wrote WAL flushes what came before it, such as VACUUM's records.
      await primary.query("SELECT pg_logical_emit_message(true, 'leafwatch-test', '')");
      const [{ lsn }] = await primary.query("SELECT pg_current_wal_flush_lsn() AS lsn");
      const replayed = "SELECT pg_is_in_recovery() AS follows, pg_last_wal_replay_lsn() >= $1 AS done";
      for (;;) {
        const [{ follows, done }] = await standby.query(replayed, [lsn]);
        if (!follows) throw new Error("A promoted standby cannot catch up.");
        if (done) return;
        await sleep(20);
      }
    },
    async promote() {
      const [{ promoted }] = await standby.query("SELECT pg_promote() AS promoted");
      if (!promoted) throw new Error(`The standby was not promoted. Its log is ${standby.logFile}.`);
    },
  };
}
