import type { Call, Endpoint, EndpointDetails, Method } from "../feature.ts";
import { type Actor, hasRole } from "../model/access.ts";
import { Problem } from "../model/problem.ts";

/** A handler is called with the path's id, if it has one, and then with the query or the body. */
export type ArgumentsOf<Route, Input> = [
  ...(Route extends `${string}{id}${string}` ? [id: number] : []),
  ...([Input] extends [never] ? [] : [input: Input]),
];

export function endpoint<Route extends `${Method} /${string}`, Answer, Input = never>(
  route: Route,
  role: Endpoint["role"],
  summary: string,
  handle: Endpoint<ArgumentsOf<Route, NoInfer<Input>>, Answer>["handle"],
  details: EndpointDetails<Input> = {},
): Endpoint<ArgumentsOf<Route, NoInfer<Input>>, Answer> {
  const [method, path] = route.split(" ") as [Method, string];
  return {
    method,
    path: details.isAtRoot ? path : `/api/v1${path}`,
    role,
    summary,
    status: method === "DELETE" ? 204 : 200,
    handle,
    ...details,
  };
}

export function notSignedIn(): Problem {
  return new Problem("unauthenticated", "You are not signed in.", {
    fix: "Sign in, or send an API token in the header Authorization: Bearer TOKEN.",
  });
}

export function authorise(actor: Actor | null, { role }: Endpoint): void {
  if (role === "anyone") return;
  if (!actor) throw notSignedIn();
  if (hasRole(actor.role, role)) return;
  const holder = actor.via === "token" ? "this token has" : "you have";
  throw new Problem("forbidden", `That needs the ${role} role, and ${holder} the ${actor.role} role.`, {
    fix: actor.via === "token" ? "Use a token with that role." : "Ask an admin.",
  });
}

export type ApiOf<Endpoints> = {
  [Name in keyof Endpoints]: Endpoints[Name] extends Endpoint<infer Given, infer Answer>
    ? (...given: Given) => Promise<Answer>
    : never;
};

/** The endpoints as functions, for a page or a command. Each refuses an actor below its role, as its route does. */
export function apiOf<Endpoints extends Record<string, Endpoint>>(
  endpoints: Endpoints,
  call: Call,
): ApiOf<Endpoints> {
  const entries = Object.entries(endpoints).map(([name, one]) => [
    name,
    async (...given: unknown[]): Promise<unknown> => {
      authorise(call.actor, one);
      return one.handle(call, ...given);
    },
  ]);
  return Object.fromEntries(entries);
}
