import {
  type AccountsApi,
  newTokenInput,
  newUserInput,
  oidcStartInput,
  passwordChangeInput,
  type SessionApi,
  signInInput,
  userChangeInput,
} from "../../accounts/model.ts";
import { type EndpointsOf, endpoint } from "../../platform/http/endpoint.ts";
import { pageQuery } from "../../platform/model/paging.ts";

export const ACCOUNT_ENDPOINTS: EndpointsOf<AccountsApi & SessionApi> = {
  getSession: endpoint("GET /session", "anyone", "Who the request is from, and with which role"),
  signIn: endpoint("POST /session", "anyone", "Sign in with a password, and get a cookie", {
    body: signInInput,
  }),
  signOut: endpoint("DELETE /session", "anyone", "Sign out"),
  changePassword: endpoint(
    "PUT /session/password",
    "viewer",
    "Change your password, and end your other sessions",
    {
      status: 204,
      body: passwordChangeInput,
    },
  ),
  startOidcSignIn: endpoint("POST /session/oidc", "anyone", "Start to sign in through the OIDC provider", {
    body: oidcStartInput,
    isBodyOptional: true,
  }),
  finishOidcSignIn: endpoint(
    "GET /session/oidc/callback",
    "anyone",
    "Where the OIDC provider sends the browser back",
    {
      status: 303,
    },
  ),
  listUsers: endpoint("GET /users", "admin", "List users", { query: pageQuery }),
  getUser: endpoint("GET /users/{id}", "admin", "One user"),
  addUser: endpoint("POST /users", "admin", "Add a user. The first must be an admin with a password", {
    status: 201,
    body: newUserInput,
  }),
  changeUser: endpoint(
    "PATCH /users/{id}",
    "admin",
    "Change a user's name, role or password, or disable them",
    {
      body: userChangeInput,
    },
  ),
  removeUser: endpoint("DELETE /users/{id}", "admin", "Remove a user, with their sessions and tokens"),
  listTokens: endpoint("GET /tokens", "viewer", "Your API tokens. An admin sees everyone's", {
    query: pageQuery,
  }),
  addToken: endpoint("POST /tokens", "viewer", "Make an API token. It needs a session, not another token", {
    status: 201,
    body: newTokenInput,
  }),
  revokeToken: endpoint(
    "DELETE /tokens/{id}",
    "viewer",
    "Revoke one of your tokens. An admin may revoke any",
  ),
};
