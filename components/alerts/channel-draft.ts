import { ALERT_KINDS, type AlertKind } from "@/server/model/alert.ts";
import type { Channel, ChannelKind, DigestSchedule, Smtp } from "@/server/model/alert-channel.ts";
import type { Severity } from "@/server/model/finding.ts";
import { commaSeparated } from "../forms/typed-lists.ts";
import { numberOrText } from "../forms/typed-numbers.ts";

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
}

export interface DraftProps {
  draft: ChannelDraft;
  errors: Record<string, string>;
  edit: (change: Partial<ChannelDraft>) => void;
}

export function channelDraft(channel: Channel | undefined): ChannelDraft {
  const { smtp, routing, digest } = channel ?? {};
  return {
    kind: channel?.kind ?? "email",
    name: channel?.name ?? "",
    enabled: channel?.enabled ?? true,
    ...{ url: "", signingSecret: "", password: "" },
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

export function channelOf(draft: ChannelDraft): object {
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
