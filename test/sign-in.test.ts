import { once } from "node:events";
import { request } from "node:http";
import { createServer } from "node:https";
import { join } from "node:path";
import { afterAll, beforeAll, expect, test } from "vitest";
import { ATTEMPT_LIMITS } from "../server/accounts/passwords.ts";
import { freePort } from "../server/platform/local-postgres/scratch-cluster.ts";
import { createScratchFolder } from "../server/platform/local-postgres/scratch-folder.ts";
import { makeCertificate } from "./certificates.ts";
import { runCommand, startCommand } from "./command.ts";
import { send } from "./http.ts";
import { startProvider } from "./oidc-provider.ts";
import { startServer } from "./postgres.ts";
import { loginOf, Product } from "./product.ts";

// The real command, behind a real TLS proxy. The tests share one store, and run in order.

let server;
let folder;
let provider;
let proxy;
let product;
let env;
let origin;
let ca;
let adminPassword;
let addressCount = 0;

/** The proxy takes `x-client` for the address that it heard from. */
function startProxy({ key, certificate }, port) {
  return createServer({ key, cert: certificate }, (incoming, outgoing) => {
    const { "x-client": client, "x-forwarded-for": claimed, ...rest } = incoming.headers;
    const forwarded = {
      "x-forwarded-for": [claimed ?? [], client].flat().join(", "),
      "x-forwarded-proto": "https",
    };
    const options = { host: "127.0.0.1", port, path: incoming.url, method: incoming.method };
    incoming.pipe(
      request({ ...options, headers: { ...rest, ...forwarded } }, (answer) =>
        answer.pipe(outgoing.writeHead(answer.statusCode, answer.headers)),
      ),
    );
  }).listen(0, "127.0.0.1");
}

const call = (method, path, body, headers = {}) =>
  send(`${origin}/api/v1${path}`, {
    method,
    body,
    ca,
    headers: { origin, "x-client": `192.0.2.${++addressCount % 250}`, ...headers },
  });
const signIn = (login, headers = {}) => call("POST", "/session", login, headers);
const roleOf = async (headers) =>
  (await call("GET", "/session", undefined, headers)).body.actor?.role ?? null;

async function leafwatch(line, input = "") {
  const { child, exited } = startCommand(line.split(" "), env);
  child.stdin.end(input);
  const { code, stdout, stderr } = await exited;
  expect(code, stderr).toBe(0);
  return stdout.trim();
}

async function addUser(name, role) {
  await leafwatch(`users add ${loginOf(name).email} --role ${role} --password-stdin`, loginOf(name).password);
  return (await signIn(loginOf(name))).cookie;
}

beforeAll(async () => {
  [server, folder, provider] = await Promise.all([startServer(), createScratchFolder(), startProvider()]);
  const certificate = await makeCertificate(folder.path, "proxy", {
    commonName: "proxy",
    altNames: "IP:127.0.0.1",
  });
  const port = await freePort();
  proxy = startProxy(certificate, port);
  await once(proxy, "listening");
  [origin, ca] = [`https://127.0.0.1:${proxy.address().port}`, certificate.certificate];
  env = { LEAFWATCH_DATABASE_URL: server.url, LEAFWATCH_DATA_DIR: join(folder.path, "data") };
  const settings = {
    ...provider.settings,
    LEAFWATCH_PUBLIC_URL: origin,
    LEAFWATCH_OIDC_DEFAULT_ROLE: "viewer",
    LEAFWATCH_OIDC_TRUST_EMAIL: "true",
  };
  product = new Product(env.LEAFWATCH_DATA_DIR, port, { ...env, ...settings });
  await product.start();
});
afterAll(async () => {
  proxy?.close().closeAllConnections();
  await product?.stop();
  await Promise.all([server?.stop(), provider?.stop(), folder?.remove()]);
});

test("with no admin it listens on no other address, and answers no proxy", async () => {
  for (const exposed of [
    { LEAFWATCH_HOST: "0.0.0.0" },
    { LEAFWATCH_PUBLIC_URL: "https://leafwatch.example.com" },
  ]) {
    expect(await runCommand(["serve"], { ...env, ...exposed, LEAFWATCH_PORT: "0" })).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("only once it has an admin"),
    });
  }
  expect((await send(`${product.url}/api/v1/servers`)).status).toBe(200);
  expect((await call("GET", "/servers")).status).toBe(403);
});

test("the first admin closes the open door, and signs in through the proxy with a secure cookie", async () => {
  adminPassword = await leafwatch("users add admin@example.com --role admin");
  expect((await send(`${product.url}/api/v1/servers`)).status).toBe(401);
  expect((await send(`${origin}/runs`, { ca, headers: { "x-client": "192.0.2.1" } })).headers.location).toBe(
    "/sign-in?next=%2Fruns",
  );

  const { headers, cookie } = await signIn({ email: "ADMIN@example.com", password: adminPassword });
  expect(headers["set-cookie"][0]).toMatch(/^__Secure-(?=.*; HttpOnly)(?=.*; Secure)(?=.*; SameSite=Lax)/);
  expect(await roleOf({ cookie })).toBe("admin");
  expect(
    (await call("PUT", "/maintenance-pause", { paused: true }, { cookie, origin: "https://example.com" }))
      .status,
  ).toBe(403);
  await call("DELETE", "/session", undefined, { cookie });
  expect(await roleOf({ cookie })).toBeNull();
});

test("guesses are limited, also when sent at once or with a made-up address, and others still get in", async () => {
  await addUser("guessed", "viewer");
  const guess = (at) =>
    signIn(
      { ...loginOf("guessed"), password: `guess ${at}` },
      { "x-client": "198.51.100.1", "x-forwarded-for": `203.0.113.${at}` },
    );
  const answers = await Promise.all([...Array(ATTEMPT_LIMITS.emailAndAddress + 3).keys()].map(guess));
  expect(answers.map(({ status }) => status).sort()).toEqual([
    ...Array(ATTEMPT_LIMITS.emailAndAddress).fill(401),
    429,
    429,
    429,
  ]);
  const refused = await signIn(loginOf("guessed"), { "x-client": "198.51.100.1" });
  expect([refused.status, Number(refused.headers["retry-after"]) > 0]).toEqual([429, true]);
  expect((await signIn(loginOf("guessed"))).status).toBe(200);
});

test("a disabled user's right password counts towards no lock-out", async () => {
  await addUser("away", "viewer");
  const setDisabled = (value) =>
    server.query(
      `UPDATE leafwatch.users SET is_disabled = ${value} WHERE email = '${loginOf("away").email}'`,
    );
  const status = async () => (await signIn(loginOf("away"), { "x-client": "198.51.100.2" })).status;
  await setDisabled(true);
  for (let tries = 0; tries <= ATTEMPT_LIMITS.emailAndAddress; tries += 1) expect(await status()).toBe(403);
  await setDisabled(false);
  expect(await status()).toBe(200);
});

test("a token follows its owner's role, makes no other token, and ends with its revocation or its time", async () => {
  await addUser("owner", "operator");
  const add = async (more) => ({
    authorization: `Bearer ${await leafwatch(`tokens add ci --user owner@example.com ${more}`)}`,
  });
  const [lasting, brief] = [await add("--role operator"), await add("--expires-in-days 1")];
  expect([await roleOf(lasting), await roleOf(brief)]).toEqual(["operator", "viewer"]);
  expect((await call("POST", "/tokens", { name: "more" }, lasting)).status).toBe(403);
  await leafwatch("users change owner@example.com --role viewer");
  expect(await roleOf(lasting)).toBe("viewer");

  await leafwatch("tokens revoke 1");
  await server.query("UPDATE leafwatch.api_tokens SET expires_at = now()");
  const refusal = async (headers) => (await call("GET", "/servers", undefined, headers)).body.error.message;
  expect([await refusal(lasting), await refusal(brief)]).toEqual([
    "That token is unknown, or was revoked.",
    "That token has expired.",
  ]);
});

test("reset-admin lets a locked-out admin in, and ends the old password and sessions", async () => {
  const old = { email: "admin@example.com", password: adminPassword };
  const { cookie } = await signIn(old);
  await server.query("UPDATE leafwatch.users SET role = 'viewer' WHERE id = 1");
  const password = await leafwatch("users reset-admin admin@example.com");
  expect([await roleOf({ cookie }), (await signIn(old)).status]).toEqual([null, 401]);
  expect((await signIn({ ...old, password })).body.actor.role).toBe("admin");
});

/** Follows the redirects as a browser would, and gives where Leafwatch sends it in the end. */
async function throughProvider(claims, { next = "/runs", keepsCookie = true } = {}) {
  provider.claims = claims;
  const started = await call("POST", "/session/oidc", { next });
  const back = new URL((await send(started.body.url)).headers.location);
  expect(back.origin).toBe(origin);
  const { headers, cookie } = await call(
    "GET",
    `/session/oidc/callback${back.search}`,
    undefined,
    keepsCookie ? { cookie: started.cookie } : {},
  );
  return { location: headers.location, role: await roleOf({ cookie }) };
}

const REFUSED = { location: expect.stringMatching(/^\/sign-in\?error=/), role: null };
const verified = (sub, name) => ({ sub, email: `${name}@example.com`, email_verified: true });

test.each([
  ["a newcomer", verified("1", "new"), {}, { location: "/runs", role: "viewer" }],
  ["a known address", verified("2", "admin"), {}, { location: "/runs", role: "admin" }],
  ["a claimed role", { ...verified("3", "bold"), role: "admin" }, {}, { location: "/runs", role: "viewer" }],
  ["a link to elsewhere", verified("1", "new"), { next: "//example.com" }, { location: "/", role: "viewer" }],
  ["an unverified known address", { ...verified("4", "owner"), email_verified: false }, {}, REFUSED],
  ["an unverified newcomer", { ...verified("5", "shy"), email_verified: false }, {}, REFUSED],
  [
    "no word on verification",
    { sub: "6", email: "quiet@example.com" },
    {},
    { location: "/runs", role: "viewer" },
  ],
  ["a denial as text", { ...verified("7", "owner"), email_verified: "false" }, {}, REFUSED],
  ["a token for another client", { ...verified("1", "new"), aud: "another" }, {}, REFUSED],
  ["another browser's callback", verified("1", "new"), { keepsCookie: false }, REFUSED],
])("OIDC with %s", async (_, claims, options, expected) => {
  expect(await throughProvider(claims, options)).toEqual(expected);
});

test("OIDC admits no disabled user, and no secret is in the log or kept from the provider", async () => {
  await leafwatch("users change new@example.com --disable");
  expect(await throughProvider(verified("1", "new"))).toEqual(REFUSED);
  expect(
    await server.query(
      "SELECT FROM leafwatch.accounts WHERE coalesce(access_token, id_token, refresh_token) IS NOT NULL",
    ),
  ).toEqual([]);
  expect(product.log).not.toMatch(RegExp(`${adminPassword}|own password|the-client-secret|lw_\\w{64}`));
  for (const line of product.log.trim().split("\n")) expect(JSON.parse(line)).toHaveProperty("level");
});

test("the failures above are in the audit log, without anything that a visitor wrote", async () => {
  await signIn({ email: "typed-password@here.example", password: "wrong" });
  await call("GET", "/session/oidc/callback?error=typed-password");
  const failures = await server.query(`SELECT concat_ws(' ', actor, sum(count), detail) AS line
    FROM leafwatch.audit_entries WHERE action = 'failed-sign-in' GROUP BY actor, detail`);
  expect(failures.map(({ line }) => line)).toEqual(
    expect.arrayContaining([
      "guessed@example.com 5 With a password. The password was wrong.",
      "guessed@example.com 4 With a password. There had been too many tries.",
      "away@example.com 6 With a password. The account is disabled.",
      "unknown 1 With a password. No account has that email address.",
      "owner@example.com 2 Through OIDC. The provider has not verified the email address.",
      "unknown 1 Through OIDC. The provider has not verified the email address.",
      "new@example.com 1 Through OIDC. The account is disabled.",
      expect.stringMatching(/^unknown \d Through OIDC\. The sign-in took too long/),
    ]),
  );
  expect(JSON.stringify(await server.query("SELECT * FROM leafwatch.audit_entries"))).not.toMatch(
    /typed-password|shy@/,
  );
});
