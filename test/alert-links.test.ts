import { hostname } from "node:os";
import { expect, onTestFinished, test } from "vitest";
import { freePort } from "../server/platform/local-postgres/scratch-cluster.ts";
import { listeningChannel } from "./alerts.ts";
import { runCommand, startCommand } from "./command.ts";
import { PATIENTLY, useLeafwatch } from "./leafwatch.ts";

const it = useLeafwatch();

test("a dashboard that listens on every interface is linked to by the machine's name", async () => {
  const { leafwatch, server } = it;
  const channel = await listeningChannel(leafwatch, "hook");
  onTestFinished(channel.stop);
  const { id } = await leafwatch.add({ ...server.connection, port: await freePort() });
  await leafwatch.snapshot(id);

  const port = await freePort();
  const env = { LEAFWATCH_DATABASE_URL: leafwatch.databaseUrl, LEAFWATCH_DATA_DIR: leafwatch.dataDir };
  await runCommand(["users", "add", "admin@example.com", "--role", "admin"], env);
  const serve = startCommand(["serve"], { ...env, LEAFWATCH_HOST: "0.0.0.0", LEAFWATCH_PORT: String(port) });
  onTestFinished(async () => {
    serve.child.kill();
    await serve.exited;
  });
  await expect
    .poll(() => channel.heard, PATIENTLY)
    .toMatchObject([{ url: `http://${hostname()}:${port}/servers/${id}` }]);
});
