import { execFileSync } from "node:child_process";
import { chmodSync, chownSync, readFileSync, statSync } from "node:fs";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, expect, test, vi } from "vitest";
import { startServer } from "../../../test/postgres.ts";
import { readOne, withSession } from "./session.ts";
import { identifier, sql } from "./sql.ts";

let plain;
let secure;
let certificate;
let strangerCertificate;

function selfSigned(dir, name) {
  const [key, crt] = [join(dir, `${name}.key`), join(dir, `${name}.crt`)];
  const subject = ["-subj", "/CN=localhost", "-addext", "subjectAltName=DNS:localhost"];
  execFileSync(
    "openssl",
    ["req", "-x509", "-newkey", "rsa:2048", "-nodes", ...subject, "-keyout", key, "-out", crt],
    { stdio: "ignore" },
  );
  const { uid, gid } = statSync(dir);
  for (const file of [key, crt]) chownSync(file, uid, gid);
  chmodSync(key, 0o600);
  return readFileSync(crt, "utf8");
}

beforeAll(async () => {
  [plain, secure] = await Promise.all([1, 2].map(() => startServer({ extension: false })));
  certificate = selfSigned(secure.dataDir, "server");
  strangerCertificate = selfSigned(secure.dataDir, "stranger");
  await secure.restart({ ssl: "on" });
});
afterAll(() => Promise.all([plain?.stop(), secure?.stop()]));
afterEach(() => vi.unstubAllEnvs());

const ask = (connection, statement) =>
  withSession(connection, undefined, (session) => readOne(session, statement));
const usesTls = async (server, overrides) =>
  (
    await ask(
      { ...server.connection, ...overrides },
      sql`SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()`,
    )
  ).ssl;

test("each TLS mode means what it means to libpq", async () => {
  expect(await usesTls(plain, { sslMode: "prefer" })).toBe(false);
  expect(await usesTls(secure, { sslMode: "prefer" })).toBe(true);
  expect(await usesTls(secure, { sslMode: "allow" })).toBe(false);
  expect(await usesTls(secure, { sslMode: "require" })).toBe(true);
  await expect(usesTls(plain, { sslMode: "require" })).rejects.toThrow("does not offer TLS");

  const trusted = { sslRootCertificate: certificate };
  expect(await usesTls(secure, { ...trusted, sslMode: "verify-ca" })).toBe(true);
  expect(await usesTls(secure, { ...trusted, sslMode: "verify-full", host: "localhost" })).toBe(true);
  await expect(usesTls(secure, { ...trusted, sslMode: "verify-full" })).rejects.toThrow(
    "certificate was not accepted",
  );
  await expect(usesTls(secure, { sslMode: "verify-full", host: "localhost" })).rejects.toThrow(
    "certificate was not accepted",
  );
  await expect(usesTls(secure, { sslMode: "verify-ca" })).rejects.toThrow("needs the certificate");
  await expect(
    usesTls(secure, { sslMode: "require", sslRootCertificate: strangerCertificate }),
  ).rejects.toThrow("not accepted");
});

test("nothing is taken from this process's PG* variables", async () => {
  vi.stubEnv("PGPASSWORD", plain.connection.password);
  vi.stubEnv("PGOPTIONS", "-c work_mem=77MB");
  vi.stubEnv("PGAPPNAME", "other");
  await expect(ask({ ...plain.connection, password: null }, sql`SELECT 1`)).rejects.toThrow("none was given");
  const settings = sql`SELECT current_setting('work_mem') AS memory, current_setting('application_name') AS name`;
  expect(await ask(plain.connection, settings)).toEqual({ memory: "4MB", name: "leafwatch" });
});

test("a statement cannot write, runs out of time, and leaves no transaction open", async () => {
  await withSession(plain.connection, undefined, async (session) => {
    await expect(session.read(sql`CREATE TABLE public.t ()`)).rejects.toMatchObject({ code: "25006" });
    await expect(session.read(sql`SELECT pg_sleep(60)`, 100)).rejects.toMatchObject({ code: "57014" });
    const { pid } = await readOne(session, sql`SELECT pg_backend_pid() AS pid`);
    const states = await plain.query("SELECT state, backend_xmin FROM pg_stat_activity WHERE pid = $1", [
      pid,
    ]);
    expect(states).toEqual([{ state: "idle", backend_xmin: null }]);
  });
});

test("names and values stay text, and sizes past 32 bits stay whole", async () => {
  const text = String.raw`a'; --\' "é" $1`;
  const row = await ask(
    plain.connection,
    sql`SELECT ${text} AS ${identifier(text)}, 1-${-1} AS two, 262144::int8 * 8192 AS size`,
  );
  expect(row).toEqual({ [text]: text, two: 2, size: 2 ** 31 });
});

test("a server that is down is named, with what to check", async () => {
  await secure.shutDown();
  await expect(ask(secure.connection, sql`SELECT 1`)).rejects.toMatchObject({
    message: `Nothing is listening at 127.0.0.1, port ${secure.connection.port}.`,
    fix: expect.stringContaining("listen_addresses"),
  });
});
