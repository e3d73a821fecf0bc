import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, afterEach, beforeAll, describe, expect, test, vi } from "vitest";
import { makeCertificate, openssl, revoke, serveTls } from "../../../test/certificates.ts";
import { openLeafwatch } from "../../../test/leafwatch.ts";
import { startServer } from "../../../test/postgres.ts";
import { addLoginRules, arrive, expectArrival, openTerminal } from "../../../test/psql-oracle.ts";
import { readConnectionString } from "../../fleet/api.ts";
import { connect } from "./connect.ts";
import { connectionInput } from "./model.ts";

const [TLS, PLAIN] = [{ tls: true }, { tls: false }];
const HOLDER = { user: "holder", client: "/CN=holder" };
const UNTRUSTED = "certificate was not accepted";
const made = {};
const servers = {};
let dir;

beforeAll(async () => {
  dir = await mkdtemp(join(tmpdir(), "leafwatch-test-"));
  const make = async (name, options) => {
    made[name] = await makeCertificate(dir, name, { commonName: name, ...options });
  };
  await make("ca", { isAuthority: true });
  await make("other-ca", { isAuthority: true });
  await make("server", { issuer: made.ca, altNames: "DNS:localhost,DNS:*.db.invalid" });
  await make("self", { commonName: "127.0.0.1" });
  await make("holder", { issuer: made.ca });
  await make("bystander", { issuer: made.ca });
  await make("forged", { commonName: "holder", issuer: made["other-ca"] });
  await revoke(made.server, made.ca);
  await revoke(made.bystander, made.ca);
  const key = ["-in", made.holder.keyPath, "-out"];
  await openssl("pkey", "-aes256", "-passout", "pass:open", ...key, join(dir, "locked.key"));
  await openssl("pkcs8", "-topk8", "-nocrypt", "-outform", "DER", ...key, join(dir, "holder.pk8"));

  for (const name of ["plain", "signed", "self"]) {
    servers[name] = await startServer();
    await servers[name].query("CREATE ROLE me LOGIN PASSWORD 'secret' IN ROLE pg_monitor");
  }
  for (const role of ["holder", "only_tls", "only_plain", "trusted", "cleartext"])
    await servers.signed.query(`CREATE ROLE ${role} LOGIN PASSWORD 'secret' IN ROLE pg_monitor`);
  await addLoginRules(
    servers.signed,
    ...["hostssl all holder all cert", "host all holder all reject"],
    ...["hostnossl all only_tls all reject", "hostssl all only_plain all reject"],
    ...["host all trusted all trust", "host all cleartext all password"],
  );
  await serveTls(servers.signed, made.server, made.ca);
  await serveTls(servers.self, made.self, made.ca);
});
afterAll(async () => {
  await Promise.all(Object.values(servers).map((server) => server.stop()));
  await rm(dir, { recursive: true });
});
afterEach(() => vi.unstubAllEnvs());

/** `./` stands for the folder of certificates. */
const textFor = (name, more) =>
  `host=localhost port=${servers[name].connection.port} dbname=postgres user=me password=secret ${more.replaceAll("./", `${dir}/`)}`;

describe("as psql", () => {
  test.each([
    ["plain", "", PLAIN],
    ["plain", "sslmode=disable", PLAIN],
    ["plain", "sslmode=allow", PLAIN],
    ["plain", "sslmode=prefer", PLAIN],
    ["plain", "sslmode=require", "does not offer TLS"],
    ["plain", "sslmode=verify-ca sslrootcert=./ca.crt", "does not offer TLS"],
    ["plain", "sslmode=verify-full sslrootcert=./ca.crt", "does not offer TLS"],
    ["plain", "password=wrong", "refused the password"],
    ["self", "", TLS],
    ["self", "sslmode=disable", PLAIN],
    ["self", "sslmode=allow", PLAIN],
    ["self", "sslmode=prefer", TLS],
    ["self", "sslmode=require", TLS],
    ["self", "sslmode=verify-ca", "there is no file"],
    ["self", "sslmode=verify-full", "there is no file"],
    ["self", "sslmode=verify-ca sslrootcert=./self.crt", TLS],
    ["self", "sslmode=verify-full sslrootcert=./self.crt", "not for localhost"],
    ["self", "sslmode=verify-full sslrootcert=./self.crt host=127.0.0.1", TLS],
    ["self", "sslmode=verify-full sslrootcert=system host=127.0.0.1", UNTRUSTED],
    ["signed", "sslmode=verify-full sslrootcert=./ca.crt", TLS],
    ["signed", "sslmode=verify-full sslrootcert=./ca.crt host=127.0.0.1", "not for 127.0.0.1"],
    ["signed", "sslmode=verify-ca sslrootcert=./ca.crt host=127.0.0.1", TLS],
    ["signed", "sslmode=verify-full sslrootcert=./ca.crt host=One.db.invalid hostaddr=127.0.0.1", TLS],
    [
      "signed",
      "sslmode=verify-full sslrootcert=./ca.crt host=a.b.db.invalid hostaddr=127.0.0.1",
      "not for a.b",
    ],
    ["signed", "sslmode=verify-full sslrootcert=./other-ca.crt", UNTRUSTED],
    ["signed", "sslmode=verify-ca sslrootcert=./other-ca.crt", UNTRUSTED],
    ["signed", "sslmode=require sslrootcert=./other-ca.crt", UNTRUSTED],
    ["signed", "sslmode=prefer sslrootcert=./other-ca.crt", PLAIN],
    ["signed", "sslmode=prefer sslrootcert=./other-ca.crt user=only_tls", UNTRUSTED],
    ["signed", "sslmode=require sslrootcert=./absent.crt", TLS],
    ["signed", "sslmode=verify-ca sslrootcert=./ca.key", "not a certificate in PEM form"],
    ["signed", "sslmode=verify-ca sslrootcert=./ca.crt sslcrl=./server.crt.crl", "revoked"],
    ["signed", "sslmode=verify-ca sslrootcert=./ca.crt sslcrl=./bystander.crt.crl", TLS],
    ["signed", "sslmode=require sslrootcert=system", "only with sslmode=verify-full"],
    ["signed", "sslmode=allow user=only_tls", TLS],
    ["signed", "sslmode=disable user=only_tls", "pg_hba.conf"],
    ["signed", "sslmode=prefer user=only_plain", PLAIN],
    ["signed", "sslmode=require user=only_plain", "pg_hba.conf"],
    ["signed", "sslmode=require sslnegotiation=direct", TLS],
    ["signed", "sslnegotiation=direct", "insists on TLS"],
    ["signed", "channel_binding=require", TLS],
    ["signed", "channel_binding=disable", TLS],
    ["signed", "channel_binding=require sslmode=disable", "Channel binding is required"],
    ["signed", "channel_binding=require user=trusted", "Channel binding is required"],
    ["signed", "channel_binding=require user=cleartext", "Channel binding is required"],
    ["signed", "user=cleartext", TLS],
    ["signed", "user=holder sslcert=./holder.crt sslkey=./holder.key", HOLDER],
    ["signed", "user=holder sslcert=./holder.crt sslkey=./holder.pk8", HOLDER],
    ["signed", "user=holder sslcert=./holder.crt sslkey=./locked.key sslpassword=open", HOLDER],
    ["signed", "user=holder sslcert=./holder.crt sslkey=./locked.key sslpassword=shut", "not be decrypted"],
    ["signed", "user=holder sslcert=./holder.crt sslkey=./bystander.key", "does not belong"],
    ["signed", "user=holder sslcert=./holder.crt", "no key"],
    [
      "signed",
      "user=holder sslcert=./holder.crt sslkey=./holder.key sslcertmode=disable",
      "client certificate",
    ],
    ["signed", "user=holder sslcert=./bystander.crt sslkey=./bystander.key", "issued for this role"],
    [
      "signed",
      "user=holder sslcert=./forged.crt sslkey=./forged.key",
      "did not accept the client certificate",
    ],
    ["signed", "user=holder", "Give a client certificate"],
  ])("the %s server, with %j", async (name, more, expected) => {
    await (await openTerminal(servers.plain)).agree(textFor(name, more), expected);
  });

  test("sslrootcert=system verifies against the system's roots", async () => {
    const terminal = await openTerminal(servers.plain);
    const text = textFor("signed", "sslmode=verify-full sslrootcert=system");
    await terminal.agree(text, UNTRUSTED);
    const env = { SSL_CERT_FILE: made.ca.certificatePath };
    vi.stubEnv("SSL_CERT_FILE", env.SSL_CERT_FILE);
    await terminal.agree(text, TLS, env);
    await terminal.agree(textFor("signed", "sslrootcert=system host=127.0.0.1"), "not for 127.0.0.1", env);
  });

  test("certificates come from variables, or from ~/.postgresql", async () => {
    const terminal = await openTerminal(servers.plain);
    const text = textFor("signed", "user=holder sslmode=verify-full");
    const { certificatePath, keyPath, certificate, key } = made.holder;
    const env = { PGSSLROOTCERT: made.ca.certificatePath, PGSSLCERT: certificatePath, PGSSLKEY: keyPath };
    await terminal.agree(text, HOLDER, env);
    await terminal.write(".postgresql/root.crt", made["other-ca"].certificate + made.ca.certificate);
    await terminal.write(".postgresql/postgresql.crt", certificate.replaceAll("\n", "\r\n"));
    await terminal.write(".postgresql/postgresql.key", key);
    await terminal.agree(text, HOLDER);
    await terminal.write(".postgresql/postgresql.key", key, 0o644);
    await terminal.agree(text, "chmod 600");
  });
});

describe("a registered server", () => {
  const stored = (name, more = {}) => ({
    ...{ password: null, sslKey: null },
    ...connectionInput.parse({ ...readConnectionString(textFor(name, "")), ...more }),
  });

  test("takes a snapshot's connection from its stored PEM text", async ({ onTestFinished }) => {
    const leafwatch = await openLeafwatch(servers.plain);
    onTestFinished(() => leafwatch.close());
    const connection = stored("signed", {
      ...{ user: "holder", password: null, sslMode: "verify-full", sslRootCertificate: made.ca.certificate },
      ...{ sslCertificate: made.holder.certificate, sslKey: made.holder.key },
    });
    const { id } = await leafwatch.add(connection);
    expect(await leafwatch.api.testServer(id)).toMatchObject({ connected: true });
    const wrong = await leafwatch.add({ ...connection, sslRootCertificate: made["other-ca"].certificate });
    expect(JSON.stringify(await leafwatch.api.testServer(wrong.id))).toContain(UNTRUSTED);
  });

  test("gets nothing from the process's variables or home folder", async () => {
    const terminal = await openTerminal(servers.plain);
    await terminal.write(".postgresql/root.crt", made.ca.certificate);
    await terminal.write(".postgresql/postgresql.crt", made.holder.certificate);
    await terminal.write(".postgresql/postgresql.key", made.holder.key);
    await terminal.write(".pg_service.conf", "[own]\npassword=secret\n");
    const env = {
      ...{
        HOME: terminal.home,
        PGSERVICE: "own",
        PGPASSFILE: await terminal.write(".pgpass", "*:*:*:*:secret"),
      },
      ...{ PGHOST: terminal.home, PGPORT: `${servers.plain.connection.port}`, PGDATABASE: "template1" },
      ...{ PGUSER: "trusted", PGSSLMODE: "disable", PGSSLNEGOTIATION: "direct", PGREPLICATION: "true" },
      ...{ PGOPTIONS: "-c work_mem=77kB", PGAPPNAME: "theirs", PGCLIENT_ENCODING: "LATIN1", PGBINARY: "1" },
      ...{ PGSSLCERT: made.holder.certificatePath, PGSSLKEY: made.holder.keyPath },
      ...{ PGSSLROOTCERT: made.ca.certificatePath },
    };
    for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value);
    // The password file first: node-postgres skips it when PGPASSWORD is set.
    for (const variable of [undefined, "secret"]) {
      vi.stubEnv("PGPASSWORD", variable);
      for (const password of [null, ""])
        expectArrival(await arrive(stored("signed", { password })), "none was given");
    }
    expect(readConnectionString("postgres:///app")).toEqual({ database: "app" });
    expect(readConnectionString("sslrootcert=system")).toEqual({
      sslMode: "verify-full",
      sslRootCertificate: null,
    });
    expect(await arrive(stored("signed"))).toEqual({
      ...{ port: servers.signed.connection.port, database: "postgres", user: "me" },
      ...{ socket: false, tls: true, client: null },
    });
    expectArrival(await arrive(stored("signed", { user: "holder" })), "Give a client certificate");
    expectArrival(await arrive(stored("signed", { sslMode: "verify-full" })), UNTRUSTED);
    expectArrival(await arrive(stored("signed", { sslMode: "verify-ca" })), "needs the certificate");
    const client = await connect(stored("plain"));
    const { rows } = await client.query(
      "SELECT name, setting FROM pg_settings WHERE source = 'client' ORDER BY 1",
    );
    await client.end();
    expect(rows).toEqual([
      { name: "application_name", setting: "leafwatch" },
      { name: "client_encoding", setting: "UTF8" },
    ]);
  });

  test.each(["sslrootcert", "sslcrl", "sslcert", "sslkey", "passfile", "service"])(
    "cannot use %s",
    (keyword) => {
      const read = (path) => () => readConnectionString(`postgres://me@db/app?${keyword}=${path}`);
      for (const path of [made.ca.certificatePath, join(dir, "absent")])
        expect(read(path)).toThrow(`A registered server reads no local files, so it cannot use ${keyword}.`);
    },
  );

  test("never reads a path that stands in place of PEM text", async () => {
    const good = { user: "holder", sslMode: "verify-full" };
    const paths = {
      sslRootCertificate: made.ca.certificatePath,
      sslCertificate: made.holder.certificatePath,
      sslKey: made.holder.keyPath,
    };
    for (const [field, path] of Object.entries(paths)) good[field] = await readFile(path, "utf8");
    expectArrival(await arrive(stored("signed", good)), HOLDER);
    for (const [field, path] of Object.entries(paths)) {
      expect(() => stored("signed", { ...good, [field]: path })).toThrow("in place of its path");
      expectArrival(await arrive({ ...stored("signed", good), [field]: path }), "PEM form");
    }
  });
});
