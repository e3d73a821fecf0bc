import { request as plainRequest } from "node:http";
import { request as tlsRequest } from "node:https";
import { text } from "node:stream/consumers";

/** Unlike `fetch`, it sends any header, and can trust a certificate. It follows no redirect. */
export function send(url, { method = "GET", headers = {}, body = undefined, ...options } = {}) {
  const request = url.startsWith("https:") ? tlsRequest : plainRequest;
  return new Promise((resolve, reject) => {
    const sent = { "content-type": "application/json", ...headers };
    request(url, { method, headers: sent, agent: false, ...options }, async (response) => {
      const answer = await text(response);
      const cookies = response.headers["set-cookie"] ?? [];
      resolve({
        status: response.statusCode,
        headers: response.headers,
        body: response.headers["content-type"]?.includes("json") ? JSON.parse(answer) : answer,
        cookie: cookies.map((cookie) => cookie.split(";")[0]).join("; "),
      });
    })
      .on("error", reject)
      .end(body && JSON.stringify(body));
  });
}
