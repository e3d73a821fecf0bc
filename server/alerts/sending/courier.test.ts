import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest";
import { makeCertificate } from "../../../test/certificates.ts";
import { startCommand } from "../../../test/command.ts";
import { openLeafwatch, PATIENTLY } from "../../../test/leafwatch.ts";
import { startServer } from "../../../test/postgres.ts";
import { startMailServer, startReceiver } from "../../../test/receivers.ts";
import { ENDPOINTS, FEATURES } from "../../features.ts";
import { apiOf } from "../../platform/http/endpoint.ts";
import { freePort } from "../../platform/local-postgres/scratch-cluster.ts";
import { LOCAL_ADMIN } from "../../platform/model/access.ts";
import { DAY_MS } from "../../platform/model/time.ts";
import { createVault } from "../../platform/store/key/vault.ts";
import { deleteExpiredRows } from "../../platform/store/retention-rules.ts";
import { startWorker } from "../../runs/worker.ts";
import { cutoffsAt, retentionRules } from "../../storage/store/retention.ts";
import { channelInput } from "../model/channel.ts";
import { raiseAlerts } from "../raise.ts";
import { claimDue, recordTry } from "../store/outbox.ts";
import { startCourier } from "./courier.ts";

const secretKey = "a key that all workers share";
const signingSecret = "hunter2, to sign with";
const PAGE = { limit: 100, offset: 0 };
let server;
let leafwatch;
let api;
let folder;
let watched;

beforeAll(async () => {
  server = await startServer({ extension: false });
  leafwatch = await openLeafwatch(server, { secretKey });
  api = leafwatch.api;
  folder = await mkdtemp(join(tmpdir(), "leafwatch-test-"));
  watched = await leafwatch.add((await server.createDatabase()).connection, { name: "Shop" });
});
afterAll(async () => {
  await leafwatch?.close();
  await server?.stop();
  await rm(folder, { recursive: true });
});
beforeEach(() => leafwatch.sql("DELETE FROM alert_channels; DELETE FROM audit_entries"));

async function own(starting) {
  const started = await starting;
  onTestFinished(started.stop);
  return started;
}
const add = (name, channel) => api.addChannel(channelInput.parse({ name, ...channel }));
const hook = (name, url) => add(name, { kind: "webhook", url, signingSecret });
const log = async (channel) =>
  (await api.listDeliveries({ ...PAGE, channelId: channel?.id })).items.reverse();
let lastIndexId = 0;
const event = (title) => ({
  kind: "forecast-crossing",
  severity: "warning",
  isResolved: false,
  title,
  detail: null,
  path: "/",
  subject: { indexId: ++lastIndexId, findingId: null, operationId: null, summary: title },
});
const raise = (title) =>
  leafwatch.context.store.db.$transaction((tx) => raiseAlerts(tx, watched.id, [event(title)]));

test("alerts arrive after the receivers were down and the worker was killed in the middle of a try", {
  tags: ["long"],
}, async () => {
  const {
    key,
    certificate: cert,
    certificatePath,
  } = await makeCertificate(folder, "mail", {
    ...{ commonName: "mail", altNames: "IP:127.0.0.1", isAuthority: true },
  });
  const workers = [];
  function startWorkerProcess() {
    const worker = startCommand(["worker"], {
      LEAFWATCH_DATABASE_URL: leafwatch.databaseUrl,
      LEAFWATCH_SECRET_KEY: secretKey,
      LEAFWATCH_DATA_DIR: join(folder, "data"),
      LEAFWATCH_PUBLIC_URL: `http://localhost:${7000 + workers.length}/`,
      NODE_EXTRA_CA_CERTS: certificatePath,
    });
    workers.push(worker);
    onTestFinished(async () => {
      worker.child.kill();
      await worker.exited;
    });
    return worker;
  }
  const [httpPort, starttlsPort, tlsPort] = [await freePort(), await freePort(), await freePort()];
  const mail = (tls, port) =>
    add(tls, {
      kind: "email",
      smtp: {
        host: "127.0.0.1",
        port,
        tls,
        user: "me",
        from: "leafwatch@example.test",
        to: ["dba@example.test"],
      },
      password: "hunter2",
    });
  const webhook = await hook("webhook", `http://127.0.0.1:${httpPort}/hunter2`);
  const starttls = await mail("starttls", starttlsPort);
  await mail("tls", tlsPort);
  const gone = await leafwatch.add({ ...server.connection, port: await freePort() }, { name: "Gone" });

  const doomed = startWorkerProcess();
  await leafwatch.snapshot(gone.id);
  const down = { status: "pending", outcome: expect.stringContaining("Nothing is listening") };
  await expect.poll(log, PATIENTLY).toMatchObject([down, down, down]);
  const receiver = await own(startReceiver(httpPort));
  receiver.answer = () => {};
  await expect.poll(() => receiver.requests, PATIENTLY).toHaveLength(1);
  doomed.child.kill("SIGKILL");
  await doomed.exited;

  receiver.answer = (response) => response.end();
  const mailServers = [
    await own(startMailServer({ port: starttlsPort, password: "hunter2", key, cert })),
    await own(startMailServer({ port: tlsPort, password: "hunter2", key, cert, secure: true })),
  ];
  // The dead worker's lease would run out by itself, but not soon.
  await leafwatch.sql("UPDATE alert_deliveries SET held_until = held_until - interval '20 s'");
  startWorkerProcess();
  await expect
    .poll(async () => (await log()).map(({ status }) => status), PATIENTLY)
    .toEqual(Array(3).fill("delivered"));

  const [first, second, ...others] = receiver.requests;
  expect([second.body, second.headers["webhook-id"], others]).toEqual([
    first.body,
    (await log(webhook))[0].messageId,
    [],
  ]);
  expect(second.json).toMatchObject({
    id: first.headers["webhook-id"],
    title: "Gone: The server cannot be reached",
    alerts: [
      { kind: "server-unreachable", severity: "critical", url: `http://localhost:7000/servers/${gone.id}` },
    ],
  });
  for (const { mails, logins } of mailServers) {
    expect(mails).toMatchObject([
      { subject: "[Leafwatch] Gone: The server cannot be reached", secure: true },
    ]);
    expect(logins).toEqual(["me"]);
  }
  expect(mailServers[0].mails[0].messageId).toBe(`<${(await log(starttls))[0].messageId}@example.test>`);
  expect(workers.map(({ output }) => output.stderr).join()).not.toContain("hunter2");

  // This process was not given the authority.
  expect((await api.testChannel(starttls.id)).outcome).toContain("certificate is not trusted");
  expect(mailServers[0].logins).toEqual(["me"]);
});

test("a worker that wakes after its lease has run out does not send an outage after its recovery", {
  tags: "long",
}, async () => {
  const { db, pool } = leafwatch.context.store;
  const receiver = await own(startReceiver());
  await add("slack", { kind: "slack", url: receiver.url });
  const tell = (kind, isResolved) =>
    db.$transaction((tx) =>
      raiseAlerts(tx, watched.id, [{ ...event(kind), kind, isResolved, subject: null }]),
    );
  // The worker is held at its last statement before it sends.
  const gate = await pool.connect();
  await gate.query(`SELECT pg_advisory_lock(14);
    CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_advisory_xact_lock_shared(14); RETURN NEW; END';
    CREATE TRIGGER gate BEFORE UPDATE OF body ON alert_deliveries FOR EACH ROW EXECUTE FUNCTION gate()`);
  await tell("server-unreachable", false);
  const worker = startCommand(["worker"], {
    LEAFWATCH_DATABASE_URL: leafwatch.databaseUrl,
    LEAFWATCH_SECRET_KEY: secretKey,
    LEAFWATCH_DATA_DIR: join(folder, "data"),
  });
  onTestFinished(async () => {
    worker.child.kill("SIGKILL");
    await worker.exited;
  });
  const held = () => leafwatch.sql("SELECT FROM pg_locks WHERE objid = 14 AND NOT granted");
  await expect.poll(held, PATIENTLY).toHaveLength(1);
  worker.child.kill("SIGSTOP");
  await gate.query("SELECT pg_advisory_unlock(14); DROP FUNCTION gate CASCADE").finally(() => gate.release());

  await tell("server-recovered", true);
  await own(startCourier(leafwatch.context));
  const heard = () => receiver.requests.map(({ body }) => /server-\w+/.exec(body)[0]);
  await expect.poll(heard, PATIENTLY).toHaveLength(2);
  worker.child.kill("SIGCONT");
  await expect.poll(() => worker.output.stderr, PATIENTLY).toMatch(/An alert was (not )?delivered/);
  expect(heard()).toEqual(["server-unreachable", "server-recovered"]);
});

test("receivers that hang delay no other channel and no snapshot, and a stop hands their messages back", async () => {
  const [hanging, quick] = [await own(startReceiver()), await own(startReceiver())];
  hanging.answer = () => {};
  // More of them than the store has connections. One speaks SMTP to a port that never greets.
  for (let n = 0; n < 15; n += 1) await hook(`hanging ${n}`, hanging.url);
  const smtp = {
    host: "127.0.0.1",
    port: Number(new URL(hanging.url).port),
    tls: "none",
    from: "a@example.test",
    to: ["b@example.test"],
  };
  await add("silent", { kind: "email", smtp });
  await hook("quick", quick.url);
  const courier = await own(startCourier(leafwatch.context));
  await own(startWorker(leafwatch.context));
  await raise("one");
  await expect.poll(() => hanging.requests, PATIENTLY).toHaveLength(15);
  await raise("two");
  await expect.poll(quick.titles, PATIENTLY).toEqual(["Shop: one", "Shop: two"]);
  expect(await leafwatch.snapshot(watched.id)).toMatchObject({ status: "succeeded" });
  const hung = async () =>
    (await log()).filter(({ channelName, tryCount }) => channelName !== "quick" && tryCount > 0);
  expect(await hung()).toMatchObject(Array(16).fill({ tryCount: 1, outcome: null }));
  await courier.stop();
  expect(await hung()).toMatchObject(
    Array(16).fill({ status: "pending", outcome: expect.stringContaining("was stopped") }),
  );
});

test("two workers send each message once and in order, and one that is refused holds up no other", async () => {
  const receiver = await own(startReceiver());
  receiver.answer = (response) => response.writeHead(503).end();
  const channel = await hook("hook", receiver.url);
  await own(startCourier(leafwatch.context));
  await own(startCourier(leafwatch.context));
  for (const title of ["1", "bad", "2", "3"]) await raise(title);
  await expect.poll(async () => (await log())[0].outcome, PATIENTLY).toContain("503");
  expect(new Set(receiver.titles())).toEqual(new Set(["Shop: 1"]));

  const accepted = [];
  receiver.answer = (response) => {
    const title = receiver.titles().at(-1);
    if (title !== "Shop: bad") accepted.push(title);
    response.writeHead(title === "Shop: bad" ? 500 : 204).end();
  };
  await api.retryDelivery((await log())[0].id);
  await expect.poll(async () => (await api.getChannel(channel.id)).pendingCount, PATIENTLY).toBe(1);
  expect(accepted).toEqual(["Shop: 1", "Shop: 2", "Shop: 3"]);
  await expect(api.retryDelivery((await log())[0].id)).rejects.toThrow("delivered already");
});

test("the pause doubles up to five minutes, and a worker whose lease ran out records nothing", async () => {
  const { db } = leafwatch.context.store;
  await hook("hook", (await own(startReceiver())).url);
  await raise("1");
  const claimAgain = async () => {
    await leafwatch.sql("UPDATE alert_deliveries SET next_try_at = now(), held_until = now()");
    return (await claimDue(db))[0];
  };
  const pauses = [];
  for (let n = 0; n < 10; n += 1) {
    await recordTry(db, await claimAgain(), { status: "unavailable", outcome: "Down." });
    const [{ lastTriedAt, nextTryAt }] = await log();
    pauses.push((Date.parse(nextTryAt) - Date.parse(lastTriedAt)) / 1000);
  }
  expect(pauses).toEqual([2, 4, 8, 16, 32, 64, 128, 256, 300, 300]);
  expect(await claimDue(db)).toEqual([]);

  const [late, current] = [await claimAgain(), await claimAgain()];
  await recordTry(db, current, { status: "delivered", outcome: "Taken." });
  await recordTry(db, late, { status: "unavailable", outcome: "Late." });
  expect(await log()).toMatchObject([{ status: "delivered", outcome: "Taken." }]);
});

test("after a day it gives up, also on what waited behind, and a retry by hand revives a message", async () => {
  const receiver = await own(startReceiver());
  receiver.answer = (response) => response.writeHead(502).end();
  await hook("hook", receiver.url);
  await raise("1");
  await raise("2");
  await leafwatch.sql("UPDATE alert_deliveries SET give_up_at = give_up_at - interval '24 h'");
  await own(startCourier(leafwatch.context));
  await expect.poll(log, PATIENTLY).toMatchObject([
    { status: "failed", tryCount: 1 },
    { status: "failed", tryCount: 0 },
  ]);
  receiver.answer = (response) => response.end();
  await api.retryDelivery((await log())[0].id);
  await expect
    .poll(log, PATIENTLY)
    .toMatchObject([{ status: "delivered", tryCount: 2 }, { status: "failed" }]);
});

test("two workers wait as Retry-After asks, and give Slack one message a second", async () => {
  const receiver = await own(startReceiver());
  const times = [];
  receiver.answer = (response) =>
    response.writeHead(times.push(performance.now()) === 1 ? 429 : 200, { "retry-after": "3" }).end();
  await add("slack", { kind: "slack", url: receiver.url });
  await raise("1");
  await raise("2");
  await own(startCourier(leafwatch.context));
  await own(startCourier(leafwatch.context));
  await expect.poll(async () => (await log())[0].outcome, PATIENTLY).toMatch(/429.*asked Leafwatch to wait/);
  await api.retryDelivery((await log())[0].id);
  await expect.poll(() => times, PATIENTLY).toHaveLength(3);
  expect(times[1] - times[0]).toBeGreaterThanOrEqual(3000);
  expect(times[2] - times[1]).toBeGreaterThanOrEqual(1000);
});

test("a long Retry-After holds the whole channel, even against a retry by hand", async () => {
  const { db } = leafwatch.context.store;
  await hook("hook", (await own(startReceiver())).url);
  await raise("1");
  await raise("2");
  await recordTry(db, (await claimDue(db))[0], {
    status: "refused",
    outcome: "Later.",
    retryAfterSeconds: 900,
  });
  const { nextTryAt, lastTriedAt } = await api.retryDelivery((await log())[0].id);
  expect((Date.parse(nextTryAt) - Date.parse(lastTriedAt)) / 1000).toBeCloseTo(900, -1);
  expect(await claimDue(db)).toEqual([]);
});

test("pruning keeps a failed message until it is discarded", async () => {
  const { db } = leafwatch.context.store;
  const channel = await hook("hook", (await own(startReceiver())).url);
  await raise("1");
  await recordTry(db, (await claimDue(db))[0], { status: "final", outcome: "Gone." });
  const cutoffs = cutoffsAt(new Date(Date.now() + 100 * DAY_MS), { rawDays: 1000, rollUpDays: 1000 });
  const pruned = () =>
    deleteExpiredRows(db, retentionRules(FEATURES), cutoffs, new AbortController().signal).then(() => log());
  expect(await pruned()).toMatchObject([{ status: "failed" }]);
  await api.discardFailedDeliveries(channel.id);
  expect(await pruned()).toEqual([]);
});

test("a change that is rolled back queues nothing", async () => {
  await hook("hook", (await own(startReceiver())).url);
  const failing = leafwatch.context.store.db.$transaction(async (tx) => {
    await raiseAlerts(tx, watched.id, [event("never")]);
    throw new Error("undone");
  });
  await expect(failing).rejects.toThrow("undone");
  expect(await log()).toEqual([]);
  expect(JSON.stringify(await api.listAlerts(PAGE))).not.toContain("never");
});

test("secrets are kept through an edit, never shown, and never taken to another host", async () => {
  const [receiver, other, mailServer] = [
    await own(startReceiver()),
    await own(startReceiver()),
    await own(startMailServer({ password: "hunter2" })),
  ];
  const smtp = { ...mailServer.smtp, user: "me" };
  const webhook = await hook("hook", `${receiver.url.replace("//", "//me:hunter2@")}/hunter2?hunter2`);
  const email = await add("mail", { kind: "email", smtp, password: "hunter2" });
  const edit = ({ id, kind, name }, change) =>
    api.replaceChannel(id, channelInput.parse({ kind, name, ...change }));

  await expect(edit(webhook, { url: other.url })).rejects.toThrow("not used with another host");
  for (const change of [{ host: "localhost" }, { port: await freePort() }, { tls: "tls" }, { user: "you" }])
    await expect(edit(email, { smtp: { ...smtp, ...change } })).rejects.toThrow("not used with another host");
  await expect(edit(webhook, { kind: "slack" })).rejects.toThrow("kind cannot be changed");
  await expect(edit(webhook, { name: "mail" })).rejects.toThrow("exists already");
  await expect(add("new", { kind: "webhook", url: other.url })).rejects.toThrow("signing secret is missing");
  await expect(add("new", { kind: "slack" })).rejects.toThrow("URL is missing");
  await expect(add("new", { kind: "email", smtp })).rejects.toThrow("needs a password");

  await edit(webhook, { name: "renamed" });
  await edit(email, { smtp: { ...smtp, to: ["new@example.test"] } });
  for (const { id } of [webhook, email])
    expect(await api.testChannel(id)).toMatchObject({ status: "delivered", type: "test" });
  expect(receiver.requests).toMatchObject([
    { path: "/hunter2?hunter2", headers: { authorization: `Basic ${btoa("me:hunter2")}` } },
  ]);
  expect(mailServer.mails).toMatchObject([{ recipients: ["new@example.test"] }]);

  const stored = await leafwatch.sql(
    "SELECT c::text FROM alert_channels c UNION ALL SELECT d::text FROM alert_deliveries d UNION ALL SELECT a::text FROM audit_entries a",
  );
  expect(JSON.stringify([stored, await api.listChannels(PAGE), await log()])).not.toContain("hunter2");

  const vault = createVault("another key, long enough");
  const stranger = apiOf(ENDPOINTS, { ...leafwatch.context, vault, actor: LOCAL_ADMIN });
  expect(await stranger.testChannel(webhook.id)).toMatchObject({
    status: "failed",
    outcome: expect.stringContaining("type them again"),
  });
  await api.removeChannel(email.id);
  expect(
    (await api.listAudit(PAGE)).items.map(({ action, subject }) => `${action} ${subject}`).reverse(),
  ).toEqual([
    ...[
      "add-channel hook",
      "add-channel mail",
      "change-channel renamed",
      "change-channel mail",
      "remove-channel mail",
    ],
  ]);
});
