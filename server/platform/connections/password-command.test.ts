import { existsSync } from "node:fs";
import { readFile } from "node:fs/promises";
import { join } from "node:path";
import { inspect } from "node:util";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { runCommand, startCommand } from "../../../test/command.ts";
import { openLeafwatch, PATIENTLY } from "../../../test/leafwatch.ts";
import { startServer } from "../../../test/postgres.ts";
import { addLoginRules, arrive, expectArrival, openTerminal } from "../../../test/psql-oracle.ts";
import { startWorker } from "../../runs/worker.ts";
import { listProcesses } from "../local-postgres/processes.ts";
import { freePort } from "../local-postgres/scratch-cluster.ts";
import { connect } from "./connect.ts";
import { connectionSource } from "./password-command.ts";

const SECRET = "token-7f3a";
const ME = { user: "me" };
let server, connection;

beforeAll(async () => {
  server = await startServer();
  await server.query(
    `CREATE ROLE me LOGIN PASSWORD '${SECRET}' IN ROLE pg_monitor; CREATE ROLE trusted LOGIN`,
  );
  await addLoginRules(server, "host all trusted all trust");
  await server.restart();
  connection = { ...server.connection, user: "me", password: null };
});
afterAll(() => server?.stop());
afterEach(() => {
  vi.useRealTimers();
  vi.unstubAllEnvs();
});

const source = (shellCommand, more = {}, command = {}) =>
  connectionSource({ ...connection, ...more }, { shellCommand, hostPatterns: ["127.0.0.*"], ...command });

const commands = async () => (await listProcesses()).map(({ command }) => command).join("\n");

test("its output is the password, for a minute", async () => {
  const file = await (await openTerminal(server)).write("token", `${SECRET}\r\n`);
  const next = source(`cat ${file} && echo stale > ${file}`);
  vi.useFakeTimers({ toFake: ["Date"] });
  expectArrival(await arrive(next()), ME);
  expectArrival(await arrive(next()), ME);
  vi.setSystemTime(Date.now() + 61_000);
  expectArrival(await arrive(next()), "refused the password");
});

test("it gets the server's fields as variables, and none of Leafwatch's settings", async () => {
  vi.stubEnv("LEAFWATCH_SECRET_KEY", "the store's key");
  const user = "$(echo a) `echo b`; '\"";
  const print =
    'printf %s "$PGHOST|$PGPORT|$PGUSER|$PGDATABASE|$LEAFWATCH_SECRET_KEY$LEAFWATCH_PASSWORD_COMMAND"';
  const served = await source(print, { user })();
  expect(served.passwordFor(served)).toBe(`127.0.0.1|${connection.port}|${user}|postgres|`);
});

test("each of several hosts gets its own, and one's failure does not stop another", async () => {
  const { host, port } = connection;
  const next = source(`test "$PGPORT" = ${port} && echo ${SECRET}`, {
    port: await freePort(),
    otherHosts: [{ host, port }],
  });
  expectArrival(await arrive(next()), ME);
});

test("a connection's own password comes first, and a server that wants none needs no command", async () => {
  expectArrival(await arrive(source("echo wrong", { password: SECRET })()), ME);
  expectArrival(await arrive(source("exit 1", { user: "trusted" })()), { user: "trusted" });
});

test.each([
  [`echo ${SECRET}; echo ${SECRET} >&2; exit 3`, "failed with status 3"],
  [`/absent/${SECRET}`, "failed with status 127"],
  [`echo ${SECRET}; kill $$`, "was ended by SIGTERM"],
  [`echo ${SECRET} >&2`, "printed nothing"],
  [`echo ${SECRET}; echo note`, "more than one line"],
  [`yes ${SECRET}`, "far more than a password"],
  [`echo ${SECRET}x`, "refused the password"],
])("%s fails, and the error holds no secret", async (shellCommand, cause) => {
  const error = await connect(await source(shellCommand)()).catch((thrown) => thrown);
  expect(error.message).toContain(cause);
  expect(inspect(error, { depth: null, showHidden: true })).not.toContain(SECRET);
});

test("one that hangs is ended with all that it started, and its text is not in the process list", async () => {
  const marker = `sleep 600.${process.pid}`;
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  const served = source(`echo ${SECRET}${process.pid}; ${marker} | cat`)();
  while (!(await commands()).includes(marker));
  expect(await commands()).not.toContain(`${SECRET}${process.pid}`);
  vi.advanceTimersByTime(20_000);
  vi.useRealTimers();
  expectArrival(await arrive(served), "did not end within 20 seconds");
  await expect.poll(commands, PATIENTLY).not.toContain(marker);
});

test.each([
  ["*.db.example.com", "One.DB.example.com", true],
  ["*.db.example.com", "one.db.example.com.example.org", false],
  ["*.db.example.com", "/tmp/one.db.example.com", false],
  ["*.db.example.com", "a b.db.example.com", false],
  ["10.0.*", "10.0.3.4", true],
  ["10.0.*", "10.0.example.org", false],
  ["/run/db/*", "/run/db/one", true],
  ["/run/db/*", "/run/db/../../tmp", false],
  ["*", "db", true],
])("the pattern %s and the host %s: %s", async (pattern, host, isServed) => {
  const ran = join((await openTerminal(server)).home, "ran");
  await source(`touch ${ran}`, { host, sslMode: "verify-full" }, { hostPatterns: [pattern] })();
  expect(existsSync(ran)).toBe(isServed);
});

async function serve(more) {
  const ran = join((await openTerminal(server)).home, "ran");
  const served = await source(`echo "$PGHOST" >> ${ran}; echo ${SECRET}`, more, {
    hostPatterns: ["*", "/*"],
  })();
  return { served, ranFor: existsSync(ran) ? (await readFile(ran, "utf8")).trim().split("\n") : [] };
}

// These only ask for the decision, so nothing is sent to any of the hosts.
test.each([
  ["db.invalid", "verify-full", true],
  ...["disable", "allow", "prefer", "require", "verify-ca"].map((mode) => ["db.invalid", mode, false]),
  ...["127.8.0.1", "::1", "0:0:0:0:0:0:0:1", "::ffff:127.0.0.1", "LocalHost", "/run/db"].map((host) => [
    host,
    "disable",
    true,
  ]),
  ...["127.0.0.1.invalid", "localhost.invalid", "db.localhost", "192.0.2.1", "::ffff:192.0.2.1"].map(
    (host) => [host, "require", false],
  ),
])("a token for %s under %s: %s", async (host, sslMode, isSent) => {
  // The name beside a hostaddr is not where the connection goes.
  const { served, ranFor } = await serve({ host, sslMode, sslHostName: "localhost" });
  expect(ranFor).toEqual(isSent ? [host] : []);
  expect(served.refusalFor(served)?.fix).toEqual(isSent ? undefined : expect.stringContaining("verify-full"));
  if (!isSent) expect(() => served.passwordFor(served)).toThrow(`not sent to ${host}`);
});

test("a host that is refused a token is not dialled, and the next one is", async () => {
  // To the resolver this is 127.0.0.1, where the server would let the role in. To Leafwatch it is only a name.
  const host = "127.1";
  expectArrival(await arrive((await serve({ host, user: "trusted" })).served), "token is not sent to 127.1");
  const { served, ranFor } = await serve({
    host,
    otherHosts: [{ host: "127.0.0.1", port: connection.port }],
  });
  expect(ranFor).toEqual(["127.0.0.1"]);
  expectArrival(await arrive(served), ME);
});

test("a host that is not listed is sent nothing, even beside one that is", async () => {
  const next = source(`echo ${SECRET}`, {
    port: await freePort(),
    otherHosts: [{ host: "localhost", port: connection.port }],
  });
  expectArrival(await arrive(next()), "add the host to LEAFWATCH_PASSWORD_COMMAND_HOSTS");
});

test("it serves a registered server's snapshots, and is never stored", async ({ onTestFinished }) => {
  const passwordCommand = { shellCommand: `echo ${SECRET}`, hostPatterns: ["127.0.0.1"] };
  const leafwatch = await openLeafwatch(server, { passwordCommand });
  const worker = startWorker(leafwatch.context);
  onTestFinished(() => worker.stop().then(leafwatch.close));
  const { id } = await leafwatch.add(connection);
  expect(await leafwatch.snapshot(id)).toMatchObject({ status: "succeeded" });
  expect((await leafwatch.api.getServer(id)).connection.hasPassword).toBe(false);
});

test("Ctrl-C ends it along with leafwatch scan", async () => {
  const marker = `sleep 601.${process.pid}`;
  const { child, exited } = startCommand(["scan", `postgres://me@127.0.0.1:${connection.port}/postgres`], {
    PGPASSFILE: "/dev/null",
    LEAFWATCH_PASSWORD_COMMAND: `${marker} | cat`,
    LEAFWATCH_PASSWORD_COMMAND_HOSTS: "127.0.0.1",
  });
  await expect.poll(commands, PATIENTLY).toContain(marker);
  child.kill("SIGINT");
  expect(await exited).toMatchObject({ code: 130 });
  await expect.poll(commands, PATIENTLY).not.toContain(marker);
});

test("it serves leafwatch scan, once its hosts are listed", async () => {
  const { home } = await openTerminal(server);
  const scan = (hosts) =>
    runCommand(["scan", `postgres://me@127.0.0.1:${connection.port}/postgres`], {
      PGPASSFILE: join(home, "absent"),
      LEAFWATCH_PASSWORD_COMMAND: `echo run >> ${home}/runs; echo ${SECRET}`,
      LEAFWATCH_PASSWORD_COMMAND_HOSTS: hosts,
    });
  expect(await scan("")).toMatchObject({ code: 1, stderr: expect.stringContaining("but not the hosts") });
  const served = await scan("db.example.com, 127.0.0.1");
  expect(served.code).toBe(0);
  expect(served.stdout + served.stderr).not.toContain(SECRET);
  expect(await readFile(join(home, "runs"), "utf8")).toBe("run\n");
});
