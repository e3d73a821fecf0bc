import type { Session } from "../accounts/model.ts";
import type { Api } from "../features.ts";
import type { Actor } from "../platform/model/access.ts";

export type { Api };

/** All that pages and routes see of the backend. */
export interface Backend {
  identify(headers: Headers): Promise<Session>;
  apiFor(actor: Actor): Api;
  answer(request: Request): Promise<Response>;
}

// Next.js bundles its own copy of all that it imports. Handing it the endpoints through the process
// keeps one connection pool, and keeps the backend out of the web build.
const KEY = Symbol.for("leafwatch.backend");
const registry = globalThis as { [KEY]?: Backend };

export function publishBackend(backend: Backend): void {
  registry[KEY] = backend;
}

export function backend(): Backend {
  const published = registry[KEY];
  if (!published) throw new Error("The dashboard runs only under `leafwatch serve`.");
  return published;
}
