import { formatSubjectInDatabase } from "../findings/format.ts";
import type { Queries, Store } from "../platform/store/store.ts";
import { labelledSummary } from "./format.ts";
import type { AlertEvent, Announcement, Origin, Step } from "./model/alert.ts";
import { type Outgoing, publish, readAlertContext } from "./raise.ts";
import { isRouted } from "./routing.ts";
import { withdrawItems } from "./sending/courier.ts";
import {
  lockAnnouncements,
  readUnsettled,
  saveAnnouncements,
  type Unsettled,
} from "./store/announcements.ts";
import { readRoutes } from "./store/channels.ts";
import { lockOrphan, readOrphanIds } from "./store/outbox.ts";

// The messages that no event causes: a start that was held back, and the end of what is no longer watched.

function unwatchedEnd({ event, serverId }: Unsettled): AlertEvent {
  const { subject } = event;
  const end = { ...event, isResolved: true, detail: null, path: serverId === null ? "/alerts" : event.path };
  if (!subject) {
    const detail = "It is no longer watched, so whether it has recovered is unknown.";
    return { ...end, kind: "server-recovered", title: "The server was removed from Leafwatch", detail };
  }
  const [kind, what] =
    subject.findingId === null
      ? (["clean-up-ended", "Clean-up of"] as const)
      : (["finding-closed", "Finding on"] as const);
  const cause = serverId === null ? "Its server was removed" : "Its database is no longer watched";
  return {
    ...end,
    kind,
    title: `${what} ${formatSubjectInDatabase(subject)} is no longer watched`,
    subject: { ...subject, summary: `${cause}, so whether it remains is unknown.` },
  };
}

/** A finding may have changed while it was held back. */
function currentStart({ event, finding }: Unsettled): AlertEvent {
  if (!finding || !event.subject) return event;
  const summary = labelledSummary(finding.kind, finding.summary);
  return { ...event, severity: finding.severity, subject: { ...event.subject, summary } };
}

interface Settlement {
  origin: Origin;
  changed: Announcement[];
  outgoing: Outgoing[];
}

/** For rows that share a `messageKey`. */
async function planSettlement(db: Queries, rows: Unsettled[]): Promise<Settlement | null> {
  const [first] = rows;
  if (!first) return null;
  const context =
    first.serverId === null ? null : await readAlertContext(db, first.serverId, rows.map(currentStart));
  const origin = context?.origin ?? first.origin;
  const routes = await readRoutes(db);
  const changed: Announcement[] = [];
  const outgoing = new Map<string, Outgoing>();
  function send({ topic, channelId }: Unsettled, event: AlertEvent, step: Step): void {
    const key = `${topic} ${event.kind}`;
    const one = outgoing.get(key) ?? { event, isSilenced: false, steps: new Map() };
    one.steps.set(channelId, step);
    outgoing.set(key, one);
  }
  for (const row of rows) {
    const route = routes.find(({ id }) => id === row.channelId);
    if (!route) continue;
    const event = currentStart(row);
    const isTaken = route.enabled && isRouted(route.routing, { ...event, ...origin });
    if (!row.isWatched) {
      if (row.isOpen) send(row, unwatchedEnd(row), "end");
      // The finding of an excluded database is announced again if that is included again.
      changed.push({ ...row, isOpen: false, isOwed: row.serverId !== null });
    } else if (isTaken && context?.isSilenced(event) === false) {
      send(row, event, "start");
      changed.push({ ...row, origin, isOpen: true, isOwed: false });
    }
  }
  return changed.length > 0 ? { origin, changed, outgoing: [...outgoing.values()] } : null;
}

/** A message is about one server, or about its indexes. */
function messageKey({ serverId, origin, event }: Unsettled): string {
  return `${serverId ?? `removed ${origin.serverId}`} ${event.subject === null}`;
}

export async function settleAlerts({ db }: Store): Promise<void> {
  for (const id of await readOrphanIds(db)) {
    await db.$transaction(async (tx) => {
      const orphan = await lockOrphan(tx, id);
      if (orphan) await withdrawItems(tx, orphan);
    });
  }
  const unsettled = await readUnsettled(db);
  for (const key of new Set(unsettled.map(messageKey))) {
    const ofMessage = (rows: Unsettled[]): Unsettled[] => rows.filter((row) => messageKey(row) === key);
    // Most rounds find the same starts still held back, so rows are locked only when there is work.
    const topics = (await planSettlement(db, ofMessage(unsettled)))?.changed.map(({ topic }) => topic);
    if (!topics) continue;
    await db.$transaction(async (tx) => {
      // Channels are locked before their rows, as when a channel is removed.
      await readRoutes(tx);
      await lockAnnouncements(tx, topics);
      const settlement = await planSettlement(tx, ofMessage(await readUnsettled(tx, topics)));
      if (!settlement) return;
      await saveAnnouncements(tx, settlement.changed);
      await publish(tx, settlement.origin, settlement.outgoing);
    });
  }
}
