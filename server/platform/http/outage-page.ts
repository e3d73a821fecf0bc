import { html } from "../format/html.ts";
import type { Problem } from "../model/problem.ts";

const RETRY_SECONDS = "5";

/** Written without Next.js, whose pages need the store even to say who is asking. */
export function outagePage({ message, fix }: Problem): Response {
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
