import fc from "fast-check";
import pg from "pg";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { startServer } from "../../../../test/postgres.ts";
import { addLoginRules, expectArrival, openTerminal } from "../../../../test/psql-oracle.ts";
import { IS_LONG } from "../../../../test/suite.ts";
import { freePort } from "../../local-postgres/scratch-cluster.ts";

const ODD = String.raw`o:d\d é'"*`;
const PASSWORDS = { me: "a b", hash: "12#b", plain: "secret", [ODD]: ODD };
const ME = { user: "me", database: "app" };
let server, port, at, socketDir;

beforeAll(async () => {
  server = await startServer();
  port = server.connection.port;
  at = `host=127.0.0.1 port=${port}`;
  for (const [role, password] of Object.entries(PASSWORDS))
    await server.query(
      `CREATE ROLE ${pg.escapeIdentifier(role)} LOGIN PASSWORD ${pg.escapeLiteral(password)}`,
    );
  await server.query("CREATE ROLE trusted LOGIN; CREATE ROLE kerberos LOGIN");
  for (const name of ["app", "a/b", "me", ODD]) await server.createDatabase(name);
  await addLoginRules(server, "host all trusted all trust", "host all kerberos all gss");
  await server.restart();
  const [{ folder }] = await server.query("SELECT current_setting('unix_socket_directories') AS folder");
  socketDir = folder.replaceAll('"', "");
});
afterAll(() => server?.stop());

const fill = (text) =>
  text
    .replaceAll("$AT", at)
    .replaceAll("$PORT", port)
    .replaceAll("$SOCKET", socketDir)
    .replaceAll("$ENCODED", encodeURIComponent(socketDir));

describe("a string means what it does to psql", () => {
  test.each([
    ["host=localhost port=$PORT dbname=app user=me password='a b'", { ...ME, tls: false }],
    ["postgres://hash:12#b@localhost:$PORT/app", { user: "hash" }],
    ["postgres://trusted@localhost:$PORT/a%2Fb", { database: "a/b" }],
    ["postgres://trusted@localhost:$PORT/a/b", { database: "a/b" }],
    ["postgres://trusted@localhost:$PORT/app?sslmode=requre", '"requre"'],
    ["postgresql://me:a%20b@127.0.0.1:$PORT", { database: "me" }],
    ["postgres://me:a+b@127.0.0.1:$PORT/app", "refused the password"],
    ["postgres://me:a b@127.0.0.1:$PORT/app", "%20"],
    ["postgres://trusted@[127.0.0.1]:$PORT/app? user = me &password=a%20b&", ME],
    ["postgres://x:y@127.0.0.1/z?port=$PORT&user=me&password=a%20b&dbname=app", ME],
    ["postgres://trusted@127.0.0.1:$PORT/app?ssl=true", "does not offer TLS"],
    ["postgres://trusted@127.0.0.1:$PORT/app?sslmode", "NAME=VALUE"],
    ["postgres://trusted@127.0.0.1:$PORT/app?port=$PORT&&", "NAME=VALUE"],
    ["postgres://trusted@127.0.0.1:$PORT/app%00", "%25"],
    ["postgres://me:a%20b@$ENCODED:$PORT/app", { ...ME, socket: true }],
    ["host=$SOCKET port=$PORT user=me password=a\\ b sslmode=verify-full", { socket: true, tls: false }],
    ["$AT\tuser = me\fpassword\n=\v'a b'dbname=app", ME],
    ["$AT user=x dbname=x user=trusted dbname=app\\", { user: "trusted", database: "app" }],
    ["$AT user=trusted dbname=app\\ ", 'no database "app "'],
    ["$AT user=me password='a b' dbname=''", { database: "me" }],
    ['$AT user=trusted dbname="app"', "has no database"],
    ["$AT user=trusted dbname=APP", "letter case"],
    ["$AT user=trusted DBNAME=app", '"DBNAME"'],
    ["$AT user=trusted dbname=app sslmode=''", "Unknown sslmode"],
    ["$AT user=trusted dbname=app requiressl=1", "does not offer TLS"],
    ["$AT user=trusted dbname=app application_name=x connect_timeout=5 keepalives=0", { user: "trusted" }],
    ["host=unused.invalid hostaddr=127.0.0.1 port=$PORT user=trusted dbname=app", { user: "trusted" }],
    ["hostaddr=localhost port=$PORT user=trusted dbname=app", "not a numeric address"],
    ["host=127.0.0.1 port=' $PORT ' user=trusted dbname=app", { user: "trusted" }],
    ["host=127.0.0.1 port=$PORTx user=trusted dbname=app", "not a number"],
    ["$AT user=me dbname=app", "none was given"],
  ])("%j", async (text, expected) => (await openTerminal(server)).agree(fill(text), expected));

  test.each([
    "psql URL",
    "psql 'URL'",
    'psql -d "URL"',
    "jdbc:URL",
    "DATABASE_URL=URL",
    'export DATABASE_URL="URL?schema=public"\r\n',
    "'URL'",
    '  "URL"\n',
    "URL\n",
    "URL?schema=public&connection_limit=5&pgbouncer=true",
    `psql "sslmode=prefer $AT dbname=app user=me password='a b'"`,
    `DSN="port=$PORT host=127.0.0.1 dbname=app user=me password='a b'"`,
  ])("pasted as %j", async (form) => {
    const terminal = await openTerminal(server);
    const url = `postgresql://me:a%20b@127.0.0.1:${port}/app`;
    const theirs = await terminal.psql(url);
    expectArrival(theirs, ME);
    expect(await terminal.ours(fill(form).replace(/\bURL/, url))).toEqual(theirs);
  });

  // Where psql finds no such database, its message still tells how it read the name.
  test.each([
    ["keywords", (raw) => `${at} user=trusted dbname=${raw}`, [..."ab'''\\\\  \t\"=é#"]],
    [
      "a URI",
      // Spaces around a pasted string are dropped on purpose.
      (raw) => `postgres://trusted@127.0.0.1:${port}/${raw}`.trimEnd(),
      [..."ab/#+&=:'\\é% ", "%20", "%2f", "%C3%A9", "%3F", "%25", "?dbname="],
    ],
  ])("any quoting in %s", async (_, toText, pieces) => {
    const terminal = await openTerminal(server);
    const nameIn = (said) => /database "(.*)"(?: does not exist|\. Check its name)/s.exec(said)?.[1] ?? null;
    const seen = { read: 0, refused: 0 };
    const numRuns = IS_LONG ? 250 : 50;
    await fc.assert(
      fc.asyncProperty(
        fc.string({ unit: fc.constantFrom(...pieces), minLength: 1, maxLength: 7 }),
        async (raw) => {
          const text = toText(raw);
          const [theirs, ours] = await Promise.all([terminal.psql(text), terminal.ours(text)]);
          // A name that the server received as broken UTF-8 is one that we refuse.
          fc.pre(!theirs.includes("\uFFFD"));
          expect(nameIn(ours), text).toBe(nameIn(theirs));
          seen[nameIn(ours) === null ? "refused" : "read"] += 1;
        },
      ),
      { seed: 5, numRuns },
    );
    expect(Math.min(seen.read, seen.refused)).toBeGreaterThan(numRuns / 10);
  });

  test("any password, in each place that can hold one", async () => {
    const terminal = await openTerminal(server);
    await server.query("CREATE ROLE changing LOGIN");
    const login = `${at} dbname=app user=changing`;
    const password = fc.string({ unit: fc.constantFrom(..."ab :/@?#&=%'\"\\,[]*é😀"), minLength: 1 });
    await fc.assert(
      fc.asyncProperty(password, async (secret) => {
        await server.query(`ALTER ROLE changing PASSWORD ${pg.escapeLiteral(secret)}`);
        const PGPASSFILE = await terminal.write("passwords", `*:*:*:*:${secret.replace(/[:\\]/g, "\\$&")}\n`);
        for (const [text, env] of [
          [`${login} password='${secret.replace(/['\\]/g, "\\$&")}'`],
          [`${login} password=${secret.replace(/['\\ ]/g, "\\$&")}`],
          [`postgres://changing:${encodeURIComponent(secret)}@127.0.0.1:${port}/app`],
          [login, { PGPASSFILE }],
        ])
          await terminal.agree(text, { user: "changing" }, env);
      }),
      { seed: 6, numRuns: IS_LONG ? 15 : 4 },
    );
  });

  test("a server that asks for Kerberos fails the connection, and not the process", async () => {
    const terminal = await openTerminal(server);
    expectArrival(await terminal.ours(`${at} user=kerberos dbname=app`), "such as Kerberos");
  });
});

describe("PG* variables", () => {
  test.each([
    ["", {}, ME],
    ["a/b", {}, { user: "me", database: "a/b" }],
    ["postgres://", {}, ME],
    ["postgres://hash:12#b@/me", {}, { user: "hash", database: "me" }],
    ["postgres://me:@localhost", {}, ME],
    ["dbname=''", {}, { database: "me" }],
    ["password=''", {}, "none was given"],
    ["", { PGHOST: "unused.invalid", PGHOSTADDR: "127.0.0.1" }, ME],
    ["", { PGSSLMODE: "require" }, "does not offer TLS"],
    ["sslmode=disable", { PGSSLMODE: "require" }, ME],
    ["", { PGSSLMODE: "requre" }, '"requre"'],
    ["", { PGREQUIRESSL: "1" }, "does not offer TLS"],
    ["", { PGPORT: "many" }, "not a number"],
    ["", { PGTARGETSESSIONATTRS: "standby" }, "asks for standby"],
    ["", { PGCHANNELBINDING: "require" }, "Channel binding is required"],
    ["", { PGREQUIREAUTH: "md5" }, "require_auth"],
    ["", { PGOPTIONS: "-c statement_timeout=5s", PGAPPNAME: "x", PGCONNECT_TIMEOUT: "5" }, ME],
  ])("%j with %j", async (text, env, expected) => {
    const usual = {
      PGHOST: "127.0.0.1",
      PGPORT: `${port}`,
      PGUSER: "me",
      PGPASSWORD: "a b",
      PGDATABASE: "app",
    };
    await (await openTerminal(server)).agree(text, expected, { ...usual, ...env });
  });
});

describe("the password file", () => {
  const login = () => `${at} user=me dbname=app`;

  test.each([
    ["127.0.0.1:$PORT:app:me:a b", ME],
    ["# *:*:*:*:wrong\n\nnonsense\n*:*:*:*:a b\r\n", ME],
    ["db:*:*:*:wrong\n*:1:*:*:wrong\n*:*:ap:*:wrong\n*:*:*:ME:wrong\n*:*:*:me:a b\n", ME],
    ["*:*:*:*:wrong\n127.0.0.1:$PORT:app:me:a b\n", "refused the password"],
    ["*:*:*:*:a\\ b:a note\n", ME],
    ["*:*:\\a\\p\\p:*:a b\n", ME],
    ["*:*:*:*:a b \n", "Spaces and quotes around a password count"],
    [" *:*:*:*:a b\n", "none was given"],
    ["127.*:*:*:*:a b\n\\*:*:*:*:a b\nlocalhost:*:*:*:a b\n", "none was given"],
    ["*:*:*:me\n", "none was given"],
    ["*:*:*:*:\n*:*:*:*:a b\n", "none was given"],
  ])("%j", async (content, expected) => {
    const terminal = await openTerminal(server);
    await terminal.write(".pgpass", fill(content));
    await terminal.agree(login(), expected);
  });

  test("escapes in each field", async () => {
    const terminal = await openTerminal(server);
    const field = ODD.replace(/[:\\]/g, "\\$&");
    await terminal.write(".pgpass", `*:*:${field}:${field}:${field}\n`);
    await terminal.agree(at, { user: ODD, database: ODD }, { PGUSER: ODD });
  });

  test("comes after a password, and from passfile, PGPASSFILE or home, in that order", async () => {
    const terminal = await openTerminal(server);
    const wrong = await terminal.write(".pgpass", "*:*:*:*:wrong");
    await terminal.write("right", "*:*:*:*:a b");
    await terminal.agree(login(), ME, { PGPASSWORD: "a b" });
    await terminal.agree(login(), ME, { PGPASSFILE: "right", PGPASSWORD: "" });
    await terminal.agree(`${login()} passfile=right`, ME, { PGPASSFILE: wrong });
    for (const PGPASSFILE of ["absent", terminal.home, "/dev/null"])
      await terminal.agree(login(), "none was given", { PGPASSFILE });
  });

  test("goes by the host's name beside hostaddr, and by a socket's folder", async () => {
    const terminal = await openTerminal(server);
    await terminal.write(".pgpass", `127.0.0.1:*:*:*:wrong\ndb.invalid:*:*:*:a b\n${socketDir}:*:*:*:a b\n`);
    await terminal.agree(`${login()} host=db.invalid hostaddr=127.0.0.1`, ME);
    await terminal.agree(`${login()} host=${socketDir}`, { socket: true });
  });

  test("has a password for each of several hosts", async () => {
    const terminal = await openTerminal(server);
    const text = `${login()} port=${await freePort()},${port} host=127.0.0.1,127.0.0.1`;
    await terminal.write(".pgpass", `*:${port}:*:*:a b\n*:*:*:*:wrong\n`);
    await terminal.agree(text, ME);
  });

  test.each(["640", "604", "620"])("is not used with mode %s, which matters only if asked", async (mode) => {
    const terminal = await openTerminal(server);
    await terminal.write(".pgpass", "*:*:*:*:a b", Number.parseInt(mode, 8));
    await terminal.agree(login(), "chmod 600");
    await terminal.agree(`${login()} user=trusted`, { user: "trusted" });
  });

  test.each([
    [Buffer.from("\uFEFF*:*:*:*:a b\r"), ME],
    [Buffer.from("# café\n*:*:*:*:a b\n"), ME],
    [Buffer.from("*:*:*:*:café\n", "latin1"), "Save it as UTF-8"],
    [Buffer.from("\uFEFF*:*:*:*:a b\n", "utf16le"), "Save it as UTF-8"],
  ])("in another encoding (%#)", async (content, expected) => {
    const terminal = await openTerminal(server);
    await terminal.write(".pgpass", content);
    expectArrival(await terminal.ours(login()), expected);
  });
});

describe("service files", () => {
  const SHOP = "[shop]\nhost=127.0.0.1\nport=$PORT\nuser=me\npassword=a b\ndbname=app\n";

  test.each([
    [SHOP, "service=shop", {}, ME],
    [SHOP, "postgres:///a%2Fb?service=shop", {}, { user: "me", database: "a/b" }],
    [SHOP, "", { PGSERVICE: "shop", PGUSER: "hash", PGDATABASE: "me", PGPASSWORD: "x" }, ME],
    [SHOP, "service=shop", { PGSERVICE: "other" }, ME],
    [SHOP, "service=shop", { PGSSLMODE: "require" }, "does not offer TLS"],
    [SHOP, "service=Shop", {}, 'no service "Shop"'],
    [SHOP, "service=shop", { PGSERVICEFILE: "absent" }, "Check PGSERVICEFILE"],
    [`Our servers\n# x\n\n${SHOP.replaceAll("\n", " \r\n  ")}`, "service=shop", {}, ME],
    [`[shop2]\nnonsense\n${SHOP}[more]\nnonsense\n`, "service=shop", {}, ME],
    [`${SHOP}dbname=me\n[shop]\nsslmode=require\n`, "service=shop", {}, ME],
    [SHOP.replace("a b", "'a b'"), "service=shop", {}, "Spaces and quotes around a password count"],
    [`${SHOP}sslmode="prefer"\n`, "service=shop", {}, 'The sslmode of service "shop" is in quotes'],
    [SHOP.replace("app", "app # live"), "service=shop", {}, 'no database "app # live"'],
    [SHOP.replace("=me", "=hash").replace("a b", "12#b"), "service=shop", {}, { user: "hash" }],
    [`${SHOP}nonsense\n`, "service=shop", {}, ".pg_service.conf: Line 7"],
    [`${SHOP}sslmod=require\n`, "service=shop", {}, '"sslmod"'],
    [`${SHOP}service=other\n`, "service=shop", {}, "names another service"],
  ])("%j as %j with %j", async (content, text, env, expected) => {
    const terminal = await openTerminal(server);
    await terminal.write(".pg_service.conf", fill(content));
    await terminal.agree(text, expected, env);
  });

  test("the user's file comes before the system's, and PGSERVICEFILE replaces it", async () => {
    const terminal = await openTerminal(server);
    const shop = (database) => fill(SHOP).replace("dbname=app", `dbname=${database}`);
    await terminal.write("etc/pg_service.conf", shop("app"));
    await terminal.write(".pg_service.conf", "[other]\n");
    await terminal.agree("service=shop", { database: "app" });
    await terminal.write(".pg_service.conf", shop("me"));
    await terminal.agree("service=shop", { database: "me" });
    const PGSERVICEFILE = await terminal.write("services", shop("a/b"));
    await terminal.agree("service=shop", { database: "a/b" }, { PGSERVICEFILE });
  });

  test.each([
    [(text) => `\uFEFF${text}`, ME],
    [(text) => text.replace("host=", "Host = "), ME],
    [(text) => Buffer.from(`# café\n${text}`), ME],
    [(text) => Buffer.from(text.replace("a b", "café"), "latin1"), "Save it as UTF-8"],
    [(text) => Buffer.from(`\uFEFF${text}`, "utf16le"), "Save it as UTF-8"],
  ])("as editors save them (%#)", async (save, expected) => {
    const terminal = await openTerminal(server);
    await terminal.write(".pg_service.conf", save(fill(SHOP)));
    expectArrival(await terminal.ours("service=shop"), expected);
  });
});
