import { AsyncLocalStorage } from "node:async_hooks";
import type { Auth, BetterAuthOptions } from "better-auth";
import pTimeout from "p-timeout";
import { audit } from "../audit/store.ts";
import type { Services } from "../platform/feature.ts";
import type { AccessSettings, OidcSettings } from "../platform/http/access-settings.ts";
import type { Visit } from "../platform/http/visit.ts";
import { Problem } from "../platform/model/problem.ts";
import { recordFailedSignIn, WAYS_IN } from "./failed-sign-ins.ts";
import { ownPage } from "./model.ts";
import { limitOidcStarts } from "./passwords.ts";
import { passCookies } from "./sessions.ts";
import { hasUsers } from "./store/users.ts";

export const OIDC_CALLBACK_PATH = "/session/oidc/callback";
const PROVIDER = "oidc";
const PATIENCE_MS = 15_000;

/** Whom the provider names in the callback under way. The library's answer to a failure does not say. */
const claimant = new AsyncLocalStorage<{ email: string | null }>();

const NO_TOKENS = {
  accessToken: null,
  refreshToken: null,
  idToken: null,
  accessTokenExpiresAt: null,
  refreshTokenExpiresAt: null,
};

async function oidcOptions(
  services: Services,
  settings: AccessSettings,
  oidc: OidcSettings,
): Promise<BetterAuthOptions> {
  const { APIError, authOptions, genericOAuth } = await import("./better-auth.ts");
  const base = authOptions(services, settings, WAYS_IN.oidc);
  const provider = genericOAuth({
    config: [
      {
        providerId: PROVIDER,
        discoveryUrl: `${oidc.issuer}/.well-known/openid-configuration`,
        requireIdTokenVerification: true,
        clientId: oidc.clientId,
        // Basic is the one way that OAuth obliges every provider to take.
        ...(oidc.clientSecret && { clientSecret: oidc.clientSecret, authentication: "basic" as const }),
        redirectURI: `${settings.publicOrigin}/api/v1${OIDC_CALLBACK_PATH}`,
        scopes: ["openid", "email", "profile"],
        disableSignUp: oidc.defaultRole === null,
        // The issuer is part of the id, so that a new provider's user 7 does not get the account of the old one's.
        accountSubject: ({ profile }) => (profile.sub ? `${oidc.issuer} ${profile.sub}` : ""),
        mapProfileToUser({ email, email_verified: claim }) {
          const named = claimant.getStore();
          if (named && typeof email === "string") named.email = email.toLowerCase();
          // The setting stands in for a missing claim. It never overrides one that the provider sent.
          return { emailVerified: String(claim ?? oidc.trustsEmail) === "true" };
        },
      },
    ],
  });
  return {
    ...base,
    plugins: [provider],
    onAPIError: { errorURL: "/sign-in" },
    user: {
      additionalFields: {
        role: { type: "string", input: false, defaultValue: oidc.defaultRole ?? "viewer" },
      },
    },
    account: { updateAccountOnSignIn: false },
    databaseHooks: {
      ...base.databaseHooks,
      account: { create: { before: async () => ({ data: NO_TOKENS }) } },
      user: {
        create: {
          async before({ emailVerified }) {
            if (!emailVerified)
              throw new APIError("FORBIDDEN", { code: "email_not_verified", message: "Unverified." });
            return { data: { image: null } };
          },
          after: ({ email }) =>
            audit(services.store.db, {
              ...{ actor: email, action: "add-user", subject: email, outcome: "succeeded" },
              detail: `As ${oidc.defaultRole}, at the first sign-in through OIDC.`,
            }),
        },
      },
    },
  };
}

function inTime<Value>(work: Promise<Value>): Promise<Value | null> {
  return pTimeout(work, { milliseconds: PATIENCE_MS, fallback: () => null });
}

/** Has a better-auth of its own, made at first use, so that a provider that is down cannot hold up passwords. */
export class Oidc {
  readonly #services: Services;
  readonly #settings: AccessSettings;
  #auth: Auth | null = null;

  constructor(services: Services, settings: AccessSettings) {
    this.#services = services;
    this.#settings = settings;
  }

  async #ready(): Promise<Auth> {
    const { oidc } = this.#settings;
    if (!oidc)
      throw new Problem("conflict", "OIDC sign-in is not set up.", {
        fix: "Set LEAFWATCH_OIDC_ISSUER and its companions.",
      });
    if (!(await hasUsers(this.#services.store.db)))
      throw new Problem("conflict", "OIDC sign-in starts once there is an admin.", {
        fix: "Add one with a password.",
      });
    const { betterAuth } = await import("./better-auth.ts");
    this.#auth ??= betterAuth(await oidcOptions(this.#services, this.#settings, oidc));
    return this.#auth;
  }

  async start(visit: Visit, next: string | undefined): Promise<{ url: string }> {
    const auth = await this.#ready();
    const { isAPIError } = await import("./better-auth.ts");
    await limitOidcStarts(this.#services.store.db, visit);
    const body = {
      provider: PROVIDER,
      callbackURL: ownPage(next),
      errorCallbackURL: "/sign-in",
      disableRedirect: true,
    };
    const started = await inTime(
      auth.api.signInSocial({ body, headers: visit.headers, returnHeaders: true }).catch((error: unknown) => {
        if (isAPIError(error) && error.body?.code === "PROVIDER_NOT_FOUND") return null;
        throw error;
      }),
    );
    if (!started?.response.url) {
      this.#auth = null;
      throw new Problem("unavailable", "The OIDC provider did not answer as one.", {
        fix: "Try again, or sign in with a password. An admin should check LEAFWATCH_OIDC_ISSUER and Leafwatch's log.",
      });
    }
    passCookies(started.headers, visit);
    return { url: started.response.url };
  }

  /** `search` is the query that the provider sent the browser back with. A failure leads to the sign-in page. */
  async finish(visit: Visit, search: string): Promise<void> {
    const auth = await this.#ready();
    const url = `${this.#settings.publicOrigin}/api/auth/callback/${PROVIDER}${search}`;
    const named = { email: null };
    const request = new Request(url, { headers: visit.headers });
    const answer = await inTime(claimant.run(named, () => auth.handler(request)));
    const location = answer?.headers.get("location") ?? "/sign-in?error=no_answer";
    if (answer) passCookies(answer.headers, visit);
    if (location.startsWith("/sign-in?")) {
      const error = new URLSearchParams(location.slice("/sign-in".length)).get("error")?.slice(0, 100) ?? "";
      this.#services.log.warn({ address: visit.address, error }, "A sign-in through OIDC failed.");
      await recordFailedSignIn(this.#services.store.db, visit, { way: "oidc", ...named, code: error });
      visit.reply.set("location", `/sign-in?${new URLSearchParams({ error })}`);
    } else visit.reply.set("location", ownPage(location));
  }
}
