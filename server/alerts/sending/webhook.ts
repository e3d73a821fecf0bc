import { createHmac } from "node:crypto";
import http from "node:http";
import https from "node:https";
import type { LookupFunction } from "node:net";
import type { AlertMessage } from "../model/alert.ts";
import type { ChannelKind, TryResult } from "../model/channel.ts";

export interface Envelope {
  messageId: string;
  createdAt: Date;
}

export function webhookBody(message: AlertMessage, envelope: Envelope, publicUrl: string | null): string {
  const alerts = message.alerts.map(({ isSilenced: _, ...alert }) => ({
    ...alert,
    url: publicUrl && `${publicUrl}${alert.path}`,
  }));
  return JSON.stringify({ id: envelope.messageId, createdAt: envelope.createdAt, ...message, alerts });
}

/** As Standard Webhooks has it. The time is this try's, so that a receiver can refuse a replay. */
export function signatureHeaders(
  secret: string,
  messageId: string,
  body: string,
  at: Date,
): Record<string, string> {
  const key = secret.startsWith("whsec_") ? Buffer.from(secret.slice("whsec_".length), "base64") : secret;
  const timestamp = String(Math.floor(at.getTime() / 1000));
  const signature = createHmac("sha256", key).update(`${messageId}.${timestamp}.${body}`).digest("base64");
  return { "webhook-timestamp": timestamp, "webhook-signature": `v1,${signature}` };
}

export interface ConnectOptions {
  signal: AbortSignal;
  /** Throws for a host that must not be reached. */
  guard(host: string): { lookup?: LookupFunction };
}

const UNAVAILABLE_STATUSES = [408, 429, 502, 503, 504];
/** From Slack these are final. In front of a webhook, a proxy often answers so while the receiver is being deployed. */
const PASSING_WEBHOOK_STATUSES = [401, 403, 404, 409, 423, 425];
const MOST_RETRY_AFTER_SECONDS = 86_400;

/** A date is compared with the receiver's own Date header, so that the two clocks need not agree. */
function retryAfterSeconds({
  "retry-after": after = "",
  date = "",
}: http.IncomingHttpHeaders): number | undefined {
  const seconds = /^\d+(\.\d+)?$/.test(after)
    ? Number(after)
    : (Date.parse(after) - (Date.parse(date) || Date.now())) / 1000;
  return seconds > 0 ? Math.min(seconds, MOST_RETRY_AFTER_SECONDS) : undefined;
}

/** No text of the answer is kept: a receiver may echo the secret path. */
function resultOf({ statusCode: code = 0, headers }: http.IncomingMessage, kind: ChannelKind): TryResult {
  const outcome = `The receiver answered ${[code, http.STATUS_CODES[code]].filter(Boolean).join(" ")}.`;
  if (code >= 200 && code < 300) return { status: "delivered", outcome };
  if (code >= 300 && code < 400)
    return {
      status: "final",
      outcome: `${outcome} Redirects are not followed: give the channel the final URL.`,
    };
  const seconds = retryAfterSeconds(headers);
  const again = {
    outcome: seconds ? `${outcome} It asked Leafwatch to wait, and a manual retry waits too.` : outcome,
    retryAfterSeconds: seconds,
  };
  if (UNAVAILABLE_STATUSES.includes(code))
    return { status: "unavailable", ...again, mayHaveArrived: code === 504 };
  const mayPass = code >= 500 || (kind === "webhook" && PASSING_WEBHOOK_STATUSES.includes(code));
  return mayPass
    ? { status: "refused", ...again }
    : { status: "final", outcome: `${outcome} It is not retried automatically. Check the channel's URL.` };
}

export function postJson(
  { kind, url: address }: { kind: ChannelKind; url: string },
  body: string,
  headers: Record<string, string>,
  { signal, guard }: ConnectOptions,
): Promise<TryResult> {
  return new Promise((resolve, reject) => {
    const url = new URL(address);
    const options = {
      ...guard(url.hostname),
      method: "POST",
      headers: { "content-type": "application/json", "user-agent": "Leafwatch", ...headers },
      agent: false,
      signal,
    };
    (url.protocol === "https:" ? https : http)
      .request(url, options, (response) => {
        resolve(resultOf(response, kind));
        response.destroy();
      })
      .on("error", reject)
      .on("close", () => reject(new Error("it closed the connection without an answer")))
      .end(body);
  });
}
