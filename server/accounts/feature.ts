import type { Call, Feature } from "../platform/feature.ts";
import { forAdmin, forAnyone, forViewer } from "../platform/http/endpoint.ts";
import type { Visit } from "../platform/http/visit.ts";
import { pageQuery } from "../platform/model/paging.ts";
import { USERS_OWN } from "../platform/store/retention-rules.ts";
import { tokenCommands } from "./command/tokens.ts";
import { userCommands } from "./command/users.ts";
import {
  newTokenInput,
  newUserInput,
  oidcStartInput,
  passwordChangeInput,
  type Session,
  signInInput,
  userChangeInput,
} from "./model.ts";
import { OIDC_CALLBACK_PATH, type Oidc } from "./oidc.ts";
import type { Sessions } from "./sessions.ts";
import { getUser, listUsers, USER_VERSION } from "./store/users.ts";
import { addToken, listOwnTokens, revokeToken } from "./tokens.ts";
import { addUser, changeUser, removeUser } from "./users.ts";

/** Signing in and out needs the request itself, so only routes can call these, and never a page or a command. */
export interface SessionCall extends Call {
  request: Request;
  visit: Visit;
  session: Session;
  sessions: Sessions;
  oidc: Oidc;
}

export const sessionEndpoints = {
  getSession: forAnyone(
    "GET /session",
    "Who the request is from, and with which role",
    async ({ session }: SessionCall) => session,
  ),
  signIn: forAnyone(
    "POST /session",
    "Sign in with a password, and get a cookie",
    ({ sessions, visit }: SessionCall, credentials) => sessions.signIn(visit, credentials),
    { body: signInInput },
  ),
  signOut: forAnyone("DELETE /session", "Sign out", ({ sessions, visit }: SessionCall) =>
    sessions.signOut(visit),
  ),
  changePassword: forViewer(
    "PUT /session/password",
    "Change your password, and end your other sessions",
    ({ sessions, visit, session }: SessionCall, change) => sessions.changePassword(visit, session, change),
    { status: 204, body: passwordChangeInput },
  ),
  startOidcSignIn: forAnyone(
    "POST /session/oidc",
    "Start to sign in through the OIDC provider",
    ({ oidc, visit }: SessionCall, { next }) => oidc.start(visit, next),
    { body: oidcStartInput, isBodyOptional: true },
  ),
  finishOidcSignIn: forAnyone(
    `GET ${OIDC_CALLBACK_PATH}`,
    "Where the OIDC provider sends the browser back",
    ({ oidc, visit, request }: SessionCall) => oidc.finish(visit, new URL(request.url).search),
    { status: 303 },
  ),
};

const accountEndpoints = {
  listUsers: forAdmin("GET /users", "List users", ({ store }, query) => listUsers(store.db, query), {
    query: pageQuery,
  }),
  getUser: forAdmin("GET /users/{id}", "One user", ({ store }, id) => getUser(store.db, id), {
    versioned: USER_VERSION,
  }),
  addUser: forAdmin("POST /users", "Add a user. The first must be an admin with a password", addUser, {
    status: 201,
    body: newUserInput,
  }),
  changeUser: forAdmin(
    "PATCH /users/{id}",
    "Change a user's name, role or password, or disable them",
    changeUser,
    { body: userChangeInput, versioned: USER_VERSION },
  ),
  removeUser: forAdmin("DELETE /users/{id}", "Remove a user, with their sessions and tokens", removeUser),
  listTokens: forViewer("GET /tokens", "Your API tokens. An admin sees everyone's", listOwnTokens, {
    query: pageQuery,
  }),
  addToken: forViewer("POST /tokens", "Make an API token. It needs a session, not another token", addToken, {
    status: 201,
    body: newTokenInput,
  }),
  revokeToken: forViewer(
    "DELETE /tokens/{id}",
    "Revoke one of your tokens. An admin may revoke any",
    revokeToken,
  ),
};

export const accounts = {
  title: "Accounts",
  endpoints: { ...sessionEndpoints, ...accountEndpoints },
  commands(program, features) {
    userCommands(program.command("users"), features);
    tokenCommands(program.command("tokens"), features);
  },
  retention: {
    users: { part: "current", stays: USERS_OWN },
    accounts: { part: "current", stays: "Its rows go with their user." },
    api_tokens: { part: "current", stays: USERS_OWN },
    sessions: { part: "current", deletes: ({ now }) => `r.expires_at < ${now}` },
    verifications: { part: "current", deletes: ({ now }) => `r.expires_at < ${now}` },
    sign_in_attempts: { part: "current", deletes: ({ now }) => `r.resets_at < ${now}` },
  },
} satisfies Feature;
