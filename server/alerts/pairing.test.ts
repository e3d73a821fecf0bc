import fc from "fast-check";
import { beforeEach, expect, onTestFinished, test } from "vitest";
import { addSilence, deliverAll, inAnHour, listeningChannel, troubledServer } from "../../test/alerts.ts";
import { useLeafwatch } from "../../test/leafwatch.ts";
import { variants } from "../../test/suite.ts";
import { tryDelivery } from "./sending/courier.ts";
import { claimDue } from "./store/outbox.ts";

// A channel hears the end of exactly what it heard the start of, and in that order.

const it = useLeafwatch({ settings: { autovacuum: "off" } });
const [DOWN, UP, OPENED, CLOSED] = [
  "server-unreachable",
  "server-recovered",
  "finding-opened",
  "finding-closed",
];
let api;
let sql;

beforeEach(async () => {
  ({ api, sql } = it.leafwatch);
  await sql("DELETE FROM alert_channels; DELETE FROM alert_silences; DELETE FROM clusters");
});

async function channel(name, settings = {}) {
  const added = await listeningChannel(it.leafwatch, name, settings);
  onTestFinished(added.stop);
  return added;
}
const deliver = () => deliverAll(it.leafwatch);
const heardBy = (...channels) => deliver().then(() => channels.map((one) => one.kinds()));
const statuses = async (one) => (await one.log()).map(({ status }) => status);

test("a recovery waits behind its outage, and goes to those who heard that, whatever has changed since", async () => {
  const site = await troubledServer(it);
  await api.changeServer(site.id, { tags: ["prod"] });
  const tagged = await channel("tagged", { routing: { tags: ["prod"], kinds: [DOWN] } });
  const [failing, disabled] = [await channel("failing"), await channel("disabled")];
  failing.status = 500;
  await site.setDown(true);
  expect(await heardBy(tagged, failing, disabled)).toEqual([[DOWN], [], [DOWN]]);

  const late = await channel("late");
  await api.changeServer(site.id, { tags: [] });
  await disabled.change({ enabled: false });
  await addSilence(it.leafwatch, { serverId: site.id });
  await site.setDown(false);
  expect(await heardBy(tagged, failing, disabled, late)).toEqual([[UP], [], [], []]);
  expect(await failing.log()).toMatchObject([{ tryCount: 2 }, { tryCount: 0 }]);
  expect((await disabled.log())[1]).toMatchObject({ status: "pending", isOnHold: true });

  failing.status = 200;
  await disabled.change({});
  expect(await heardBy(failing, disabled)).toEqual([[DOWN, UP], [UP]]);
  await site.setDown(true);
  await site.setDown(false);
  expect(await heardBy(tagged, failing, disabled, late)).toEqual([[], [], [], []]);
});

test("a finding's end is told through a dismissal and an exclusion, and its return once nothing holds it back", async () => {
  const [site, all] = [await troubledServer(it), await channel("all", { routing: { kinds: [OPENED] } })];
  const silence = await addSilence(it.leafwatch, { kind: OPENED });
  await site.setDuplicate(true);
  expect(await heardBy(all)).toEqual([[]]);
  await api.endSilence(silence.id);
  expect(await heardBy(all)).toEqual([[OPENED]]);

  await site.setExcluded(true);
  await deliver();
  expect(all.heard).toMatchObject([{ kind: CLOSED, title: expect.stringContaining("is no longer watched") }]);
  await site.setExcluded(false);
  expect(await heardBy(all)).toEqual([[CLOSED, OPENED]]);

  const [{ id }] = await site.stored();
  await api.changeFinding(id, { state: "dismissed", note: "Known" });
  await site.setDuplicate(false);
  expect(await heardBy(all)).toEqual([[CLOSED]]);
  await site.setDuplicate(true);
  expect(await heardBy(all)).toEqual([[]]);
  await api.changeFinding(id, { state: "open" });
  expect(await heardBy(all)).toEqual([[OPENED]]);
});

test("a removed server's queued messages are not sent, and whoever heard of its troubles hears of the removal", async () => {
  const site = await troubledServer(it);
  const [told, behind] = [await channel("told"), await channel("behind")];
  behind.status = 503;
  await site.setDuplicate(true);
  await site.setDown(true);
  expect(await heardBy(told)).toEqual([[OPENED, DOWN]]);
  await api.removeServer(site.id);
  behind.status = 200;
  await deliver();
  expect(told.heard.map(({ title }) => title).sort()).toEqual([
    expect.stringMatching(/^Finding on public.copy .* is no longer watched$/),
    "The server was removed from Leafwatch",
  ]);
  expect([behind.heard, await statuses(behind)]).toEqual([[], Array(4).fill("discarded")]);
});

test("a removed server's failed and held messages are discarded, although nothing tries them", async () => {
  const site = await troubledServer(it);
  const [gone, disabled] = [await channel("gone"), await channel("disabled")];
  [gone.status, disabled.status] = [410, 503];
  await site.setDown(true);
  await deliver();
  await disabled.change({ enabled: false });
  expect([await statuses(gone), await statuses(disabled)]).toEqual([["failed"], ["pending"]]);
  await api.removeServer(site.id);
  await deliver();
  for (const one of [gone, disabled])
    expect((await one.log())[0]).toMatchObject({ status: "discarded", outcome: "Its server was removed." });
  [gone.status, disabled.status] = [200, 200];
  await disabled.change({});
  expect(await heardBy(gone, disabled)).toEqual([[], []]);
  expect(await api.getChannel(gone.id)).toMatchObject({ pendingCount: 0, failedCount: 0 });
});

test("a final answer is not retried, its message waits for a person, and a retry never brings stale news", async () => {
  const [site, gone] = [await troubledServer(it), await channel("gone")];
  const failedCount = async () => (await api.getChannel(gone.id)).failedCount;
  gone.status = 410;
  await site.setDown(true);
  await deliver();
  await deliver();
  await api.testChannel(gone.id);
  expect([gone.receiver.requests.length, await failedCount()]).toEqual([2, 1]);

  gone.status = 200;
  await site.setDown(false);
  await deliver();
  await api.retryFailedDeliveries(gone.id);
  expect([await heardBy(gone), await failedCount()]).toEqual([[[]], 0]);

  gone.status = 410;
  await site.setDown(true);
  await deliver();
  const discarded = await api.discardDelivery((await gone.log()).at(-1).id);
  expect([discarded.outcome, await failedCount()]).toEqual([expect.stringMatching(/410.*Discarded by/), 0]);
});

test("a recovery outlasts a receiver that is down for more than a day", async () => {
  const [site, one] = [await troubledServer(it), await channel("one")];
  await site.setDown(true);
  await deliver();
  one.status = 503;
  await site.setDown(false);
  await sql("UPDATE alert_deliveries SET give_up_at = now()");
  await deliver();
  one.status = 200;
  expect(await heardBy(one)).toEqual([[DOWN, UP]]);
});

test("a silence that can match nothing is refused, with the field at fault", async () => {
  const [site, other] = [
    await troubledServer(it),
    await it.leafwatch.add(it.server.connection, { tags: ["eu"] }),
  ];
  for (const [scope, field] of [
    [{ tag: "typo" }, "tag"],
    [{ serverId: site.id, tag: "eu" }, "tag"],
    [{ serverId: 999_999 }, "serverId"],
    [{ kind: DOWN, indexPattern: "*" }, "indexPattern"],
    [{ indexPattern: "origina_" }, "indexPattern"],
    [{ serverId: other.id, indexPattern: "original" }, "indexPattern"],
    [{ kind: UP }, "kind"],
  ])
    await expect(addSilence(it.leafwatch, scope)).rejects.toHaveProperty(["fields", field]);
  for (const scope of [{ tag: "EU" }, { serverId: site.id, indexPattern: "public.orig?n*" }])
    await addSilence(it.leafwatch, scope);
});

const ROUTINGS = [
  {},
  {},
  { tags: ["prod"] },
  { minSeverity: "critical" },
  { kinds: [DOWN] },
  { kinds: [OPENED, CLOSED] },
];
const ANSWERS = [200, 200, 200, 500, 503, 429, 410, 400, "cut"];

async function randomRun(seed, stepCount) {
  const numbers = fc.sample(fc.noBias(fc.nat(9999)), { seed, numRuns: 10 * stepCount });
  const pick = (choices) => choices[numbers.pop() % choices.length];
  const flip = () => pick([true, false]);
  const sites = [await troubledServer(it), await troubledServer(it)];
  const channels = [await channel("a"), await channel("b"), await channel("c")];
  const { context } = it.leafwatch;
  const findings = async (site) => (await site.stored({ state: "all" })).filter(({ closedAt }) => !closedAt);
  const silences = async () => (await api.listSilences({ limit: 500, offset: 0 })).items;

  const outage = async (site) => site.setDown((await api.getServer(site.id)).report.connected);
  const actions = [
    ...[outage, outage, outage, deliver, deliver, deliver],
    async (site) => site.setDuplicate((await findings(site)).length === 0),
    (site) => site.setDuplicate(flip()),
    (site) => site.setExcluded(pick([true, false, false])),
    (site) => api.changeServer(site.id, { tags: pick([[], ["prod"]]) }),
    (site) => addSilence(it.leafwatch, pick([{}, { serverId: site.id }, { kind: DOWN }, { kind: OPENED }])),
    () => sql("UPDATE alert_silences SET until = now() - interval '1 s'"),
    async () => Promise.all((await silences()).map(({ id }) => api.endSilence(id))),
    () => pick(channels).change({ routing: pick(ROUTINGS), enabled: pick([true, true, true, false]) }),
    () => Object.assign(pick(channels), { status: pick(ANSWERS) }),
    () => Object.assign(pick(channels), { status: pick(ANSWERS) }),
    () => sql("UPDATE alert_deliveries SET give_up_at = now()"),
    async (site) => {
      const change = pick([
        { state: "dismissed" },
        { state: "snoozed", until: inAnHour() },
        { state: "open" },
      ]);
      for (const { id } of await findings(site)) await api.changeFinding(id, change);
    },
    async () => {
      const { id, enabled } = await api.getChannel(pick(channels).id);
      if (enabled) await api.retryFailedDeliveries(id);
    },
    // A worker dies after sending and before it records the answer, and another starts.
    async () => {
      const dying = { $transaction: (work) => context.store.db.$transaction(work) };
      const db = new Proxy(context.store.db, {
        get: (real, name) => dying[name] ?? (name === "$executeRaw" ? async () => 0 : real[name]),
      });
      for (const claimed of await claimDue(context.store.db)) {
        const one = channels.find(({ id }) => id === claimed.channelId);
        const { status } = one;
        one.status = "cut";
        await tryDelivery({ ...context, store: { ...context.store, db } }, claimed);
        one.status = status;
      }
      await sql("UPDATE alert_deliveries SET held_until = now() WHERE held_until IS NOT NULL");
    },
  ];
  for (let step = 0; step < stepCount; step += 1) await pick(actions)(pick(sites));

  // All that held messages back is lifted, and the troubles stay as they are.
  if (pick([true, false, false])) await api.removeServer(sites.pop().id);
  const troubles = new Set();
  for (const site of sites) {
    if (!(await api.getServer(site.id)).report.connected) troubles.add(`server ${site.id}`);
    for (const { id } of await findings(site)) {
      await api.changeFinding(id, { state: "open" });
      troubles.add(`finding ${id}`);
    }
  }
  await sql("DELETE FROM alert_silences");
  for (const one of channels) {
    one.status = 200;
    await one.change({});
    await api.retryFailedDeliveries(one.id);
  }
  await deliver();

  const unchecked = await sql("SELECT id FROM servers WHERE trouble ->> 'kind' = 'server-unchecked'");
  for (const { id } of unchecked) troubles.add(`server ${id}`);
  for (const one of channels) {
    const label = `seed ${seed}, channel ${one.id}`;
    const believesTrouble = new Map();
    const mayEnd = new Map();
    for (const { serverId, subjects, isResolved, messageId } of one.heard) {
      const topics =
        subjects.length > 0
          ? subjects.map(({ findingId }) => `finding ${findingId}`)
          : [`server ${serverId}`];
      for (const topic of topics) {
        if (isResolved) expect(mayEnd.get(topic), `${label}: ${topic} ended without a start`).toBe(true);
        believesTrouble.set(topic, !isResolved);
        // Leafwatch cannot know that an end arrived if its answer was lost, and may then send another.
        mayEnd.set(topic, !isResolved || !one.confirmedIds.has(messageId));
      }
    }
    for (const [topic, belief] of believesTrouble)
      expect(belief, `${label}: ${topic}`).toBe(troubles.has(topic));
    expect(await api.getChannel(one.id), label).toMatchObject({ pendingCount: 0, failedCount: 0 });
  }
  expect(channels.flatMap(({ heard }) => heard)).not.toEqual([]);
}

const TITLE = "after a random run, each channel's last word on each subject is true (seed %i)";
test.for(variants(1, [1, 2]))(TITLE, (seed) => randomRun(seed, 40));
test.for(Array.from({ length: 30 }, (_, n) => 100 + n))(TITLE, { tags: ["long"] }, (seed) =>
  randomRun(seed, 100),
);
