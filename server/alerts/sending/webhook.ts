import { createHmac } from "node:crypto";
import type { AlertMessage } from "../model/alert.ts";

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
