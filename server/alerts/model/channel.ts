import { Cron } from "croner";
import { z } from "zod";
import { SEVERITIES } from "../../findings/model.ts";
import { tagsInput, text } from "../../platform/model/inputs.ts";
import { idParameter, pageQuery } from "../../platform/model/paging.ts";
import { timeZoneInput } from "../../platform/model/schedule.ts";
import { type AlertMessage, alertKindInput } from "./alert.ts";

const CHANNEL_KINDS = ["webhook", "slack", "email"] as const;
export type ChannelKind = (typeof CHANNEL_KINDS)[number];

const routingInput = z.strictObject({
  /** A server needs any one of them. None stands for every server. */
  tags: tagsInput.default([]),
  minSeverity: z.enum(SEVERITIES, `Give one of ${SEVERITIES.join(", ")}.`).default("info"),
  /** Null is every kind. None leaves only the digest. */
  kinds: z.array(alertKindInput).max(50).nullable().default(null),
});
export type Routing = z.output<typeof routingInput>;

export const WEEKDAYS = [
  "monday",
  "tuesday",
  "wednesday",
  "thursday",
  "friday",
  "saturday",
  "sunday",
] as const;

const digestInput = z.strictObject({
  day: z.enum(WEEKDAYS, 'Give a day of the week, such as "monday".'),
  time: z.string().regex(/^([01]\d|2[0-3]):[0-5]\d$/, 'Write a time as HH:MM, such as "09:00".'),
  timeZone: timeZoneInput,
});
export type DigestSchedule = z.output<typeof digestInput>;

export function nextDigestAt({ day, time, timeZone }: DigestSchedule, after: Date): Date | null {
  const [hour, minute] = time.split(":").map(Number);
  return new Cron(`${minute} ${hour} * * ${day.slice(0, 3)}`, { timezone: timeZone }).nextRun(after);
}

/** `starttls` insists on the upgrade. `tls` is encrypted from the first byte. */
const MAIL_TLS_MODES = ["starttls", "tls", "none"] as const;

const mailAddress = z
  .string("Give an email address.")
  .trim()
  .max(254)
  .regex(z.regexes.html5Email, "Write a bare address, such as dba@example.com.");
const portRange = "A port is a whole number from 1 to 65535.";

const smtpInput = z.strictObject({
  host: z
    .string("Give the mail server's host name or address.")
    .trim()
    .regex(
      /^([\w.-]{1,255}|[\da-f.]*:[\da-f.]*:[\da-f:.]+)$/i,
      "Give a host name or an address, and no port.",
    ),
  port: z.int(portRange).min(1, portRange).max(65535, portRange).default(587),
  tls: z.enum(MAIL_TLS_MODES, `Give one of ${MAIL_TLS_MODES.join(", ")}.`).default("starttls"),
  /** Null sends without logging in. */
  user: text(255).trim().min(1, "Give the user, or null.").nullable().default(null),
  from: mailAddress,
  to: z.array(mailAddress).min(1, "Give at least one address.").max(50, "Give at most 50 addresses."),
});
export type Smtp = z.output<typeof smtpInput>;

function urlFault(value: string): string | null {
  if (!/^https?:\/\//i.test(value) || !URL.canParse(value))
    return "Give a URL that starts with https:// or http://.";
  const { port, username, password } = new URL(value);
  // Node.js would post to the scheme's usual port instead.
  if (port === "0") return portRange;
  try {
    decodeURIComponent(`${username}:${password}`);
    return null;
  } catch {
    return "The URL's user or password has a stray %. Write it as %25.";
  }
}

const url = text(2048)
  .trim()
  .superRefine((value, context) => {
    const message = urlFault(value);
    if (message) context.addIssue({ code: "custom", message });
  });

const signingSecret = text(200)
  .min(16, "Use at least 16 characters.")
  .refine(
    (value) => !value.startsWith("whsec_") || /^whsec_[A-Za-z\d+/]{22,}={0,2}$/.test(value),
    "After whsec_, give a base64 key of at least 16 bytes.",
  );

const common = z.strictObject({
  name: text(100).trim().min(1, "Give the channel a name."),
  enabled: z.boolean().default(true),
  routing: routingInput.prefault({}),
  digest: digestInput.nullable().default(null),
});

/** `url`, `signingSecret` and `password` are secrets. An edit that leaves one out keeps it. */
export const channelInput = z.discriminatedUnion(
  "kind",
  [
    common.extend({
      kind: z.literal("webhook"),
      url: url.optional(),
      signingSecret: signingSecret.optional(),
    }),
    common.extend({ kind: z.literal("slack"), url: url.optional() }),
    common.extend({
      kind: z.literal("email"),
      smtp: smtpInput,
      password: text(4096).min(1, "Give the password, or leave it out.").optional(),
    }),
  ],
  `Give one of ${CHANNEL_KINDS.join(", ")}.`,
);
export type ChannelInput = z.output<typeof channelInput>;

/** Where a channel's messages go, with its secrets in the clear. */
export type Destination =
  | { kind: "webhook"; url: string; signingSecret: string }
  | { kind: "slack"; url: string }
  | { kind: "email"; smtp: Smtp; password: string | null };

export interface Channel extends z.output<typeof common> {
  id: number;
  kind: ChannelKind;
  /** The URL's scheme, host and port. Null for email. */
  origin: string | null;
  smtp: Smtp | null;
  nextDigestAt: string | null;
  pendingCount: number;
  /** Messages that have failed, and that nobody has retried or discarded. Tests do not count. */
  failedCount: number;
  /** The one that was tried last. */
  lastDelivery: Delivery | null;
}

export const DELIVERY_STATUSES = ["pending", "delivered", "failed", "discarded"] as const;
export type DeliveryStatus = (typeof DELIVERY_STATUSES)[number];

export interface Delivery extends Pick<AlertMessage, "type" | "title"> {
  id: number;
  /** What the receiver sees, the same on every try. */
  messageId: string;
  channelId: number;
  channelName: string;
  status: DeliveryStatus;
  createdAt: string;
  tryCount: number;
  lastTriedAt: string | null;
  /** What came of the last try. */
  outcome: string | null;
  /** Null unless it is pending. */
  nextTryAt: string | null;
  /** It is pending, and is not tried until its channel is enabled. */
  isOnHold: boolean;
}

export interface TryResult {
  /**
   * `unavailable`: the receiver takes no message just now. `refused`: it did not take this one, but may later.
   * `final`: trying again cannot help.
   */
  status: "delivered" | "unavailable" | "refused" | "final";
  outcome: string;
  retryAfterSeconds?: number;
  /** It was sent, and no answer says what became of it. */
  mayHaveArrived?: boolean;
}

/** Newest first. */
export const deliveryQuery = pageQuery.extend({
  channelId: idParameter.optional(),
  status: z.enum(DELIVERY_STATUSES).optional(),
});
export type DeliveryQuery = z.output<typeof deliveryQuery>;
