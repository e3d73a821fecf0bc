import { afterAll, beforeAll, expect, test } from "vitest";
import { openLeafwatch } from "../../test/leafwatch.ts";
import { startServer } from "../../test/postgres.ts";

let server;
let leafwatch;
beforeAll(async () => {
  server = await startServer({ extension: false });
  leafwatch = await openLeafwatch(server);
});
afterAll(async () => {
  await leafwatch?.close();
  await server?.stop();
});

function withoutPassword() {
  const { password: _, ...address } = server.connection;
  return address;
}

test("a password is stored encrypted, works, and never comes back", async () => {
  const added = await leafwatch.add(server.connection);
  const report = await leafwatch.api.testServer(added.id);
  expect(report.connected).toBe(true);
  expect(added.connection.hasPassword).toBe(true);
  const seen = [
    added,
    report,
    await leafwatch.api.listServers({ limit: 50, offset: 0 }),
    await leafwatch.sql("SELECT * FROM servers"),
  ];
  expect(JSON.stringify(seen)).not.toContain(server.connection.password);
});

test("an edit keeps the password for the same address, and removes it when told to", async () => {
  const { id } = await leafwatch.add(server.connection);
  await leafwatch.api.changeServer(id, { connection: { ...withoutPassword(), database: "template1" } });
  expect((await leafwatch.api.testServer(id)).connected).toBe(true);
  expect(
    (await leafwatch.api.testConnection({ connection: withoutPassword(), serverId: id })).connected,
  ).toBe(true);
  await leafwatch.api.changeServer(id, { connection: { ...withoutPassword(), password: null } });
  expect((await leafwatch.api.testServer(id)).checks[0].summary).toContain("none was given");
});

test.each([{ host: "localhost" }, { user: "other" }])(
  "a stored password is not sent on after %o",
  async (moved) => {
    const before = await leafwatch.add(server.connection);
    const connection = { ...withoutPassword(), ...moved };
    const refusal = { code: "invalid", fields: { "connection.password": expect.stringContaining("again") } };
    await expect(leafwatch.api.changeServer(before.id, { connection })).rejects.toMatchObject(refusal);
    await expect(leafwatch.api.testConnection({ connection, serverId: before.id })).rejects.toMatchObject(
      refusal,
    );
    expect(await leafwatch.api.getServer(before.id)).toEqual(before);
  },
);

test("a name that is taken is refused beside its field, and leaves nothing behind", async () => {
  const [{ name }, other] = [await leafwatch.add(server.connection), await leafwatch.add(server.connection)];
  const clash = { code: "conflict", fields: { name: expect.stringContaining(name) } };
  await expect(leafwatch.add(server.connection, { name })).rejects.toMatchObject(clash);
  await expect(leafwatch.api.changeServer(other.id, { name })).rejects.toMatchObject(clash);
  expect(
    await leafwatch.sql("SELECT FROM clusters WHERE id NOT IN (SELECT cluster_id FROM servers)"),
  ).toEqual([]);
});
