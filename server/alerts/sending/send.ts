import { describeError, errorCode, isProblem } from "../../platform/model/problem.ts";
import type { SendingSettings } from "../../platform/settings.ts";
import type { AlertMessage } from "../model/alert.ts";
import type { ChannelKind, Destination, TryResult } from "../model/channel.ts";
import { guardedAgainstLinkLocal } from "./addresses.ts";
import { mailBody, sendMail } from "./mail.ts";
import { oneLine, outline } from "./outline.ts";
import { slackBody } from "./slack.ts";
import { type ConnectOptions, type Envelope, postJson, signatureHeaders, webhookBody } from "./webhook.ts";

/** For all of one try, so that a receiver cannot hold it by answering slowly. */
const TRY_SECONDS = 15;

export function renderBody(
  kind: ChannelKind,
  message: AlertMessage,
  envelope: Envelope,
  { publicUrl }: SendingSettings,
): string {
  if (kind === "webhook") return webhookBody(message, envelope, publicUrl);
  return (kind === "slack" ? slackBody : mailBody)(outline(message, publicUrl));
}

function explain(error: unknown): string {
  if (isProblem(error)) return describeError(error);
  const code = errorCode(error);
  const message = describeError(error);
  if (code === "ECONNREFUSED") return "Nothing is listening there. Check the host and the port.";
  if (code === "ENOTFOUND" || code === "EAI_AGAIN") return "The host's name could not be looked up.";
  if (/wrong version number|packet length too long/.test(message))
    return "The receiver does not speak TLS on this port. Check the port and the encryption.";
  if (/certificate/i.test(message))
    return `Its certificate is not trusted: ${oneLine(message)}. For a private CA, set NODE_EXTRA_CA_CERTS to its certificate file.`;
  return `The receiver could not be reached: ${oneLine(message) || code}.`;
}

/** False only if the try failed before the message could be sent. */
function mayHaveArrived(error: unknown): boolean {
  const beforeSending = /ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UNREACH|certificate|wrong version number/i;
  return !isProblem(error) && !beforeSending.test(`${errorCode(error)} ${describeError(error)}`);
}

function dispatch(
  to: Destination,
  body: string,
  envelope: Envelope,
  options: ConnectOptions,
): Promise<TryResult> {
  if (to.kind === "email") return sendMail(to, body, envelope, options);
  const { messageId } = envelope;
  const signature = to.kind === "webhook" && signatureHeaders(to.signingSecret, messageId, body, new Date());
  return postJson(to, body, { "webhook-id": messageId, ...signature }, options);
}

export interface TryLimits {
  shutdown?: AbortSignal;
  /** When the try's time began to run, by `performance.now()`. */
  startedMs?: number;
}

/** One try. It never throws, and its outcome holds no secret. */
export async function send(
  to: Destination,
  body: string,
  envelope: Envelope,
  { allowsLinkLocal, shutdown, startedMs = performance.now() }: SendingSettings & TryLimits,
): Promise<TryResult> {
  const leftMs = startedMs + TRY_SECONDS * 1000 - performance.now();
  if (leftMs <= 0)
    return { status: "unavailable", outcome: "Leafwatch was held up before it could send this." };
  const stop = new AbortController();
  const timer = setTimeout(() => stop.abort(`No answer came within ${TRY_SECONDS} seconds.`), leftMs);
  const interrupt = (): void => stop.abort("Leafwatch was stopped before an answer came.");
  shutdown?.addEventListener("abort", interrupt);
  if (shutdown?.aborted) interrupt();
  const guard = allowsLinkLocal ? () => ({}) : guardedAgainstLinkLocal;
  try {
    stop.signal.throwIfAborted();
    return await dispatch(to, body, envelope, { signal: stop.signal, guard });
  } catch (error) {
    const outcome = stop.signal.aborted ? stop.signal.reason : explain(error);
    return { status: "unavailable", outcome, mayHaveArrived: mayHaveArrived(error) };
  } finally {
    clearTimeout(timer);
    shutdown?.removeEventListener("abort", interrupt);
  }
}
