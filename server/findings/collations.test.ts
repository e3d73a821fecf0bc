import { describe, expect, onTestFinished, test } from "vitest";
import { runCommand } from "../../test/command.ts";
import { clinic } from "../../test/findings.ts";
import { monitorOf, useLeafwatch } from "../../test/leafwatch.ts";
import { connectionUrl, startServer } from "../../test/postgres.ts";
import { upgrade } from "../../test/recovery.ts";
import { startStandby } from "../../test/standby.ts";
import { readCollations } from "../catalog/queries/collations.ts";
import { indexIdsInTurn } from "../integrity/store/turns.ts";
import { nameReader } from "../platform/connections/names.ts";
import { withSession } from "../platform/connections/session.ts";
import { MAJORS } from "../platform/model/versions.ts";

const it = useLeafwatch();

const WORDS = `CREATE COLLATION words (provider = icu, locale = 'en');
  CREATE TABLE t (n int, word text COLLATE words); INSERT INTO t SELECT g, 'w' || g FROM generate_series(1, 50) g;
  CREATE INDEX plain ON t (word); CREATE UNIQUE INDEX uniq ON t (word, n);
  CREATE INDEX folded ON t (lower(word) text_pattern_ops); CREATE INDEX number ON t (n)`;
const edit = (change) => `UPDATE pg_collation SET ${change} WHERE collname = 'words'`;
const REORDER = edit("colllocale = 'en-u-kn'");
const REFRESH = "ALTER COLLATION public.words REFRESH VERSION;";

async function survey(database) {
  const [server] = await database.query(
    `SELECT getdatabaseencoding() AS encoding, current_setting('server_version_num')::int AS "versionNumber"`,
  );
  return withSession(await monitorOf(database), undefined, (session) =>
    readCollations(session, nameReader(session, server.encoding), server),
  );
}

async function watched(fixture = it) {
  const site = await clinic(fixture, { extension: null });
  await site.run(WORDS);
  const changed = async () =>
    (await site.stored({ kind: "collation-changed" })).map(
      ({ name, severity, causeKind }) => `${name} ${severity} ${causeKind}`,
    );
  return {
    ...site,
    changed,
    after: async (...steps) =>
      site
        .run(...steps)
        .then(site.examine)
        .then(changed),
  };
}

test("an index depends on the collations that its keys, expressions and predicate really use", async () => {
  const database = await it.server.createDatabase();
  const expected = {
    "(a)": "key order x",
    "(a, d)": "key order default, key order x",
    "(n) INCLUDE (a)": "",
    "(a text_pattern_ops)": "",
    '(a COLLATE "C")': "",
    "USING hash (a)": "",
    "USING hash (loose)": "key order loose",
    "USING spgist (a)": "",
    "USING brin (a)": "key order x",
    "USING brin (a text_bloom_ops)": "",
    "USING gist (a)": "key order x",
    "USING gin (list)": "key order x",
    "USING gin (a gin_trgm_ops)": "key case default",
    "USING gin (j)": "",
    "USING gin (pairs)": "key order default",
    "USING gin (to_tsvector('english', a))": "expression case default",
    "(j)": "key order default",
    "(folded citext_pattern_ops)": "key case default",
    "(domain)": "key order x",
    "(nested)": "key order x",
    "(nested record_image_ops)": "",
    "USING gin (nesteds)": "key order x",
    "USING gist (span)": "key order x",
    "(spans)": "key order x",
    "(length(a))": "",
    '((lower(a) COLLATE "C"))': "expression case x",
    "((greatest(a, 'm') COLLATE \"C\"))": "expression order x",
    "(opaque(a))": "expression function x",
    "(n) WHERE a > 'm'": "predicate order x",
    "(n) WHERE a < ANY ('{m}')": "predicate order x",
    "(n) WHERE (n, a) > (1, 'm')": "predicate order x",
    "(n) WHERE a ILIKE 'm%'": "predicate case x",
    "(n) WHERE span @> 'm'::text": "predicate order x",
    "(n) WHERE a = 'm' OR a IN ('n', 'o') OR a LIKE 'p%' OR j ->> 'k' IS NULL": "",
    "(n) WHERE loose = 'm'": "predicate order loose",
  };
  const definitions = Object.keys(expected);
  await database.query(`
    CREATE EXTENSION citext; CREATE EXTENSION pg_trgm; CREATE EXTENSION btree_gist; CREATE EXTENSION hstore;
    CREATE COLLATION x (provider = icu, locale = 'sv');
    CREATE COLLATION loose (provider = icu, locale = 'und-u-ks-level1', deterministic = false);
    CREATE DOMAIN word AS text COLLATE x; CREATE TYPE pair AS (n int, word word); CREATE TYPE nest AS (pair pair);
    CREATE TYPE wordrange AS RANGE (subtype = text, collation = x);
    CREATE FUNCTION opaque(text) RETURNS int IMMUTABLE LANGUAGE plpgsql AS 'BEGIN RETURN 1; END';
    CREATE TABLE t (n int, a text COLLATE x, d text, loose text COLLATE loose, list text[] COLLATE x, j jsonb, pairs hstore,
      folded citext, domain word, nested nest, nesteds nest[], span wordrange, spans wordmultirange);
    ${definitions.map((definition, at) => `CREATE INDEX i${at} ON t ${definition};`).join("")}
    CREATE TABLE parts (a word) PARTITION BY HASH (a); CREATE TABLE part PARTITION OF parts FOR VALUES WITH (modulus 1, remainder 0);
    CREATE INDEX ON parts (a); CREATE MATERIALIZED VIEW shown AS SELECT a FROM t; CREATE INDEX ON shown (a)`);
  const { indexes, collations } = await survey(database);
  const oids = new Map(
    (await database.query("SELECT relname, oid FROM pg_class")).map((row) => [row.relname, row.oid]),
  );
  const nameOf = (oid) =>
    oid === 100 ? "default" : collations.find((one) => one.oid === oid).quotedName.slice("public.".length);
  const usesOf = (name) =>
    (indexes.find(({ oid }) => oid === oids.get(name))?.uses ?? [])
      .map(({ place, needs, collationOid }) => `${place} ${needs} ${nameOf(collationOid)}`)
      .join(", ");
  expect(Object.fromEntries(definitions.map((definition, at) => [definition, usesOf(`i${at}`)]))).toEqual(
    expected,
  );
  expect(["parts_a_idx", "part_a_idx", "shown_a_idx"].map(usesOf)).toEqual([
    "",
    "key order x",
    "key order x",
  ]);
  expect(collations.map(({ problem }) => problem)).toEqual([null, null, null]);
});

test("a changed order is critical, outlasts all but a rebuild, and spares later indexes", async () => {
  const { id, after, stored, database } = await watched();
  expect(await after()).toEqual([]);
  expect(await after(REORDER)).toEqual(["uniq critical order", "plain critical order"]);
  const [unique] = await stored({ kind: "collation-changed" });
  expect(unique.evidence).toContainEqual({
    label: "Sort order",
    value: expect.stringContaining("instead of"),
  });
  expect(unique.actions.map(({ statement }) => statement.split(" ")[0])).toEqual([
    "SELECT",
    "leafwatch",
    "REINDEX",
  ]);
  const alerts = await it.leafwatch.api.listAlerts({
    serverId: id,
    severity: "critical",
    limit: 10,
    offset: 0,
  });
  expect(alerts.items).toMatchObject([
    {
      title: expect.stringMatching(/^A collation changed under 2 indexes/),
      subjects: [{ name: "uniq" }, { name: "plain" }],
    },
  ]);

  await database.psql([], {
    input: `SET allow_in_place_tablespaces = on; CREATE TABLESPACE moved LOCATION ''`,
  });
  const others = `${REFRESH} ALTER INDEX plain SET TABLESPACE moved; ALTER INDEX uniq RENAME TO renamed;
    CREATE INDEX later ON t (word DESC)`;
  const standing = ["renamed critical order", "plain critical order"];
  expect(await after(others)).toEqual(standing);
  // This hands the files on to new OIDs.
  expect(await after("ALTER TABLE t ALTER word TYPE varchar COLLATE words")).toEqual(standing);
  expect(await after("REINDEX INDEX plain")).toEqual(["renamed critical order"]);
  expect(await after("REINDEX INDEX CONCURRENTLY renamed")).toEqual([]);
});

test("a mismatch is a warning, also without a store, and the version is refreshed last", async () => {
  const { after, stored, connection, follow, database } = await watched();
  const all = ["uniq warning version", "folded warning version", "plain warning version"];
  expect((await after(edit("collversion = '1.0'"))).toSorted()).toEqual(all.toSorted());
  const { code, stdout } = await runCommand(["check", connectionUrl(connection), "--format", "json"]);
  const findings = JSON.parse(stdout).findings.filter(({ kind }) => kind.startsWith("collation-"));
  expect([code, findings.length]).toEqual([1, 3]);
  expect(findings[0]).toMatchObject({ kind: "collation-changed", schema: "public", name: "uniq" });
  expect(findings[0].actions.at(-1)).toMatchObject({ statement: REFRESH, needsDecision: true });

  await after("REINDEX INDEX plain", "REINDEX INDEX uniq");
  expect(await stored({ kind: "collation-version" })).toEqual([]);
  expect(await after("REINDEX INDEX folded")).toEqual([]);
  await follow(...(await stored({ kind: "collation-version" })));
  expect(await database.query("SELECT FROM pg_collation WHERE collversion = '1.0'")).toEqual([]);
  await after();
  expect(await stored({ kind: "collation-version" })).toEqual([]);
});

test("a collation that cannot be loaded or named costs the others nothing", async () => {
  const { after, id } = await watched();
  const more = `CREATE SCHEMA closed; CREATE COLLATION closed.twin FROM "de-x-icu"; CREATE COLLATION broken FROM "C.utf8";
    CREATE COLLATION closed.own (provider = icu, locale = 'de-u-kn'); CREATE INDEX of_twin ON t (word COLLATE closed.twin);
    CREATE INDEX of_own ON t (word COLLATE closed.own); CREATE INDEX of_broken ON t (word COLLATE broken);
    UPDATE pg_collation SET collcollate = 'xx_XX', collctype = 'xx_XX' WHERE collname = 'broken'`;
  await after(more);
  expect(await after(REORDER)).toEqual(["uniq critical order", "plain critical order"]);
  const { notChecked } = (await it.leafwatch.api.getServer(id)).verdict;
  expect(notChecked.filter(({ subject }) => subject.startsWith("Collations"))).toMatchObject([
    { subject: "Collations of public.of_broken", isBlindSpot: true },
    { subject: "Collations of public.of_own", isBlindSpot: false, reason: expect.stringContaining("USAGE") },
  ]);
});

test("a standby that sorts otherwise is named, and the record survives a failover", {
  tags: ["long"],
}, async () => {
  const server = await startServer();
  onTestFinished(() => server.stop());
  const site = await watched({ leafwatch: it.leafwatch, server });
  const standby = await startStandby(server);
  onTestFinished(() => standby.stop());
  await site.after();
  const { id } = await it.leafwatch.add({ ...site.connection, port: standby.connection.port });
  const onStandby = () => it.leafwatch.snapshot(id).then(site.changed);
  expect(await onStandby()).toEqual([]);

  await standby.query("SELECT pg_wal_replay_pause()");
  await site.after(REORDER);
  expect(await site.after("REINDEX INDEX plain")).toEqual(["uniq critical order"]);
  expect(await onStandby()).toEqual(["uniq critical order", "plain critical standby-order"]);
  await standby.query("SELECT pg_wal_replay_resume()");
  await standby.catchUp();
  expect(await onStandby()).toEqual(["uniq critical order"]);

  await server.shutDown();
  await standby.promote();
  await it.leafwatch.snapshot(site.id);
  expect(await onStandby()).toEqual(["uniq critical order"]);
  await standby.database(site.connection.database).query("REINDEX INDEX uniq");
  expect(await onStandby()).toEqual([]);
});

describe.each(MAJORS)("on PostgreSQL %i", (major) => {
  test("the default collation is tried in any encoding", { tags: ["long"] }, async () => {
    const server = await startServer({ major, extension: false });
    onTestFinished(() => server.stop());
    for (const encoding of ["UTF8", "LATIN1", "WIN1251", "EUC_JP", "SQL_ASCII"]) {
      await server.query(
        `CREATE DATABASE "${encoding}" ENCODING '${encoding}' LOCALE 'C' TEMPLATE template0`,
      );
      const database = server.database(encoding);
      await database.query("CREATE TABLE t (a text); CREATE INDEX ON t (lower(a)) WHERE a > 'm'");
      const { collations, indexes } = await survey(database);
      expect(collations).toMatchObject([{ locale: "C", actual: { version: null }, problem: null }]);
      expect(new Set(collations[0].behavior.ranks).size).toBeGreaterThan(80);
      expect(indexes[0].uses.map(({ place }) => place)).toEqual(["expression", "key", "predicate"]);
    }
  });
});

test("a full check after the change closes it for good, and lists fold the rest", async () => {
  const site = await clinic(it);
  const many = Array.from({ length: 6 }, (_, at) => `CREATE INDEX ON t (word) WHERE n > ${at}`).join(";");
  await site.run(WORDS, many, "CREATE INDEX wide ON t (word, lpad(word, 300)) WITH (fillfactor = 10)");
  const names = async (query) =>
    (await site.stored({ kind: "collation-changed", ...query })).map(({ name }) => name);
  await site.examine();
  const check = async () => {
    const { id } = await it.leafwatch.index(site.id, "plain");
    await it.leafwatch.ended((await it.leafwatch.api.requestIndexCheck(id, { full: true })).id);
  };
  await check();
  await site.run(edit("collversion = '1.0'"));
  await site.examine();
  expect(await names()).toHaveLength(10);
  expect(await names({ collations: "first" })).toEqual(["uniq", "wide", expect.any(String)]);
  const inTurn = await indexIdsInTurn(it.leafwatch.context.store.db, site.id, {
    isFull: true,
    dueOnly: false,
  });
  const doubted = (await site.stored({ kind: "collation-changed" })).map(({ indexId }) => indexId);
  expect(inTurn.length).toBeGreaterThan(doubted.length);
  expect(new Set(inTurn.slice(0, doubted.length))).toEqual(new Set(doubted));
  expect(await names()).toContain("plain");
  const { stdout } = await runCommand(["check", connectionUrl(site.connection)]);
  expect(stdout).toContain("collation-changed 7 more indexes in");
  await check();
  expect(await names()).not.toContain("plain");
  await it.leafwatch.sql("DELETE FROM integrity_states");
  await site.examine();
  expect(await names()).toHaveLength(9);
});

test("pg_upgrade mends nothing, and a change of the default collation across it is seen", {
  tags: ["long"],
}, async () => {
  const [old, next] = await Promise.all([17, 18].map((major) => startServer({ major })));
  onTestFinished(() => Promise.all([old.stop(), next.stop()]));
  const createDatabase = async () => {
    await old.query("CREATE DATABASE shop LOCALE_PROVIDER icu ICU_LOCALE 'en' TEMPLATE template0");
    return old.database("shop");
  };
  const site = await watched({ leafwatch: it.leafwatch, server: { createDatabase } });
  await site.after("CREATE TABLE d (a text); CREATE INDEX of_default ON d (a)");
  const before = await site.after(REORDER);
  await old.query("UPDATE pg_database SET datlocale = 'sv', datcollversion = '1.0' WHERE datname = 'shop'");
  await upgrade(old, next);
  await it.leafwatch.api.changeServer(site.id, {
    connection: { ...site.connection, port: next.connection.port },
  });
  await site.examine();
  expect(await site.changed()).toEqual([...before, "of_default critical order"]);
  const { actions } = (await site.stored({ kind: "collation-changed" })).at(-1);
  expect(actions.at(-1).statement).toBe("ALTER DATABASE shop REFRESH COLLATION VERSION;");
  await next.database("shop").query(actions.at(-1).statement);
  await site.examine();
  expect(await site.changed()).toHaveLength(3);
});
