import { once } from "node:events";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { useLeafwatch } from "../../test/leafwatch.ts";
import { bloatedDatabase, maintain } from "../../test/operations.ts";
import { ENDPOINTS } from "../features.ts";
import { operationRequestInput } from "../maintenance/model/operation.ts";
import { apiOf } from "../platform/http/endpoint.ts";
import { LOCAL_ADMIN } from "../platform/model/access.ts";

const fixture = useLeafwatch();

test("a preview and a connection test hang up on a silent server when their client has gone", async () => {
  const silent = createServer((socket) => socket.resume().on("error", () => {})).listen(0, "127.0.0.1");
  onTestFinished(() => void silent.close());
  await once(silent, "listening");
  const { connection } = await bloatedDatabase(fixture.server);
  const endpoint = { host: "127.0.0.1", port: silent.address().port };
  const login = { ...endpoint, user: connection.user, password: "unused" };
  const indexId = await (await maintain(fixture.leafwatch, connection, { login })).idOf("t_k");

  for (const call of [
    (api) => api.previewOperation(indexId, operationRequestInput.parse({})),
    (api) => api.testConnection({ connection: { ...connection, ...endpoint } }),
  ]) {
    const client = new AbortController();
    const api = apiOf(ENDPOINTS, { ...fixture.leafwatch.context, signal: client.signal, actor: LOCAL_ADMIN });
    const outcome = call(api).catch((error) => error);
    const [socket] = await once(silent, "connection");
    const abortedMs = performance.now();
    client.abort();
    await once(socket, "close");
    expect(await outcome).toBe(client.signal.reason);
    expect(performance.now() - abortedMs).toBeLessThan(1000 * connection.connectTimeoutSeconds * 0.5);
  }
});
