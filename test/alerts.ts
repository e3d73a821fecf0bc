import { silenceInput } from "../server/alerts/model/alert.ts";
import { channelInput } from "../server/alerts/model/channel.ts";
import { tryDelivery } from "../server/alerts/sending/courier.ts";
import { settleAlerts } from "../server/alerts/settle.ts";
import { claimDue } from "../server/alerts/store/outbox.ts";
import { clinic, table } from "./findings.ts";
import { startReceiver } from "./receivers.ts";

export const inAnHour = () => new Date(Date.now() + 3_600_000).toISOString();

export const addSilence = ({ api }, scope) =>
  api.addSilence(silenceInput.parse({ until: inAnHour(), ...scope }));

/** A server that can be made unreachable, and whose index `copy` is a duplicate while it exists. */
export async function troubledServer(fixture) {
  const site = await clinic(fixture);
  await site.run(`${table("t", 10)} CREATE INDEX original ON t (k)`);
  const snapshot = () => fixture.leafwatch.snapshot(site.id);
  await snapshot();
  const after = (statement) => site.database.query(statement).then(snapshot);
  const watch = (include) =>
    fixture.leafwatch.api.changeServer(site.id, { databases: { include, exclude: [] } }).then(snapshot);
  return {
    ...site,
    setDown: (isDown) => after(`ALTER ROLE ${site.connection.user} ${isDown ? "NOLOGIN" : "LOGIN"}`),
    setDuplicate: (exists) =>
      after(exists ? "CREATE INDEX IF NOT EXISTS copy ON t (k)" : "DROP INDEX IF EXISTS copy"),
    setExcluded: (isExcluded) => watch([isExcluded ? "postgres" : site.connection.database]),
  };
}

/** A webhook with a receiver of its own. `heard` has the alerts that it accepted, less repeats of a message. */
export async function listeningChannel({ api }, name, settings = {}) {
  const receiver = await startReceiver();
  const input = (change) =>
    channelInput.parse({
      kind: "webhook",
      name,
      url: receiver.url,
      signingSecret: "x".repeat(16),
      ...change,
    });
  const { id } = await api.addChannel(input(settings));
  const seenIds = new Set();
  const channel = {
    ...{ id, receiver, status: 200, heard: [], confirmedIds: new Set(), stop: receiver.stop },
    change: (change) => api.replaceChannel(id, input(change)),
    kinds: () => channel.heard.splice(0).map(({ kind }) => kind),
    log: async () => (await api.listDeliveries({ channelId: id, limit: 500, offset: 0 })).items.reverse(),
  };
  // With the status "cut" it takes the message and drops the connection.
  receiver.answer = (response) => {
    const { id: messageId, alerts } = receiver.requests.at(-1).json;
    if ([200, "cut"].includes(channel.status) && !seenIds.has(messageId)) {
      seenIds.add(messageId);
      channel.heard.push(...alerts.map((alert) => ({ ...alert, messageId })));
    }
    if (channel.status === 200) channel.confirmedIds.add(messageId);
    if (channel.status === "cut") response.destroy();
    else response.writeHead(channel.status).end();
  };
  return channel;
}

/** Does a worker's rounds until nothing is due, after ending the pauses between tries. */
export async function deliverAll({ context, sql }) {
  await settleAlerts(context.store);
  await sql("UPDATE alert_deliveries SET next_try_at = now() WHERE status = 'pending'");
  for (let due = await claimDue(context.store.db); due.length > 0; due = await claimDue(context.store.db))
    await Promise.all(due.map((claimed) => tryDelivery(context, claimed)));
}
