import type { Context } from "../../api/context.ts";
import { audit } from "../../audit/store.ts";
import type { Actor } from "../../platform/model/access.ts";
import { fieldProblem } from "../../platform/model/problem.ts";
import type { Queries } from "../../platform/store/store.ts";
import { CHANNEL_KIND_LABELS, formatDestination, formatRouting } from "../format.ts";
import { plainMessage } from "../grouping.ts";
import type { Channel, ChannelInput, Delivery } from "../model/channel.ts";
import { refuseLinkLocal } from "../sending/addresses.ts";
import { tryDelivery } from "../sending/courier.ts";
import { deleteChannel, getChannel, lockChannel, saveChannel } from "../store/channels.ts";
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
    throw fieldProblem("url", "The URL is missing.", "Give the one to post to.");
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

function auditChannel(tx: Queries, actor: Actor, action: string, channel: Channel): Promise<void> {
  const { name, kind, enabled, routing } = channel;
  const detail = `${CHANNEL_KIND_LABELS[kind]} to ${formatDestination(channel)}. ${formatRouting(routing)}.${enabled ? "" : " Disabled."}`;
  return audit(tx, { actor: actor.name, action, subject: name, outcome: "succeeded", detail });
}

/** A null id adds one. */
export function writeChannel(
  { store, vault, sending }: Context,
  actor: Actor,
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
    await auditChannel(tx, actor, stored ? "change-channel" : "add-channel", channel);
    return channel;
  });
}

export function removeChannel({ store }: Context, actor: Actor, channelId: number): Promise<void> {
  return store.db.$transaction(async (tx) => {
    await auditChannel(tx, actor, "remove-channel", await lockChannel(tx, channelId));
    await deleteChannel(tx, channelId);
  });
}

export async function testChannel(context: Context, channelId: number): Promise<Delivery> {
  const { db } = context.store;
  const { name } = await getChannel(db, channelId);
  const claimed = await claimTest(db, channelId, plainMessage("test", `Test of the channel ${name}`));
  await tryDelivery(context, claimed);
  const delivery = await getDelivery(db, claimed.id);
  if (delivery.status === "delivered") await hurryChannel(db, channelId);
  return delivery;
}
