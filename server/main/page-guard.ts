import { ENDPOINTS } from "../features.ts";
import type { Endpoint } from "../platform/feature.ts";
import { html } from "../platform/format/markup.ts";
import { notSignedIn } from "../platform/http/endpoint.ts";
import { explain, problemResponse } from "../platform/http/responses.ts";
import { visitOf } from "../platform/http/visit.ts";
import { Problem } from "../platform/model/problem.ts";
import type { WebServices } from "./answer.ts";

/** Served without a sign-in, since they hold nothing from the store. */
const ASSETS = /^\/(_next\/static\/|(favicon\.ico|icon\.svg)$)/;
const METHODS = ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];

const ROOT_ROUTES = Object.values<Endpoint>(ENDPOINTS).flatMap(({ path, isAtRoot }) =>
  isAtRoot ? path : [],
);

export function isRoute(path: string): boolean {
  return path.startsWith("/api/v1/") || ROOT_ROUTES.includes(path);
}

/**
 * Refuses a request for a page unless it is signed in, so that a new page cannot forget to check. Null lets the
 * request through to Next.js. Routes always pass, since `answer` checks them.
 */
export async function guardPage(
  { sessions, log }: WebServices,
  method: string,
  url: URL,
  headers: Headers,
): Promise<Response | null> {
  const { pathname, search } = url;
  if (!(isRoute(pathname) ? METHODS : ["GET", "HEAD"]).includes(method))
    return problemResponse(new Problem("wrong-method", `This address takes no ${method}.`));
  if (isRoute(pathname) || ASSETS.test(pathname)) return null;
  try {
    if ((await sessions.identify(visitOf(headers))).actor || pathname === "/sign-in") return null;
  } catch (error) {
    const problem = explain(log, error, pathname);
    return problem.code === "unavailable" ? outagePage(problem) : problemResponse(problem);
  }
  // Next.js's router answers a failure by loading the page whole, and then the redirect replaces all of it.
  if (headers.has("rsc")) return problemResponse(notSignedIn());
  const next = pathname + search === "/" ? "" : `?${new URLSearchParams({ next: pathname + search })}`;
  return new Response(null, {
    status: 303,
    headers: { location: `/sign-in${next}`, "cache-control": "no-store" },
  });
}

const RETRY_SECONDS = "5";

/** Written without Next.js, whose pages need the store even to say who is asking. */
function outagePage({ message, fix }: Problem): Response {
  const { text } = html`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta name="color-scheme" content="light dark">
<meta http-equiv="refresh" content="${RETRY_SECONDS}">
<link rel="icon" href="/icon.svg">
<title>Unavailable · Leafwatch</title>
<main style="max-width: 36rem; margin: 20vh auto; padding: 1rem; font: 15px/1.5 system-ui, sans-serif; overflow-wrap: anywhere">
<h1 style="font-size: 1.5rem">This page could not be loaded</h1>
<p><strong>${message}</strong></p>
<p>${fix}</p>
<p>This page tries again by itself.</p>
</main>
</html>`;
  const headers = {
    "content-type": "text/html; charset=utf-8",
    "cache-control": "no-store",
    "retry-after": RETRY_SECONDS,
  };
  return new Response(text, { status: 503, headers });
}
