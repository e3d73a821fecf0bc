import type { Auth } from "better-auth";
import pTimeout from "p-timeout";
import { audit } from "../audit/store.ts";
import type { Services } from "../platform/feature.ts";
import type { AccessSettings } from "../platform/http/access-settings.ts";
import type { Visit } from "../platform/http/visit.ts";
import { type Actor, LOCAL_ADMIN } from "../platform/model/access.ts";
import { fieldProblem, isProblem, Problem } from "../platform/model/problem.ts";
import { recordFailedSignIn, WAYS_IN } from "./failed-sign-ins.ts";
import type { PasswordChange, Session, SignIn, User } from "./model.ts";
import { hashPassword, isPasswordOf, limitingGuesses } from "./passwords.ts";
import {
  endSessions,
  findUser,
  getUser,
  hasUsers,
  lockUsers,
  readPasswordHash,
  savePasswordHash,
} from "./store/users.ts";
import { bearerOf } from "./tokens.ts";

/** Below the 10 seconds after which Prometheus gives a scrape up. */
const STORE_PATIENCE_MS = 8000;

/** A proxy may speak TLS to the browser without LEAFWATCH_PUBLIC_URL having said so. */
export function passCookies(from: Headers, { headers, reply }: Visit): void {
  const isTls = headers.get("origin")?.startsWith("https:");
  for (const cookie of from.getSetCookie())
    reply.append("set-cookie", isTls && !/; Secure/i.test(cookie) ? `${cookie}; Secure` : cookie);
}

function actorOf({ id, email, role }: User): Actor {
  return { name: email, role, userId: id, via: "session" };
}

/** Says whom a request is from, and signs people in and out with passwords. */
export class Sessions {
  readonly #services: Services;
  readonly #settings: AccessSettings;
  readonly #offersOidc: boolean;
  #auth: Auth | null = null;

  constructor(services: Services, settings: AccessSettings) {
    this.#services = services;
    this.#offersOidc = settings.oidc !== null;
    this.#settings = settings;
  }

  async #api(): Promise<Auth["api"]> {
    const { authOptions, betterAuth } = await import("./better-auth.ts");
    this.#auth ??= betterAuth(authOptions(this.#services, this.#settings, WAYS_IN.password));
    return this.#auth.api;
  }

  /** Every request begins with this, so it is also where a store that has gone silent is noticed. */
  identify(visit: Visit): Promise<Session> {
    return pTimeout(this.#identify(visit), {
      milliseconds: STORE_PATIENCE_MS,
      fallback: () => {
        throw new Problem(
          "unavailable",
          `The store has not answered for ${STORE_PATIENCE_MS / 1000} seconds.`,
          {
            fix: "Look at its server's load and locks, and at the way to it. Leafwatch then goes on by itself.",
          },
        );
      },
    });
  }

  /** Reads the store each time, so that a revoked token or a changed role counts at once. */
  async #identify(visit: Visit): Promise<Session> {
    const { store } = this.#services;
    const offersOidc = this.#offersOidc;
    const secret = /^Bearer\s+(.*)$/i.exec(visit.headers.get("authorization") ?? "")?.[1];
    if (secret !== undefined) return { ...(await bearerOf(store, secret)), offersOidc };
    if (!(await hasUsers(store.db))) {
      if (visit.isLocal) return { actor: LOCAL_ADMIN, user: null, offersOidc };
      throw new Problem(
        "forbidden",
        "Leafwatch has no accounts, so it answers only its own machine, at a loopback address.",
        {
          fix: "Open it at the address that it printed, or run `leafwatch users add EMAIL --role admin`.",
        },
      );
    }
    const found = await (await this.#api()).getSession({ headers: visit.headers });
    const user = found && (await findUser(store.db, { id: Number(found.user.id) }));
    return user && !user.isDisabled
      ? { actor: actorOf(user), user, offersOidc }
      : { actor: null, user: null, offersOidc };
  }

  async signIn(visit: Visit, body: SignIn): Promise<Session> {
    const { db } = this.#services.store;
    const { DISABLED, isAPIError } = await import("./better-auth.ts");
    const api = await this.#api();
    const failed = (code: string): Promise<void> =>
      recordFailedSignIn(db, visit, { way: "password", email: body.email, code });
    const signedIn = await limitingGuesses(db, visit, body.email, () =>
      api.signInEmail({ body, headers: visit.headers, returnHeaders: true }).catch((error: unknown) => {
        // The password was right, so this must not count as a guess.
        if (isAPIError(error) && error.body?.code === DISABLED) return null;
        if (!isAPIError(error) || error.body?.code !== "INVALID_EMAIL_OR_PASSWORD") throw error;
        throw new Problem("unauthenticated", "The email address or the password is wrong.", {
          fix: "Try again, or ask an admin for a new password.",
        });
      }),
    ).catch(async (error: unknown) => {
      if (isProblem(error) && error.code === "unauthenticated") await failed("wrong_password");
      if (isProblem(error) && error.code === "too-many-requests") await failed("too_many_tries");
      throw error;
    });
    if (!signedIn) {
      await failed(DISABLED);
      throw new Problem("forbidden", "This account is disabled.", { fix: "Ask an admin." });
    }
    passCookies(signedIn.headers, visit);
    const user = await getUser(db, Number(signedIn.response.user.id));
    return { actor: actorOf(user), user, offersOidc: this.#offersOidc };
  }

  async signOut(visit: Visit): Promise<void> {
    const api = await this.#api();
    passCookies((await api.signOut({ headers: visit.headers, returnHeaders: true })).headers, visit);
  }

  async changePassword(visit: Visit, { actor, user }: Session, change: PasswordChange): Promise<void> {
    const { db } = this.#services.store;
    const current = user && actor?.via === "session" ? await readPasswordHash(db, user.id) : null;
    if (!user || current === null) {
      throw new Problem("conflict", "Only a signed-in user who has a password can change it.", {
        fix: "An admin can set one.",
      });
    }
    await limitingGuesses(db, visit, user.email, async () => {
      if (!(await isPasswordOf(current, change.currentPassword)))
        throw fieldProblem("currentPassword", "That is not your password.", "Type it again.");
    });
    const hash = await hashPassword(change.newPassword);
    const own = await (await this.#api()).getSession({ headers: visit.headers });
    await db.$transaction(async (tx) => {
      await lockUsers(tx);
      await savePasswordHash(tx, user.id, hash);
      await endSessions(tx, user.id, Number(own?.session.id ?? 0));
      await audit(tx, { actor: user.email, action: "change-password", outcome: "succeeded" });
    });
  }
}
