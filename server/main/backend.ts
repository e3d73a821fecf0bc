import { Oidc } from "../accounts/oidc.ts";
import { Sessions } from "../accounts/sessions.ts";
import type { Context } from "../api/context.ts";
import { createApi } from "../api/create-api.ts";
import type { Readiness } from "../monitoring/model.ts";
import { checkReadiness } from "../monitoring/readiness.ts";
import type { AccessSettings } from "../platform/http/access-settings.ts";
import { visitOf } from "../platform/http/visit.ts";
import { answer, type Desk } from "./answer.ts";
import { turnAway } from "./front-door.ts";
import type { Backend } from "./published.ts";

/** What the HTTP server asks before it hands a request to Next.js. */
export interface Doorkeeper {
  turnAway(method: string, url: URL, headers: Headers): Promise<Response | null>;
  checkReadiness(): Promise<Readiness>;
}

export function createBackend(context: Context, settings: AccessSettings): Backend & Doorkeeper {
  const desk: Desk = {
    context,
    sessions: new Sessions(context, settings),
    oidc: new Oidc(context, settings),
  };
  return {
    identify: (headers) => desk.sessions.identify(visitOf(headers)),
    apiFor: (actor) => createApi(context, actor),
    answer: (path, request, id) => answer(desk, path, request, id),
    turnAway: (method, url, headers) => turnAway(desk, method, url, headers),
    checkReadiness: () => checkReadiness(context),
  };
}
