import type { BetterAuthOptions } from "better-auth";
import { APIError } from "better-auth/api";
import { audit } from "../audit/store.ts";
import type { Services } from "../platform/feature.ts";
import type { AccessSettings } from "../platform/http/access-settings.ts";
import { describeError } from "../platform/model/problem.ts";
import { MAX_PASSWORD_LENGTH } from "./model.ts";
import { authAdapter } from "./store/auth-adapter.ts";
import { getUser, noteSignIn } from "./store/users.ts";

// The library takes long to load, so this file is only ever loaded with import().
export { APIError, isAPIError } from "better-auth/api";
export { betterAuth } from "better-auth/minimal";
export { genericOAuth } from "better-auth/plugins/generic-oauth";

const SESSION_SECONDS = 7 * 86_400;

export const DISABLED = "account_disabled";

/**
 * better-auth checks passwords and ID tokens, and keeps sessions. None of its own routes is served: ours call it,
 * so that they have the same guards and error shape as the rest.
 */
export function authOptions(
  { store, vault, log }: Services,
  { publicOrigin }: AccessSettings,
  way: string,
): BetterAuthOptions {
  return {
    appName: "Leafwatch",
    baseURL: publicOrigin ?? "http://localhost",
    secret: vault.sessionSecret,
    database: authAdapter(store),
    telemetry: { enabled: false },
    rateLimit: { enabled: false },
    logger: {
      level: "error",
      log: (_, message, cause) =>
        log.warn(
          { detail: message, error: cause instanceof Error ? describeError(cause) : undefined },
          "The sign-in library reported.",
        ),
    },
    emailAndPassword: { enabled: true, disableSignUp: true, maxPasswordLength: MAX_PASSWORD_LENGTH },
    // Never extended, so that someone whom the OIDC provider has dropped is out within a week.
    session: { expiresIn: SESSION_SECONDS, disableSessionRefresh: true },
    advanced: {
      cookiePrefix: "leafwatch",
      useSecureCookies: publicOrigin?.startsWith("https:") ?? false,
      database: { generateId: "serial" },
      ipAddress: { disableIpTracking: true },
    },
    databaseHooks: {
      session: {
        create: {
          async before({ userId }) {
            if ((await getUser(store.db, Number(userId))).isDisabled)
              throw new APIError("FORBIDDEN", { code: DISABLED, message: "This account is disabled." });
          },
          after: ({ userId }) =>
            store.db.$transaction(async (tx) => {
              const { id, email } = await getUser(tx, Number(userId));
              await noteSignIn(tx, id);
              await audit(tx, { actor: email, action: "sign-in", outcome: "succeeded", detail: way });
            }),
        },
      },
    },
  };
}
