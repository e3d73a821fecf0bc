import { changesBetween } from "../../audit/changes.ts";
import type { AuditAction, SettingChange } from "../../audit/model.ts";
import { audit } from "../../audit/store.ts";
import { listExport } from "../../platform/exports/endpoints.ts";
import { fieldsOf, sheet } from "../../platform/exports/sheet.ts";
import type { Call } from "../../platform/feature.ts";
import { forAdmin, forViewer } from "../../platform/http/endpoint.ts";
import type { Actor } from "../../platform/model/access.ts";
import { type Page, type PageQuery, pageQuery } from "../../platform/model/paging.ts";
import { fieldProblem } from "../../platform/model/problem.ts";
import type { Queries } from "../../platform/store/store.ts";
import { CHANNEL_KIND_LABELS, formatDestination, formatRouting } from "../format.ts";
import { plainMessage } from "../grouping.ts";
import { type Channel, type ChannelInput, channelInput, type Delivery } from "../model/channel.ts";
import { refuseLinkLocal } from "../sending/addresses.ts";
import { tryDelivery } from "../sending/courier.ts";
import {
  CHANNEL_VERSION,
  deleteChannel,
  getChannel,
  listChannels,
  lockChannel,
  saveChannel,
} from "../store/channels.ts";
import { getDelivery } from "../store/deliveries.ts";
import { claimTest, hurryChannel } from "../store/outbox.ts";

/** Otherwise anyone who can edit a channel could have its secrets used with a host of their own. */
function requireSecrets(wanted: ChannelInput, stored: Channel | null): void {
  if (wanted.kind === "email") {
    const { smtp, password } = wanted;
    if (smtp.user === null && password !== undefined)
      throw fieldProblem(
        "smtp.user",
        "A password needs a user.",
        "Give the user, or leave the password out.",
      );
    const isSame = (["host", "port", "tls", "user"] as const).every(
      (key) => stored?.smtp?.[key] === smtp[key],
    );
    if (smtp.user === null || password !== undefined || isSame) return;
    if (!stored?.smtp?.user)
      throw fieldProblem("password", "A user needs a password.", "Give it, or leave the user out.");
    const message = "The stored password is not used with another host, port, encryption or user.";
    throw fieldProblem("password", message, "Type it again.");
  }
  if (!stored && wanted.url === undefined)
    throw fieldProblem("url", "The URL is missing.", "Give the URL to post to.");
  if (wanted.kind === "slack" || wanted.signingSecret !== undefined) return;
  if (!stored)
    throw fieldProblem(
      "signingSecret",
      "The signing secret is missing.",
      "Give 16 or more random characters.",
    );
  if (wanted.url !== undefined && new URL(wanted.url).origin !== stored.origin)
    throw fieldProblem("signingSecret", "The stored secret is not used with another host.", "Type it again.");
}

/** Every try checks the address again. This only tells the user sooner. */
function checkAddress(wanted: ChannelInput): void {
  if (wanted.kind === "email") refuseLinkLocal(wanted.smtp.host, "smtp.host");
  else if (wanted.url) refuseLinkLocal(new URL(wanted.url).hostname, "url");
}

function auditChannel(
  tx: Queries,
  actor: Actor,
  action: AuditAction,
  channel: Channel,
  changes?: SettingChange[],
): Promise<void> {
  const { name, kind, enabled, routing } = channel;
  const detail = `${CHANNEL_KIND_LABELS[kind]} to ${formatDestination(channel)}. ${formatRouting(routing)}.${enabled ? "" : " Disabled."}`;
  return audit(tx, { actor: actor.name, action, subject: name, outcome: "succeeded", detail, changes });
}

function changesOf(stored: Channel, wanted: ChannelInput, { origin }: Channel): SettingChange[] {
  const secrets = { hasUrl: true, hasSigningSecret: true, hasPassword: Boolean(stored.smtp?.user) };
  const { kind: _, ...settings } = wanted;
  return changesBetween({ ...stored, ...secrets }, { ...settings, origin });
}

/** A null id adds one. */
function writeChannel(
  { store, vault, sending, actor }: Call,
  channelId: number | null,
  wanted: ChannelInput,
): Promise<Channel> {
  return store.db.$transaction(async (tx) => {
    const stored = channelId === null ? null : await lockChannel(tx, channelId);
    if (stored && stored.kind !== wanted.kind)
      throw fieldProblem("kind", "A channel's kind cannot be changed.", "Add another channel.");
    requireSecrets(wanted, stored);
    if (!sending.allowsLinkLocal) checkAddress(wanted);
    const id = await saveChannel(tx, vault, wanted, stored);
    await hurryChannel(tx, id);
    const channel = await getChannel(tx, id);
    if (stored) await auditChannel(tx, actor, "change-channel", channel, changesOf(stored, wanted, channel));
    else await auditChannel(tx, actor, "add-channel", channel);
    return channel;
  });
}

function removeChannel({ store, actor }: Call, channelId: number): Promise<void> {
  return store.db.$transaction(async (tx) => {
    await auditChannel(tx, actor, "remove-channel", await lockChannel(tx, channelId));
    await deleteChannel(tx, channelId);
  });
}

async function testChannel(call: Call, channelId: number): Promise<Delivery> {
  const { db } = call.store;
  const { name } = await getChannel(db, channelId);
  const claimed = await claimTest(db, channelId, plainMessage("test", `Test of the channel ${name}`));
  await tryDelivery(call, claimed);
  const delivery = await getDelivery(db, claimed.id);
  if (delivery.status === "delivered") await hurryChannel(db, channelId);
  return delivery;
}

const CHANNELS = sheet<Channel>(
  "channels",
  `id name kind enabled origin recipients tags minSeverity kinds nextDigestAt pendingCount lastDeliveryStatus
  lastDeliveryOutcome`,
  ({ smtp, routing, lastDelivery }) => ({
    ...fieldsOf(lastDelivery, ["status", "outcome"], "lastDelivery"),
    recipients: smtp?.to.join(", ") ?? null,
    tags: routing.tags.join(", "),
    minSeverity: routing.minSeverity,
    kinds: routing.kinds?.join(", ") ?? "all",
  }),
);

const channelPage = ({ store }: Call, query: PageQuery): Promise<Page<Channel>> =>
  listChannels(store.db, query);

export const channelEndpoints = {
  listChannels: forViewer("GET /alert-channels", "List channels", channelPage, { query: pageQuery }),
  addChannel: forAdmin(
    "POST /alert-channels",
    "Add a channel",
    (call, channel) => writeChannel(call, null, channel),
    { status: 201, body: channelInput },
  ),
  getChannel: forViewer(
    "GET /alert-channels/{id}",
    "One channel, without its secrets",
    ({ store }, id) => getChannel(store.db, id),
    { versioned: CHANNEL_VERSION },
  ),
  replaceChannel: forAdmin(
    "PUT /alert-channels/{id}",
    "Replace a channel, except the secrets that are left out",
    writeChannel,
    { body: channelInput, versioned: CHANNEL_VERSION },
  ),
  removeChannel: forAdmin(
    "DELETE /alert-channels/{id}",
    "Remove a channel and its deliveries",
    removeChannel,
  ),
  testChannel: forAdmin("POST /alert-channels/{id}/test", "Send a test message", testChannel),
  exportChannels: listExport("GET /alert-channels/export", "Export the channels", CHANNELS, channelPage),
};
