import { once } from "node:events";
import { connect } from "node:net";
import type { Destination, TryResult } from "../model/channel.ts";
import { type Outline, oneLine } from "./outline.ts";
import type { ConnectOptions, Envelope } from "./webhook.ts";

function html(text: string): string {
  return text.replace(/[&<>"']/g, (character) => `&#${character.charCodeAt(0)};`);
}

/** The subject and both parts, as JSON. */
export function mailBody({ title, sections }: Outline): string {
  const parts = sections.map(({ heading, lines, url }) =>
    [
      `<h2 style="font-size:15px;margin:20px 0 4px">${html(heading)}</h2>`,
      ...lines.map((line) => `<p style="margin:4px 0">${html(line)}</p>`),
      url ? `<p style="margin:4px 0"><a href="${html(url)}">Open in Leafwatch</a></p>` : "",
    ].join("\n"),
  );
  const paragraphs = sections.map(({ heading, lines, url }) =>
    [heading, ...lines, url ?? []].flat().join("\n"),
  );
  return JSON.stringify({
    // A reader would decode a name that is written like an encoded word.
    subject: `[Leafwatch] ${title.replaceAll("=?", "=\u200b?")}`,
    text: `${[title, ...paragraphs].join("\n\n")}\n`,
    html: `<div style="font:14px/1.5 sans-serif"><h1 style="font-size:18px">${html(title)}</h1>\n${parts.join("\n")}</div>`,
  });
}

interface SmtpError {
  code?: string;
  responseCode?: number;
  response?: string;
}

/** An answer to a login may repeat what was sent, so only its number is kept. */
function resultOf({ code, responseCode = 0, response = "" }: SmtpError, password: string | null): TryResult {
  if (code === "EAUTH")
    return {
      status: "unavailable",
      outcome: `The mail server refused the login (${responseCode}). Check the user and the password.`,
    };
  if (code === "ETLS")
    return {
      status: "unavailable",
      outcome: `The mail server refused STARTTLS (${responseCode}). Check its port and the channel's encryption.`,
    };
  const answer = oneLine(password ? response.replaceAll(password, "…") : response);
  return {
    status: responseCode >= 500 ? "final" : "unavailable",
    outcome: `The mail server answered: ${answer}`,
  };
}

export async function sendMail(
  { smtp, password }: Destination & { kind: "email" },
  body: string,
  { messageId, createdAt }: Envelope,
  { signal, guard }: ConnectOptions,
): Promise<TryResult> {
  const { host, port, tls, user, from, to } = smtp;
  // Every command would otherwise load it.
  const { createTransport } = await import("nodemailer");
  // The socket is ours, since nodemailer would look the name up by itself, past the guard.
  const connection = connect({ host, port, signal, ...guard(host) }).on("error", () => undefined);
  const aborted = once(signal, "abort").then(() => Promise.reject(signal.reason));
  aborted.catch(() => undefined);
  try {
    await once(connection, "connect");
    const transport = createTransport({
      ...{ connection, host, port },
      ...{ secure: tls === "tls", requireTLS: tls === "starttls", ignoreTLS: tls === "none" },
      auth: user === null ? undefined : { user, pass: password ?? "" },
    });
    const sending = transport.sendMail({
      ...(JSON.parse(body) as Record<"subject" | "text" | "html", string>),
      from: { name: "Leafwatch", address: from },
      to,
      date: createdAt,
      messageId: `<${messageId}@${from.split("@")[1]}>`,
      baseBoundary: messageId,
      headers: { "Auto-Submitted": "auto-generated" },
    });
    const { rejected = [] } = await Promise.race([sending, aborted]);
    const except = rejected.length > 0 ? `, but not for ${rejected.join(", ")}` : "";
    return { status: "delivered", outcome: `The mail server accepted it${except}.` };
  } catch (error) {
    if (!(error as SmtpError).responseCode) throw error;
    return resultOf(error as SmtpError, password);
  } finally {
    connection.destroy();
  }
}
