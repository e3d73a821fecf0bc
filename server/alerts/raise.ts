import type { Queries } from "../platform/store/store.ts";
import { groupEvents, groupKey, messageOf } from "./grouping.ts";
import {
  type AlertEvent,
  type Announcement,
  type MessageItem,
  type Origin,
  type Step,
  topicOf,
} from "./model/alert.ts";
import { decide, isSilencedBy, type Scope } from "./routing.ts";
import { insertAlerts, readMembers, readParents } from "./store/alerts.ts";
import { lockAnnouncements, saveAnnouncements } from "./store/announcements.ts";
import { readRoutes } from "./store/channels.ts";
import { lockBatched, queueDelivery, replaceItems } from "./store/outbox.ts";
import { silencesInForce } from "./store/silences.ts";

export interface AlertContext {
  origin: Origin;
  isSilenced(event: AlertEvent): boolean;
}

/** The events are all about indexes, which belong to the whole cluster, or all about the one server. */
export async function readAlertContext(
  db: Queries,
  serverId: number,
  events: AlertEvent[],
): Promise<AlertContext | null> {
  const members = (await readMembers(db, serverId)).filter(({ id }) => events[0]?.subject || id === serverId);
  const server = members.find(({ id }) => id === serverId);
  if (!server) return null;
  const tags = [...new Set(members.flatMap((member) => member.tags))];
  const scope: Scope = { serverIds: members.map(({ id }) => id), tags };
  const silences = await silencesInForce(db);
  const indexIds = events.flatMap(({ subject }) => subject?.indexId ?? []);
  const parents = silences.some(({ indexPattern }) => indexPattern) ? await readParents(db, indexIds) : null;
  return {
    origin: { serverId, serverName: server.name, tags },
    isSilenced: (event) =>
      silences.some((silence) =>
        isSilencedBy(silence, event, scope, parents?.get(event.subject?.indexId ?? 0)),
      ),
  };
}

export interface Outgoing {
  event: AlertEvent;
  isSilenced: boolean;
  /** By the id of each channel that gets it. */
  steps: Map<number, Step>;
}

/** Lists the events as alerts, and gives each channel one message with its share of them. */
export async function publish(
  tx: Queries,
  origin: Origin,
  outgoing: Outgoing[],
  batch: string | null = null,
): Promise<void> {
  if (outgoing.length === 0) return;
  const events = outgoing.map(({ event, isSilenced }) => ({ ...event, isSilenced }));
  const groups = groupEvents(events, origin.serverId).map((group) => ({ ...origin, ...group }));
  const listed = await insertAlerts(tx, groups);
  const alerts = new Map(listed.map((alert) => [groupKey({ ...alert, subject: alert.subjects[0] }), alert]));

  for (const channelId of new Set(outgoing.flatMap(({ steps }) => [...steps.keys()]))) {
    const added = outgoing.flatMap(({ event, isSilenced, steps }): MessageItem[] => {
      const [step, alert] = [steps.get(channelId), alerts.get(groupKey({ ...event, isSilenced }))];
      if (!step || !alert) return [];
      const topic = topicOf(event, origin.serverId);
      return [{ topic, step, event, alert: { id: alert.id, at: alert.at, ...origin } }];
    });
    const gathering = batch ? await lockBatched(tx, channelId, batch, added) : undefined;
    const items = [...(gathering?.items ?? []), ...added];
    if (gathering) await replaceItems(tx, gathering.id, messageOf(items), items);
    else await queueDelivery(tx, channelId, messageOf(items), items, batch);
  }
}

/**
 * Stores alerts and queues their deliveries, in the transaction of the change that caused them. Calls that name the
 * same `batch` add to one message until that is closed. `isSetAside` marks a snoozed or dismissed finding.
 */
export async function raiseAlerts(
  tx: Queries,
  serverId: number,
  events: (AlertEvent & { isSetAside?: boolean })[],
  batch: string | null = null,
): Promise<void> {
  const context = events.length > 0 && (await readAlertContext(tx, serverId, events));
  if (!context) return;
  const { origin } = context;
  const routes = await readRoutes(tx);
  const topics = events.map((event) => topicOf(event, serverId));
  const known = new Map(
    (await lockAnnouncements(tx, topics)).map((one) => [`${one.channelId} ${one.topic}`, one]),
  );

  const changed: Announcement[] = [];
  const outgoing: Outgoing[] = [];
  for (const { isSetAside = false, ...event } of events) {
    const topic = topicOf(event, serverId);
    const isSilenced = context.isSilenced(event);
    const steps = new Map<number, Step>();
    for (const route of routes) {
      const before = known.get(`${route.id} ${topic}`);
      const { step, after } = decide(route, before, { ...event, ...origin }, isSilenced || isSetAside);
      if (step) steps.set(route.id, step);
      if (after) changed.push({ channelId: route.id, topic, event, origin, ...after });
    }
    if (steps.size > 0 || !isSetAside)
      outgoing.push({ event, steps, isSilenced: isSilenced && steps.size === 0 });
  }
  await saveAnnouncements(tx, changed);
  await publish(tx, origin, outgoing, batch);
}
