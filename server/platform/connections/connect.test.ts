import { once } from "node:events";
import { createServer } from "node:net";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { startServer } from "../../../test/postgres.ts";
import { expectArrival, openTerminal } from "../../../test/psql-oracle.ts";
import { startStandby } from "../../../test/standby.ts";
import { freePort } from "../local-postgres/scratch-cluster.ts";
import { connect } from "./connect.ts";

let primary, standby, starting, ports;

beforeAll(async () => {
  primary = await startServer();
  await primary.query(`CREATE ROLE me LOGIN PASSWORD 'secret'; CREATE ROLE reader LOGIN PASSWORD 'secret';
    ALTER ROLE reader SET default_transaction_read_only = on`);
  standby = await startStandby(primary);
  starting = await startStandby(primary, { settings: { hot_standby: "off" } });
  const portOf = ({ connection }) => connection.port;
  ports = {
    primary: portOf(primary),
    standby: portOf(standby),
    closed: portOf(starting),
    down: await freePort(),
  };
});
afterAll(() => Promise.all([primary, standby, starting].map((server) => server?.stop())));

const uri = (hosts, wanted, login = "me:secret") =>
  `postgres://${login}@${hosts.split(",").map((name) => `127.0.0.1:${ports[name]}`)}/postgres?target_session_attrs=${wanted}`;

test.each([
  ["primary,standby", "standby", "standby"],
  ["primary,standby", "any", "primary"],
  ["standby,primary", "any", "standby"],
  ["standby,primary", "primary", "primary"],
  ["standby,primary", "read-write", "primary"],
  ["primary,standby", "read-only", "standby"],
  ["primary,down,standby", "prefer-standby", "standby"],
  ["primary,down", "prefer-standby", "primary"],
  ["primary", "prefer-standby", "primary"],
  ["down,closed,primary", "any", "primary"],
])("of %s, %s gives the %s", async (hosts, wanted, chosen) => {
  await (await openTerminal(primary)).agree(uri(hosts, wanted), { port: ports[chosen] });
});

test("a primary can be read-only", async () => {
  const terminal = await openTerminal(primary);
  await terminal.agree(uri("primary,standby", "read-only", "reader:secret"), { port: ports.primary });
  await terminal.agree(uri("primary", "read-write", "reader:secret"), "a read-only primary");
});

test("when no host will do, the error tells of each", async () => {
  const terminal = await openTerminal(primary);
  const said = await terminal.compare(uri("down,primary,closed", "standby"));
  expect(said).toContain(`port ${ports.down}] Nothing is listening`);
  expect(said).toContain(`port ${ports.primary}] The server is a read-write primary`);
  expect(said).toContain(`port ${ports.closed}] The server is not taking connections`);
  await terminal.agree(uri("primary", "master"), '"master"');
});

test("a refused password ends the search", async () => {
  const terminal = await openTerminal(primary);
  await terminal.write(".pgpass", `*:${ports.primary}:*:*:wrong\n*:*:*:*:secret\n`);
  await terminal.agree(uri("standby,primary", "any", "me"), { port: ports.standby });
  await terminal.agree(uri("primary,standby", "any", "me"), "later hosts are not tried");
});

test("hosts and ports are lists in keywords and variables too", async () => {
  const terminal = await openTerminal(primary);
  const [hosts, both] = ["127.0.0.1,localhost", `${ports.primary},${ports.standby}`];
  const login = "user=me password=secret dbname=postgres target_session_attrs=standby";
  await terminal.agree(`${login} host=${hosts} port=${both}`, { port: ports.standby });
  await terminal.agree(login, { port: ports.standby }, { PGHOST: hosts, PGPORT: both });
  await terminal.agree(`${login} host=${terminal.home},localhost port=${ports.standby}`, { socket: false });
  await terminal.agree(`${login} host=127.0.0.1 port=${both}`, "differ in length");
});

/** Something on a port that is not PostgreSQL. */
async function listen(onConnection) {
  const listener = createServer((socket) => onConnection(socket.on("error", () => {}).resume()));
  onTestFinished(() => listener.close());
  await once(listener.listen(0, "127.0.0.1"), "listening");
  return listener.address().port;
}

test("a silent host is passed over when its time is up", async () => {
  const otherHosts = [{ host: "127.0.0.1", port: ports.primary }];
  const silent = { port: await listen(() => {}), connectTimeoutSeconds: 3 };
  const client = await connect({ ...primary.connection, ...silent, otherHosts });
  expect(client.port).toBe(ports.primary);
  await client.end();
});

test("the wait for a silent host can be cancelled", async () => {
  const cancel = new AbortController();
  const port = await listen(() => cancel.abort(new Error("enough")));
  await expect(connect({ ...primary.connection, port }, cancel.signal)).rejects.toThrow("enough");
});

test.each(["HTTP/1.1 400 Bad Request\r\n\r\n", "R\0\0\0\b\0\0\0c"])(
  "another kind of server is named as such (%#)",
  async (answer) => {
    const port = await listen((socket) => socket.end(answer));
    const said = await (await openTerminal(primary)).ours(`host=127.0.0.1 port=${port} user=me`);
    expectArrival(said, answer.startsWith("R") ? "kind of login" : "Check that this is a PostgreSQL server");
  },
);
