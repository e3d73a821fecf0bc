import http from "node:http";
import https from "node:https";
import type { LookupFunction } from "node:net";
import type { TryResult } from "../model/alert-channel.ts";

export interface Dialling {
  signal: AbortSignal;
  /** Throws for a host that must not be reached. */
  guard(host: string): { lookup?: LookupFunction };
}

const TEMPORARY_STATUSES = [408, 429, 502, 503, 504];

/** Nothing of the answer but its number is kept: a receiver may echo the secret path. */
function resultOf(status: number): TryResult {
  const answer = `The receiver answered ${[status, http.STATUS_CODES[status]].filter(Boolean).join(" ")}.`;
  if (status >= 200 && status < 300) return { status: "delivered", outcome: answer };
  if (status >= 300 && status < 400)
    return {
      status: "refused",
      outcome: `${answer} Redirects are not followed: give the channel the final URL.`,
    };
  return { status: TEMPORARY_STATUSES.includes(status) ? "unavailable" : "refused", outcome: answer };
}

export function postJson(
  address: string,
  body: string,
  headers: Record<string, string>,
  { signal, guard }: Dialling,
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
        resolve(resultOf(response.statusCode ?? 0));
        response.destroy();
      })
      .on("error", reject)
      .on("close", () => reject(new Error("it closed the connection without an answer")))
      .end(body);
  });
}
