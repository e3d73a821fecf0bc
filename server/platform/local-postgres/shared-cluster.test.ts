import { spawn } from "node:child_process";
import { existsSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { afterEach, beforeEach, expect, onTestFinished, test, vi } from "vitest";
import { runInProcess } from "../../../test/node-process.ts";
import { variants } from "../../../test/suite.ts";
import type { Connection } from "../connections/model.ts";
import { connectTo, withClient } from "./client.ts";
import { commandOf, listProcesses } from "./processes.ts";
import { createScratchFolder, type ScratchFolder } from "./scratch-folder.ts";
import { deleteCluster, type JoinOptions, joinCluster, type SharedCluster } from "./shared-cluster.ts";

const PATIENT = { timeout: 60_000, interval: 20 };

let folder: ScratchFolder;
let dir: string;
let members: SharedCluster[];

beforeEach(async () => {
  folder = await createScratchFolder();
  dir = join(folder.path, "store");
  members = [];
});

afterEach(async () => {
  await Promise.all(members.map((member) => member.leave()));
  vi.unstubAllEnvs();
  await folder.remove();
});

async function joinHere(options: Partial<JoinOptions> = {}) {
  const member = await joinCluster({ dir, ...options });
  members.push(member);
  return member;
}

function joinElsewhere() {
  const other = runInProcess(`
    const { joinCluster } = await load("server/platform/local-postgres/shared-cluster.ts");
    const { connection } = await joinCluster({ dir: ${JSON.stringify(dir)} });
    console.log(JSON.stringify(connection));`);
  onTestFinished(() => other.kill("SIGKILL"));
  return other;
}

const pidFile = () => join(dir, "data", "postmaster.pid");
const postmasterPid = () => Number.parseInt(readFileSync(pidFile(), "utf8"), 10);
const isRunning = async (pid: number) => (await commandOf(pid)) !== "";
const run = (connection: Connection, sql: string) => withClient(connection, (client) => client.query(sql));
const ask = async (connection: Connection, sql: string) =>
  Object.values((await run(connection, sql)).rows[0])[0];

test("members that start at once share one server, and the last to leave stops it", async () => {
  const [first, second, third] = await Promise.all([joinHere(), joinHere(), joinHere()]);
  const pid = postmasterPid();
  await first.leave();
  await first.leave();
  expect(await ask(second.connection, "SELECT current_user")).toBe("postgres");
  expect(postmasterPid()).toBe(pid);

  await Promise.all([second.leave(), third.leave()]);
  expect(await isRunning(pid)).toBe(false);
});

test("a member can join while the last one is leaving", { tags: "long" }, async () => {
  let member = await joinHere();
  for (let round = 0; round < 4; round += 1) {
    [, member] = await Promise.all([member.leave(), joinHere()]);
    expect(await ask(member.connection, "SELECT 1")).toBe(1);
  }
});

test("a cluster keeps its data and the major that made it", async () => {
  const first = await joinHere({ major: 15 });
  await run(first.connection, "CREATE TABLE kept AS SELECT 'é' AS word");
  await first.leave();

  const { connection } = await joinHere({ major: 18, settings: { "test.note": "it's a \\ b" } });
  expect(connection).toEqual(first.connection);
  expect(await ask(connection, "SELECT word FROM kept")).toBe("é");
  expect(await ask(connection, "SHOW server_version")).toMatch(/^15\./);
  expect(await ask(connection, "SHOW test.note")).toBe("it's a \\ b");
});

test.each(variants(1, ["SIGKILL", "SIGINT"] as const))(
  "a server outlives %s to its starter's process group, and is adopted and then stopped",
  async (signal) => {
    const other = joinElsewhere();
    await other.nextLine();
    const pid = postmasterPid();
    await (await joinHere()).leave();
    await other.kill(signal);

    const member = await joinHere();
    expect(postmasterPid()).toBe(pid);
    await member.leave();
    expect(await isRunning(pid)).toBe(false);
  },
);

test("a killed postmaster is replaced, despite a busy backend and a recycled pid", {
  tags: "long",
}, async () => {
  const other = joinElsewhere();
  const connection = JSON.parse(await other.nextLine());
  await run(connection, "CREATE TABLE kept AS SELECT 7 AS n");
  const busy = await connectTo(connection);
  const busyPid = (await busy.query("SELECT pg_backend_pid() AS pid")).rows[0].pid;
  busy.query("SET statement_timeout = '2min'; DO $$ BEGIN LOOP END LOOP; END $$").catch(() => {});
  await expect.poll(() => commandOf(busyPid), PATIENT).toContain(" DO");
  await other.kill("SIGKILL");
  process.kill(postmasterPid(), "SIGKILL");

  // PostgreSQL believes a pid file only if the process is its own user's.
  const { uid, gid } = statSync(pidFile());
  const bystander = spawn("sleep", ["120"], process.getuid?.() === 0 ? { uid, gid } : {});
  onTestFinished(() => void bystander.kill());
  for (const file of [pidFile(), join(connection.host, ".s.PGSQL.5432.lock")]) {
    writeFileSync(file, readFileSync(file, "utf8").replace(/^\d+/, String(bystander.pid)));
  }
  expect(await isRunning(busyPid)).toBe(true);

  const member = await joinHere();
  expect(await ask(member.connection, "SELECT n FROM kept")).toBe(7);
  expect(await isRunning(busyPid)).toBe(false);
  expect(await isRunning(Number(bystander.pid))).toBe(true);
});

test.each(
  variants(1, [
    ["the postmaster", "SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)::int"],
    ["one of its children", "SELECT pid FROM pg_stat_activity WHERE backend_type = 'checkpointer'"],
  ]),
)("members get their server and leases back when %s is killed", async (_, findVictim) => {
  const [first, second] = [await joinHere(), await joinHere()];
  const leases = "SELECT coalesce(array_agg(pid), '{}') FROM pg_locks WHERE locktype = 'advisory'";
  const before = (await ask(first.connection, leases)) as number[];
  process.kill(Number(await ask(first.connection, findVictim)), "SIGKILL");

  const renewed = async () =>
    ((await ask(first.connection, leases)) as number[]).filter((p) => !before.includes(p));
  await expect.poll(renewed, PATIENT).toHaveLength(2);
  const pid = postmasterPid();
  await first.leave();
  expect(await isRunning(pid)).toBe(true);
  await second.leave();
  expect(await isRunning(pid)).toBe(false);
});

test("a kill during initdb leaves nothing in the next start's way", { tags: "long" }, async () => {
  const other = joinElsewhere();
  const unfinished = () =>
    existsSync(dir) ? readdirSync(dir).filter((name) => name.startsWith("initdb-")) : [];
  await expect
    .poll(() => unfinished().some((name) => existsSync(join(dir, name, "base"))), PATIENT)
    .toBe(true);
  await other.kill("SIGKILL");
  expect(existsSync(join(dir, "data"))).toBe(false);

  expect(await ask((await joinHere()).connection, "SELECT 1")).toBe(1);
  expect(unfinished()).toEqual([]);
});

test("a server whose socket was deleted is restarted", async () => {
  const { connection } = await joinHere();
  rmSync(connection.host, { recursive: true });
  expect(await ask((await joinHere()).connection, "SELECT 1")).toBe(1);
});

test.each(variants(1, ["my data's größe", `a long, "odd" name ${"x".repeat(150)}`]))(
  "the folder may be %s",
  async (name) => {
    dir = join(folder.path, name);
    const member = await joinHere();
    expect(await ask(member.connection, "SHOW data_directory")).toBe(join(dir, "data"));
    await member.leave();
    expect(existsSync(member.connection.host)).toBe(false);
  },
);

test("the user's PG variables and locale change nothing", async () => {
  const variables = {
    PGHOST: join(folder.path, "none"),
    PGPORT: "1",
    PGDATA: join(folder.path, "none"),
    PGUSER: "other",
    PGDATABASE: "other",
    PGPASSWORD: "other",
    PGOPTIONS: "-c no_such_setting=1",
    PGSSLMODE: "require",
    PGSSLNEGOTIATION: "direct",
    PGCLIENTENCODING: "LATIN1",
    LC_ALL: "xx_XX.ISO-8859-1",
  };
  for (const [name, value] of Object.entries(variables)) vi.stubEnv(name, value);
  const { connection } = await joinHere();
  expect(await ask(connection, "SHOW server_encoding")).toBe("UTF8");
  expect(await ask(connection, "SELECT length('größe')")).toBe(5);
});

test("it has no TCP port, a private socket, and a password that no process shows", async () => {
  const { connection } = await joinHere();
  expect(await ask(connection, "SHOW listen_addresses")).toBe("");
  for (const path of [connection.host, join(dir, "password"), join(dir, "data"), join(dir, "postgres.log")]) {
    expect(statSync(path).mode & 0o077).toBe(0);
  }
  await expect(connectTo({ ...connection, password: "wrong" })).rejects.toMatchObject({ code: "28P01" });
  const commands = (await listProcesses()).map(({ command }) => command).join("\n");
  expect(commands.includes(dir)).toBe(true);
  expect(commands.includes(String(connection.password))).toBe(false);
});

test("a failed start gives PostgreSQL's reason, and does not spoil the next", async () => {
  await expect(joinHere({ settings: { shared_buffers: "plenty" } })).rejects.toThrow(
    /shared_buffers.*plenty/,
  );
  expect(await ask((await joinHere()).connection, "SELECT 1")).toBe(1);
});

test("deleting refuses while there is a member, and stops an orphan", async () => {
  const other = joinElsewhere();
  await other.nextLine();
  const pid = postmasterPid();
  await expect(deleteCluster(dir)).rejects.toMatchObject({ code: "conflict" });

  await other.kill("SIGKILL");
  await vi.waitFor(() => deleteCluster(dir), PATIENT);
  expect(await isRunning(pid)).toBe(false);
  expect(existsSync(dir)).toBe(false);
});
