import { Oidc } from "../accounts/oidc.ts";
import { Sessions } from "../accounts/sessions.ts";
import { ENDPOINTS } from "../features.ts";
import { checkReadiness, type Readiness } from "../monitoring/readiness.ts";
import type { Services } from "../platform/feature.ts";
import type { AccessSettings } from "../platform/http/access-settings.ts";
import { apiOf } from "../platform/http/endpoint.ts";
import { visitOf } from "../platform/http/visit.ts";
import { answer, type WebServices } from "./answer.ts";
import { guardPage } from "./page-guard.ts";
import type { Backend } from "./published.ts";

/** What the HTTP server asks before it hands a request to Next.js. */
export interface Gate {
  guardPage(method: string, url: URL, headers: Headers): Promise<Response | null>;
  checkReadiness(): Promise<Readiness>;
}

export function createBackend(services: Services, settings: AccessSettings): Backend & Gate {
  const web: WebServices = {
    ...services,
    sessions: new Sessions(services, settings),
    oidc: new Oidc(services, settings),
  };
  return {
    identify: (headers) => web.sessions.identify(visitOf(headers)),
    apiFor: (actor) => apiOf(ENDPOINTS, { ...services, actor }),
    answer: (request) => answer(web, request),
    guardPage: (method, url, headers) => guardPage(web, method, url, headers),
    checkReadiness: () => checkReadiness(services),
  };
}
