import { groupEvents, withAlerts } from "../alerts/grouping.ts";
import { isRouted, isSilencedBy, type Scope } from "../alerts/routing.ts";
import type { Alert, AlertEvent } from "../model/alert.ts";
import { readRoutes } from "../store/alert-channels.ts";
import { lockBatched, queueDelivery, replaceMessage } from "../store/alert-outbox.ts";
import { silencesInForce } from "../store/alert-silences.ts";
import { insertAlerts, readMembers, readParents } from "../store/alerts.ts";
import type { Queries } from "../store/store.ts";

/** An index belongs to the whole cluster, and an outage to one node. */
export async function scopeOf(
  db: Queries,
  serverId: number,
  { subject }: Pick<AlertEvent, "subject">,
): Promise<(Scope & { serverName: string }) | null> {
  const members = (await readMembers(db, serverId)).filter(({ id }) => subject || id === serverId);
  const server = members.find(({ id }) => id === serverId);
  if (!server) return null;
  const tags = [...new Set(members.flatMap((member) => member.tags))];
  return { serverName: server.name, serverIds: members.map(({ id }) => id), tags };
}

/**
 * Stores alerts and queues their deliveries, in the transaction of the change that caused them. Each channel gets
 * one message. Calls that name the same `batch` add to it until that is closed.
 */
export async function raiseAlerts(
  tx: Queries,
  serverId: number,
  events: AlertEvent[],
  batch: string | null = null,
): Promise<Alert[]> {
  const scope = events[0] && (await scopeOf(tx, serverId, events[0]));
  if (!scope) return [];
  const silences = await silencesInForce(tx);
  const parents = silences.some(({ indexPattern }) => indexPattern !== null)
    ? await readParents(
        tx,
        events.flatMap(({ subject }) => subject?.indexId ?? []),
      )
    : null;
  const judged = events.map((event) => {
    const parent = parents?.get(event.subject?.indexId ?? 0);
    return { ...event, isSilenced: silences.some((silence) => isSilencedBy(silence, event, scope, parent)) };
  });
  const { serverName, tags } = scope;
  const groups = groupEvents(judged, serverId);
  const alerts = await insertAlerts(
    tx,
    groups.map((group) => ({ serverId, serverName, tags, ...group })),
  );

  for (const { id: channelId, routing } of await readRoutes(tx)) {
    const routed = alerts.filter((alert) => !alert.isSilenced && isRouted(routing, alert));
    if (routed.length === 0) continue;
    const waiting = batch && (await lockBatched(tx, channelId, batch));
    if (waiting) await replaceMessage(tx, waiting.id, withAlerts(waiting.message, routed));
    else await queueDelivery(tx, channelId, withAlerts(null, routed), batch);
  }
  return alerts;
}
