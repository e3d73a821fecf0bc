import type { DraftProps } from "@/components/forms/bind-fields.ts";
import { commaSeparated, numberOrText } from "@/components/forms/typed-values.ts";
import { ALERT_KINDS, type AlertKind } from "@/server/alerts/model/alert.ts";
import type { Channel, ChannelKind, DigestSchedule, Smtp } from "@/server/alerts/model/channel.ts";
import type { Severity } from "@/server/findings/model.ts";
import { secret } from "../forms/merge.ts";
import type { FormRules } from "../forms/use-stored-form.ts";
import { KIND_OPTIONS } from "./alert-views.ts";

/** The form as typed. The API judges it. A blank secret keeps the stored one. */
interface ChannelDraft extends DigestSchedule {
  kind: ChannelKind;
  name: string;
  enabled: boolean;
  url: string;
  signingSecret: string;
  host: string;
  port: string;
  tls: Smtp["tls"];
  user: string;
  password: string;
  from: string;
  to: string;
  tags: string;
  minSeverity: Severity;
  kinds: readonly AlertKind[];
  hasDigest: boolean;
  /** Not typed. It is all that a conflict can show of the stored URL. */
  origin: string;
}

export type ChannelProps = DraftProps<ChannelDraft>;

function channelDraft(channel: Channel | undefined): ChannelDraft {
  const { smtp, routing, digest } = channel ?? {};
  return {
    kind: channel?.kind ?? "email",
    name: channel?.name ?? "",
    enabled: channel?.enabled ?? true,
    ...{ url: "", signingSecret: "", password: "" },
    origin: channel?.origin ?? "",
    host: smtp?.host ?? "",
    port: String(smtp?.port ?? 587),
    tls: smtp?.tls ?? "starttls",
    user: smtp?.user ?? "",
    from: smtp?.from ?? "",
    to: smtp?.to.join(", ") ?? "",
    tags: routing?.tags.join(", ") ?? "",
    minSeverity: routing?.minSeverity ?? "info",
    kinds: routing?.kinds ?? ALERT_KINDS,
    hasDigest: Boolean(digest),
    ...(digest ?? { day: "monday", time: "09:00", timeZone: "UTC" }),
  };
}

function channelOf(draft: ChannelDraft): object {
  const { kind, name, enabled, minSeverity, kinds, day, time, timeZone, host, tls, from } = draft;
  const common = {
    ...{ kind, name, enabled },
    routing: {
      tags: commaSeparated(draft.tags),
      minSeverity,
      kinds: kinds.length === ALERT_KINDS.length ? null : kinds,
    },
    digest: draft.hasDigest ? { day, time, timeZone } : null,
  };
  const url = draft.url || undefined;
  if (kind === "slack") return { ...common, url };
  if (kind === "webhook") return { ...common, url, signingSecret: draft.signingSecret || undefined };
  const [port, user, to] = [numberOrText(draft.port), draft.user.trim() || null, commaSeparated(draft.to)];
  return { ...common, smtp: { host, port, tls, user, from, to }, password: draft.password || undefined };
}

function describeKinds({ kinds }: ChannelDraft): string {
  const labels = KIND_OPTIONS.flatMap(({ value, label }) => (kinds.includes(value) ? label : []));
  return kinds.length === ALERT_KINDS.length ? "All" : labels.join(", ") || "None";
}

export const CHANNEL_RULES: FormRules<Channel | undefined, ChannelDraft> = {
  method: "PUT",
  draftOf: channelDraft,
  bodyOf: channelOf,
  changesSecret: ({ url, signingSecret, password }) => Boolean(url || signingSecret || password),
  labels: {
    name: "Name",
    enabled: "Enabled",
    origin: "Host of the URL",
    url: secret("URL", ({ url }) => url),
    signingSecret: secret("Signing secret", ({ signingSecret }) => signingSecret),
    host: "SMTP host",
    port: "Port",
    tls: "Encryption",
    user: "User",
    password: secret("Password", ({ password }) => password),
    from: "From",
    to: "To",
    tags: "Server tags",
    minSeverity: "Minimum severity",
    kinds: { label: "Kinds", show: describeKinds },
    hasDigest: "Send a weekly digest",
    day: "Day of the digest",
    time: "Time of the digest",
    timeZone: "Time zone of the digest",
  },
  // A secret must go only to the destination that it was typed for.
  groups: () => [
    ["host", "port", "tls", "user", "password"],
    ["origin", "url", "signingSecret"],
    ["hasDigest", "day", "time", "timeZone"],
  ],
};
