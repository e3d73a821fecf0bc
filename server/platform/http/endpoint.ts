import type { Call, Endpoint, EndpointDetails, Method } from "../feature.ts";
import { type Actor, hasRole } from "../model/access.ts";
import { Problem } from "../model/problem.ts";

/** A handler is called with the path's id, if it has one, and then with the query or the body. */
export type ArgumentsOf<Route, Input> = [
  ...(Route extends `${string}{id}${string}` ? [id: number] : []),
  ...([Input] extends [never] ? [] : [input: Input]),
];

type Declare = <Route extends `${Method} /${string}`, Answer, Input = never>(
  route: Route,
  summary: string,
  handle: Endpoint<ArgumentsOf<Route, NoInfer<Input>>, Answer>["handle"],
  details?: EndpointDetails<Input>,
) => Endpoint<ArgumentsOf<Route, NoInfer<Input>>, Answer>;

function endpointFor(role: Endpoint["role"]): Declare {
  return (route, summary, handle, details = {}) => {
    const [method, given] = route.split(" ") as [Method, string];
    const path = details.isAtRoot ? given : `/api/v1${given}`;
    return { method, path, role, summary, status: method === "DELETE" ? 204 : 200, handle, ...details };
  };
}

// Each declares an endpoint that needs at least that role.
export const forAnyone = endpointFor("anyone");
export const forViewer = endpointFor("viewer");
export const forOperator = endpointFor("operator");
export const forAdmin = endpointFor("admin");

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
