import { pino } from "pino";
import { expect, onTestFinished, test } from "vitest";
import { openLeafwatch, PATIENTLY } from "../../test/leafwatch.ts";
import { bloatedDatabase, maintain } from "../../test/operations.ts";
import { startServer } from "../../test/postgres.ts";
import { startReceiver } from "../../test/receivers.ts";
import { channelInput } from "../alerts/model/channel.ts";
import { startJobs } from "../platform/services.ts";

test("a snapshot, a rebuild and an alert can be followed in the log, which holds no secret", async () => {
  const server = await startServer();
  onTestFinished(server.stop);
  const leafwatch = await openLeafwatch(server);
  onTestFinished(leafwatch.close);
  const receiver = await startReceiver();
  onTestFinished(receiver.stop);
  const lines = [];
  const log = pino({ level: "debug", base: null }, { write: (line) => lines.push(JSON.parse(line)) });
  onTestFinished(startJobs({ ...leafwatch.context, log }).stop);
  const about = (field, id) =>
    lines.filter((line) => line[field] === id && line.level > log.levels.values.debug);

  const { connection } = await bloatedDatabase(server);
  const site = await maintain(leafwatch, connection);
  const { serverId } = site;
  receiver.answer = (response) => response.writeHead(receiver.requests.length === 1 ? 503 : 200).end();
  const channel = await leafwatch.api.addChannel(
    channelInput.parse({
      ...{
        name: "hook",
        kind: "webhook",
        url: `${receiver.url}/hunter2`,
        signingSecret: "hunter2, to sign with",
      },
      routing: { minSeverity: "info" },
    }),
  );
  const { id: operationId, indexId } = await site.run("t_k");
  const refused = await leafwatch.add({ ...connection, password: "hunter2" });
  const { id: runId } = await leafwatch.snapshot(refused.id);

  await expect
    .poll(() => about("channelId", channel.id).slice(0, 2), PATIENTLY)
    .toMatchObject([
      { msg: "An alert was not delivered.", tryCount: 1, error: expect.stringContaining("503") },
      { msg: "An alert was delivered.", tryCount: 2 },
    ]);
  expect(about("operationId", operationId)).toMatchObject([
    { msg: "An operation started.", serverId, indexId, kind: "rebuild", trigger: "request" },
    { msg: "An operation took a step.", outcome: "started", statement: expect.stringContaining("REINDEX") },
    { msg: "An operation took a step.", outcome: "succeeded" },
    { msg: "An operation ended.", status: "succeeded" },
  ]);
  expect(about("runId", runId)).toMatchObject([
    { msg: "A run started.", serverId: refused.id, kind: "snapshot" },
    { msg: "A run ended.", status: "failed", error: expect.stringContaining("password") },
  ]);
  for (const secret of ["hunter2", connection.password]) expect(JSON.stringify(lines)).not.toContain(secret);
  expect(lines.filter(({ msg }) => !/^[A-Z][a-z ,'-]+\.$/.test(msg))).toEqual([]);
  expect(lines.flatMap(Object.keys).filter((key) => !/^[a-z][a-zA-Z]*$/.test(key))).toEqual([]);
});
