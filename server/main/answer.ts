import type { SessionCall } from "../accounts/feature.ts";
import type { Oidc } from "../accounts/oidc.ts";
import type { Sessions } from "../accounts/sessions.ts";
import { ENDPOINTS } from "../features.ts";
import type { Endpoint, Services } from "../platform/feature.ts";
import { authorise } from "../platform/http/endpoint.ts";
import { storeForSave } from "../platform/http/if-match.ts";
import { readArguments } from "../platform/http/input.ts";
import { explain, problemResponse, resultResponse } from "../platform/http/responses.ts";
import { type Visit, visitOf } from "../platform/http/visit.ts";
import type { Actor } from "../platform/model/access.ts";
import { groupBy } from "../platform/model/grouping.ts";
import { Problem } from "../platform/model/problem.ts";
import { readVersion } from "../platform/store/settings-versions.ts";
import type { Store } from "../platform/store/store.ts";

/** What answers requests. */
export interface WebServices extends Services {
  sessions: Sessions;
  oidc: Oidc;
}

const ROUTES = groupBy(Object.values<Endpoint>(ENDPOINTS), ({ path }) => path);

/** A path that is spelled out, such as `/runs/export`, wins over one with an id. */
function findRoute(pathname: string): { path: string; id?: string } {
  if (ROUTES.has(pathname)) return { path: pathname };
  const segments = pathname.split("/");
  const matches = segments.map((id, at) => ({ path: segments.with(at, "{id}").join("/"), id }));
  return matches.find(({ path }) => ROUTES.has(path)) ?? { path: "/api/v1/unknown" };
}

function findEndpoint(path: string, request: Request, { reply }: Visit): Endpoint {
  const method = request.method === "HEAD" ? "GET" : request.method;
  const endpoints = ROUTES.get(path);
  if (!endpoints)
    throw new Problem("not-found", "The API has no such route.", { fix: "See /api/v1/openapi.json." });
  const endpoint = endpoints.find((one) => one.method === method);
  if (endpoint) return endpoint;
  const methods = endpoints.map((one) => one.method);
  reply.set("allow", methods.join(", "));
  throw new Problem("wrong-method", `This route takes no ${method}.`, {
    fix: `Use ${methods.join(" or ")}.`,
  });
}

/** For settings that can be edited, a read gives an ETag and a save honours If-Match. */
async function storeFor(
  store: Store,
  { method, path, versioned }: Endpoint,
  id: number,
  request: Request,
  { reply }: Visit,
): Promise<Store> {
  if (!versioned) return store;
  if (method !== "GET") return storeForSave(store, path, versioned, id, request.headers.get("if-match"));
  // Read before the answer is, so that a change between the two fails the next save and is not lost.
  reply.set("etag", await readVersion(store.db, versioned, id));
  return store;
}

/** Stands in where an endpoint is open to anyone. */
const NOBODY: Actor = { name: "nobody", role: "viewer", userId: null, via: "session" };

/** One request to a route: who it is, whether they may, whether it is valid, and then the handler. */
export async function answer(services: WebServices, request: Request): Promise<Response> {
  const { method, signal } = request;
  const { path, id } = findRoute(new URL(request.url).pathname);
  const visit = visitOf(request.headers);
  const report = (error: unknown): Problem =>
    signal.aborted && error === signal.reason
      ? new Problem("unavailable", "The request was abandoned.")
      : explain(services.log, error, path);
  let actor: string | undefined;
  let response: Response;
  try {
    const session = await services.sessions.identify(visit);
    actor = session.actor?.name;
    const endpoint = findEndpoint(path, request, visit);
    authorise(session.actor, endpoint);
    const given = await readArguments(endpoint, request, id);
    const store = await storeFor(services.store, endpoint, Number(id ?? 0), request, visit);
    const call: SessionCall = {
      ...services,
      store,
      signal,
      actor: session.actor ?? NOBODY,
      request,
      visit,
      session,
    };
    response = resultResponse(endpoint, await endpoint.handle(call, ...given), report);
  } catch (error) {
    response = problemResponse(report(error));
  }
  for (const [name, value] of visit.reply) response.headers.append(name, value);
  const { status } = response;
  if (!["GET", "HEAD"].includes(method) || [401, 403].includes(status))
    services.log.info(
      { method, route: path, id, status, actor, address: visit.address },
      "A request was answered.",
    );
  return response;
}
