import type { Api } from "../../model/api.ts";
import { type Actor, hasRole } from "../../platform/model/access.ts";
import { Problem } from "../../platform/model/problem.ts";
import { ENDPOINTS, type UseCase } from "../endpoints/all.ts";

export function notSignedIn(): Problem {
  return new Problem("unauthenticated", "You are not signed in.", {
    fix: "Sign in, or send an API token in the header Authorization: Bearer TOKEN.",
  });
}

export function authorise(actor: Actor | null, useCase: UseCase): void {
  const { role } = ENDPOINTS[useCase];
  if (role === "anyone") return;
  if (!actor) throw notSignedIn();
  if (hasRole(actor.role, role)) return;
  const holder = actor.via === "token" ? "this token has" : "you have";
  throw new Problem("forbidden", `That needs the ${role} role, and ${holder} the ${actor.role} role.`, {
    fix: actor.via === "token" ? "Use a token with that role." : "Ask an admin.",
  });
}

export function guarded(useCases: Api, actor: Actor): Api {
  const entries = Object.entries(useCases).map(([name, useCase]) => [
    name,
    async (...given: unknown[]): Promise<unknown> => {
      authorise(actor, name as UseCase);
      return useCase(...given);
    },
  ]);
  return Object.fromEntries(entries);
}
