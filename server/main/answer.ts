import type { Session, SessionApi } from "../accounts/model.ts";
import type { Oidc } from "../accounts/oidc.ts";
import type { Sessions } from "../accounts/sessions.ts";
import { authorise } from "../api/auth/guard.ts";
import type { Context } from "../api/context.ts";
import { createApi } from "../api/create-api.ts";
import { ENDPOINTS, type UseCase, useCasesAt } from "../api/endpoints/all.ts";
import { explain } from "../api/http/explain.ts";
import { storeForSave } from "../platform/http/if-match.ts";
import { readArguments } from "../platform/http/input.ts";
import { problemResponse, resultResponse } from "../platform/http/responses.ts";
import { type Visit, visitOf } from "../platform/http/visit.ts";
import { Problem } from "../platform/model/problem.ts";
import { isVersioned, readVersion } from "../platform/store/settings-versions.ts";

/** What answers requests. */
export interface Desk {
  context: Context;
  sessions: Sessions;
  oidc: Oidc;
}

function findUseCase(path: string, request: Request, { reply }: Visit): UseCase {
  const method = request.method === "HEAD" ? "GET" : request.method;
  const useCases = useCasesAt(path);
  const useCase = useCases.find((name) => ENDPOINTS[name].method === method);
  if (useCase) return useCase;
  if (useCases.length === 0)
    throw new Problem("not-found", "The API has no such route.", { fix: "See /api/v1/openapi.json." });
  const methods = useCases.map((name) => ENDPOINTS[name].method);
  reply.set("allow", methods.join(", "));
  throw new Problem("wrong-method", `This route takes no ${method}.`, {
    fix: `Use ${methods.join(" or ")}.`,
  });
}

function sessionApi({ sessions, oidc }: Desk, request: Request, visit: Visit, session: Session): SessionApi {
  return {
    getSession: async () => session,
    signIn: (credentials) => sessions.signIn(visit, credentials),
    signOut: () => sessions.signOut(visit),
    changePassword: (change) => sessions.changePassword(visit, session, change),
    startOidcSignIn: ({ next }) => oidc.start(visit, next),
    finishOidcSignIn: () => oidc.finish(visit, new URL(request.url).search),
  };
}

/** For settings that can be edited, a read gives an ETag and a save honours If-Match. */
async function versioned(
  context: Context,
  path: string,
  id: number,
  request: Request,
  { reply }: Visit,
): Promise<Context> {
  if (!isVersioned(path) || request.method === "DELETE") return context;
  if (request.method === "PUT" || request.method === "PATCH")
    return { ...context, store: storeForSave(context.store, path, id, request.headers.get("if-match")) };
  // Read before the answer is, so that a change between the two fails the next save and is not lost.
  reply.set("etag", await readVersion(context.store.db, path, id));
  return context;
}

/** One request to a route: who it is, whether they may, whether it is valid, and then the use case. */
export async function answer(desk: Desk, path: string, request: Request, id?: string): Promise<Response> {
  const { signal } = request;
  const context = { ...desk.context, signal };
  const visit = visitOf(request.headers);
  const report = (error: unknown): Problem =>
    signal.aborted && error === signal.reason
      ? new Problem("unavailable", "The request was abandoned.")
      : explain(context.log, error, path);
  let actor: string | undefined;
  let response: Response;
  try {
    const session = await desk.sessions.identify(visit);
    actor = session.actor?.name;
    const useCase = findUseCase(path, request, visit);
    authorise(session.actor, useCase);
    const given = await readArguments(ENDPOINTS[useCase], request, id);
    const ownContext = await versioned(context, path, Number(id ?? 0), request, visit);
    const api = {
      ...(session.actor && createApi(ownContext, session.actor)),
      ...sessionApi(desk, request, visit, session),
    };
    const call = api[useCase] as (...given: unknown[]) => Promise<unknown>;
    response = resultResponse(ENDPOINTS[useCase], await call(...given), report);
  } catch (error) {
    response = problemResponse(report(error));
  }
  for (const [name, value] of visit.reply) response.headers.append(name, value);
  const { method } = request;
  const { status } = response;
  if (!["GET", "HEAD"].includes(method) || [401, 403].includes(status))
    context.log.info(
      { method, route: path, id, status, actor, address: visit.address },
      "A request was answered.",
    );
  return response;
}
