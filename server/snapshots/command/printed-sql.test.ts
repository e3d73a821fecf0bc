import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import pg from "pg";
import { afterAll, beforeAll, expect, test } from "vitest";
import { runCommand } from "../../../test/command.ts";
import { runSteps } from "../../../test/look.ts";
import { connectionUrl, startServer } from "../../../test/postgres.ts";
import { variants } from "../../../test/suite.ts";
import { formatReport, makeReport } from "../../doctor/report.ts";
import { hasUnwritableName, UNWRITABLE_NAME } from "../../platform/format/sql-text.ts";
import { printable, printableSql } from "../../platform/terminal/terminal.ts";

// What the terminal prints is pasted into psql. Beside each object is a decoy, named as `printable` spells it.

const ODD = "a;\nb\t\u001b[2J\u202e'\"\\ --";
const quoted = pg.escapeIdentifier;
const THRESHOLDS = ["bloatBytes=100kB", "tinyBytes=50kB", "ginPendingBytes=100kB"].flatMap((one) => [
  "--threshold",
  one,
]);
let server;
let folder;

beforeAll(async () => {
  server = await startServer({ settings: { autovacuum: "off" } });
  folder = await mkdtemp(join(tmpdir(), "leafwatch-test-"));
});
afterAll(() => Promise.all([server?.stop(), rm(folder, { recursive: true })]));

const leafwatch = (...args) => runCommand(args, { LEAFWATCH_DATA_DIR: folder });
const paste = (database, lines) => database.psql([], { input: `${lines.join("\n")}\n` });

/** The statements under each "Fix:", or under each "Undo:". */
function statementsOf(text, heading) {
  const blocks = text.matchAll(new RegExp(`^ +${heading}: .*\\n((?: {6}.*\\n?)*)`, "gm"));
  return [...blocks].map(([, lines]) => lines).filter((lines) => lines && !lines.includes("ALTER SYSTEM"));
}

test("any name and any string mean the same once printed", async () => {
  const text = fc.string({
    unit: fc.constantFrom(..."aEU&$'\"\\;-/* \n\r\t\u001b\u0085\u2028\u202e\u2066é😀0"),
    minLength: 1,
    maxLength: 12,
  });
  const client = await server.connect();
  const property = fc.asyncProperty(text, text, async (name, value) => {
    const plain = `'${value.replaceAll("'", "''")}'`;
    const lines = printableSql(`-- it's ${printable(name)}
      SELECT ${plain} AS ${quoted(name)}, ${pg.escapeLiteral(value)}; /* " */`);
    expect(lines).toHaveLength(2);
    expect(lines.map(printable)).toEqual(lines);
    expect(hasUnwritableName(lines.join("\n"))).toBe(false);
    const { fields, rows } = await client.query({ text: lines.join("\n"), rowMode: "array" });
    expect([fields[0].name, rows]).toEqual([name, [[value, value]]]);
  });
  await fc.assert(property, { seed: 13, numRuns: 500 }).finally(() => client.end());
});

test("scan's advice, its undo and a rebuild's preview reach the object and not its decoy", async () => {
  const database = await server.createDatabase();
  const [table, index, twin, gin] = ["t", "i", "d", "g"].map((letter) => quoted(letter + ODD));
  const [decoyTable, ...decoys] = ["t", "i", "d", "g"].map((letter) => quoted(printable(letter + ODD)));
  const partial = `(${quoted(ODD)}) WHERE ${quoted(ODD)} <> ${pg.escapeLiteral(ODD)}`;
  await runSteps(
    database,
    `CREATE EXTENSION leafwatch; CREATE TABLE ${decoyTable} (a int, b int, tags int[]);
      CREATE INDEX ${decoys[0]} ON ${decoyTable} (a); CREATE INDEX ${decoys[1]} ON ${decoyTable} (b);
      CREATE INDEX ${decoys[2]} ON ${decoyTable} USING gin (tags);
      CREATE TABLE ${table} (k int, ${quoted(ODD)} text, tags int[]); CREATE INDEX ${index} ON ${table} (k);
      CREATE INDEX kept ON ${table} ${partial}; CREATE INDEX ${twin} ON ${table} ${partial};
      COMMENT ON INDEX ${twin} IS ${pg.escapeLiteral(ODD)};
      INSERT INTO ${table} SELECT generate_series(1, 30000); DELETE FROM ${table} WHERE k % 9 <> 0`,
    `VACUUM ${table}`,
    `CREATE INDEX ${gin} ON ${table} USING gin (tags);
      INSERT INTO ${table} (tags) SELECT ARRAY[g, -g] FROM generate_series(1, 4000) g`,
  );
  const indexes = async () => {
    const rows =
      await database.query(`SELECT relname, relfilenode, pg_get_indexdef(oid) || obj_description(oid) AS definition
      FROM pg_class WHERE relkind = 'i' AND relnamespace = 'public'::regnamespace`);
    return Object.fromEntries(rows.map(({ relname, ...row }) => [relname, row]));
  };
  const before = await indexes();
  const rebuiltSince = async (earlier) => {
    const now = await indexes();
    return Object.keys(earlier).filter((name) => now[name]?.relfilenode !== earlier[name].relfilenode);
  };

  const { stdout } = await leafwatch("scan", database.url, ...THRESHOLDS);
  expect(stdout.split("\n").map(printable).join("\n")).toBe(stdout);
  await paste(database, statementsOf(stdout, "Fix"));
  // The rewrite of the table rebuilds all of its indexes.
  expect((await rebuiltSince(before)).sort()).toEqual([`d${ODD}`, `g${ODD}`, `i${ODD}`, "kept"]);
  expect((await leafwatch("scan", database.url, "--format", "json", ...THRESHOLDS)).stdout).toContain(
    '"findings": []',
  );
  await paste(database, statementsOf(stdout, "Undo"));
  const restored = await indexes();
  expect(restored[`d${ODD}`].definition).toBe(before[`d${ODD}`].definition);

  const rebuild = ["rebuild", database.url, "--index", index, "--limit", "minFreeBytes=0", "--yes"];
  const done = await leafwatch(...rebuild);
  const afterRun = await indexes();
  const [, previewed] = /Statement +(.*)/.exec(done.stdout);
  expect(done.stderr).toContain(previewed);
  await paste(database, [previewed]);
  expect(await rebuiltSince(afterRun)).toEqual([`i${ODD}`]);
});

test("the GRANT hints of scan, rebuild and doctor reach the role and not its decoy", async () => {
  const database = await server.createDatabase();
  const [role, owner] = [`r${ODD}`, `o${ODD}`];
  await database.query(`${[role, owner]
    .flatMap((name) => [name, printable(name)])
    .map((name) => `CREATE ROLE ${quoted(name)} LOGIN PASSWORD 'p';`)
    .join("")}
    CREATE EXTENSION leafwatch; CREATE TABLE t (k int PRIMARY KEY); ALTER TABLE t OWNER TO ${quoted(owner)}`);
  const url = connectionUrl({ ...database.connection, user: role, password: "p" });
  const grantsIn = (text) => text.match(/GRANT .*;$/gm);
  const rolesOf = async (name) =>
    (
      await database.query(
        "SELECT pg_get_userbyid(roleid) AS name FROM pg_auth_members WHERE pg_get_userbyid(member) = $1 ORDER BY 1",
        [name],
      )
    ).map((row) => row.name);

  const grants = grantsIn((await leafwatch("scan", url)).stderr);
  await paste(database, grants);
  await paste(database, grantsIn((await leafwatch("rebuild", url, "--index", "t_pkey")).stdout));
  expect([await rolesOf(role), await rolesOf(printable(role))]).toEqual([
    [owner, "pg_monitor", "pg_read_all_data"],
    [],
  ]);

  const commands = [{ language: "sql", text: `GRANT pg_monitor TO ${quoted(role)};` }];
  const checks = [{ topic: "privileges", status: "warning", summary: "", fix: null, commands }];
  expect(grantsIn(formatReport(makeReport({ checks, servers: [] })))).toEqual(grants.slice(-1));
});

test.each(
  variants(1, [
    ["SQL_ASCII", "351"],
    ["WIN1252", "201"],
  ]),
)("in a %s database, a name with no UTF-8 form gets no statement", async (encoding, byte) => {
  await server.query(`CREATE DATABASE "${encoding}" ENCODING '${encoding}' LOCALE 'C' TEMPLATE template0`);
  const connection = { ...server.connection, database: encoding };
  const url = connectionUrl(connection);
  const bad = `convert_from('bad\\${byte}', '${encoding}')`;
  const client = await server.connect(connection);
  await client.query(`CREATE EXTENSION leafwatch; CREATE TABLE t AS SELECT g AS k, g AS other FROM generate_series(1, 30000) g;
    CREATE TABLE u (a text); CREATE INDEX "bad\\${byte}" ON u (a);
    DO $$ BEGIN EXECUTE format('CREATE INDEX %I ON t (k)', ${bad});
      EXECUTE format('CREATE INDEX kept ON u (lower(a)) WHERE a <> %1$L; CREATE INDEX twin ON u (lower(a)) WHERE a <> %1$L',
        ${bad} || '\\');
      EXECUTE format('COMMENT ON INDEX kept IS %1$L; COMMENT ON INDEX twin IS %1$L', ${bad} || '''');
    END $$; DELETE FROM t WHERE k % 9 <> 0`);
  await client.query("VACUUM t");

  const { indexes, findings } = JSON.parse(
    (await leafwatch("scan", url, "--format", "json", ...THRESHOLDS)).stdout,
  );
  const unwritable = indexes.find(({ table }) => table === "t");
  expect(indexes.filter(({ name }) => name.startsWith("bad"))).toHaveLength(2);
  await expect(client.query(`DROP INDEX ${unwritable.quotedName}`)).rejects.toMatchObject({ code: "42601" });
  expect(hasUnwritableName(`SELECT ${pg.escapeLiteral(unwritable.quotedName)}::regclass`)).toBe(true);
  expect(findings.find(({ kind }) => kind === "bloat")).toMatchObject({
    actions: [],
    cautions: expect.arrayContaining([UNWRITABLE_NAME]),
  });

  // Without its decoy, the name that is shown picks it out.
  await client.query(`DROP INDEX "bad\\${byte}"`);
  const refusal = await leafwatch("rebuild", url, "--index", `"bad\\${byte}"`, "--yes");
  expect(refusal).toMatchObject({ code: 1, stdout: expect.stringContaining(UNWRITABLE_NAME) });

  // A string can hold any byte, so this undo can be written.
  const [{ statement, undoStatement }] = findings.find(({ name }) => name === "twin").actions;
  await server.psql([`--dbname=${encoding}`], { input: `${statement}\n${undoStatement}` });
  const { rows } = await client.query(`SELECT count(DISTINCT pg_get_expr(indpred, indrelid))::int AS kinds,
    count(DISTINCT obj_description(indexrelid))::int AS comments, count(indpred)::int AS partial FROM pg_index WHERE indrelid = 'u'::regclass`);
  await client.end();
  expect(rows).toEqual([{ kinds: 1, comments: 1, partial: 2 }]);
});
