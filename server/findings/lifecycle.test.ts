import pg from "pg";
import { expect, test } from "vitest";
import { clinic, INDEXES_ONLY, table } from "../../test/findings.ts";
import { useLeafwatch } from "../../test/leafwatch.ts";
import { IS_LONG } from "../../test/suite.ts";
import { auditQuery } from "../audit/model.ts";
import { changeQuery, trendQuery } from "../fleet/model/trend.ts";
import { explainReclaimable, formatReclaimable } from "./format.ts";
import { findingFilters, findingsChangeInput } from "./model.ts";

const it = useLeafwatch({ settings: { autovacuum: "off" } });
const indexed = (name) => `${table(name, 100000)} CREATE INDEX ${name}_k ON ${name} (k);`;
/** Leaves so many rows of each hundred, evenly over the keys. */
const keep = (name, percent) => [
  `DELETE FROM ${name} WHERE k % 100 >= ${percent};
  INSERT INTO ${name} SELECT g FROM generate_series(1, 100000) g WHERE g % 100 < ${percent} EXCEPT TABLE ${name}`,
  `VACUUM ${name}`,
];
const kinds = async (id) => (await it.leafwatch.api.getFinding(id)).events.map(({ kind }) => kind).reverse();

test("a finding does not flap round its threshold, and what comes back soon has to last", async () => {
  const { run, found, stored, id } = await clinic(it, INDEXES_ONLY);
  await run(indexed("t"));
  const states = [];
  for (const percent of [63, 57, 63, 57, 75, 55]) {
    await run(...keep("t", percent));
    states.push((await found()).length);
  }
  expect(states).toEqual([0, 1, 1, 1, 0, 0]);
  await it.leafwatch.sql("UPDATE findings SET waiting_since = waiting_since - interval '3 h'");
  expect(await found()).toEqual(["t_k bloat"]);
  await it.leafwatch.api.setServerThresholds(id, { bloatBytes: 500_000, criticalBytes: 600_000 });
  await run("DROP INDEX t_k");
  await found();
  const [finding, ...others] = await stored({ state: "all" });
  expect([await kinds(finding.id), others]).toEqual([
    ["opened", "closed", "opened", "worsened", "closed"],
    [],
  ]);
  expect((await it.leafwatch.api.getFinding(finding.id)).events[0].detail).toBe("The index was dropped.");
});

test("snoozes run out, dismissals stay, and thresholds apply at once, an index's over its server's", async () => {
  const { api } = it.leafwatch;
  const { run, examine, found, stored, id } = await clinic(it, INDEXES_ONLY);
  await run(indexed("a") + indexed("b"), ...keep("a", 50), ...keep("b", 50));
  const { "a_k bloat": a, "b_k bloat": b } = await examine();
  const until = new Date(Date.now() + 3_600_000).toISOString();
  expect(await api.changeFinding(a.id, { state: "snoozed", until, note: "" })).toMatchObject({
    state: "snoozed",
    snoozedUntil: until,
  });
  await api.changeFinding(b.id, { state: "dismissed", note: "It fills again in <b>March</b>" });
  expect(await found()).toEqual([]);
  expect((await api.getServer(id)).findingCounts).toEqual({ critical: 0, warning: 0, info: 0 });
  await it.leafwatch.sql("UPDATE findings SET snoozed_until = now() WHERE id = $1", [a.id]);
  expect(await stored()).toMatchObject([{ id: a.id, snoozedUntil: null }]);
  expect((await api.getIndex(a.indexId)).findings).toEqual([{ kind: "bloat", severity: "warning" }]);
  expect((await api.getFinding(b.id)).events[0]).toMatchObject({
    kind: "dismissed",
    actor: "local",
    detail: "It fills again in <b>March</b>",
  });
  await api.changeFinding(b.id, { state: "open", note: "" });

  await api.setServerThresholds(id, { bloatBytes: 500_000, bloatPercent: 55 });
  expect(await stored()).toEqual([]);
  await expect(api.changeFinding(a.id, { state: "dismissed", note: "x" })).rejects.toMatchObject({
    code: "conflict",
  });
  expect(await api.setIndexThresholds(b.indexId, { bloatPercent: 45 })).toMatchObject({
    own: { bloatPercent: 45 },
    inherited: { bloatPercent: 55, deadPercent: 25 },
  });
  expect(await stored()).toMatchObject([{ id: b.id }]);
});

test("a locked index keeps its finding, and a rebuild that did not last is advised against", {
  tags: "long",
}, async () => {
  const { run, examine, database } = await clinic(it, { thresholds: { persistHours: 0 } });
  await run(indexed("t"), ...keep("t", 50));
  const finding = (await examine())["t_k bloat"];
  const blocker = await database.connect();
  await blocker.query("BEGIN; REINDEX INDEX t_k");
  expect((await it.leafwatch.snapshot(finding.serverId)).status).toBe("partial");
  expect((await it.leafwatch.api.getFinding(finding.id)).state).toBe("open");
  await blocker.query("COMMIT");
  for (const percent of [50, 42, 35, 28, 20, 15]) {
    await run(...keep("t", percent));
    await examine();
  }
  const { rebuild } = await it.leafwatch.api.getForecast(finding.indexId);
  expect(rebuild).toMatchObject({ earlierRebuilds: 1, willLast: false });
  expect(await it.leafwatch.api.getFinding(finding.id)).toMatchObject({
    state: "open",
    severity: "info",
    cautions: [rebuild.summary],
  });
});

test("the trend, the changes between two dates, and past layouts follow the measurements", async () => {
  const { api } = it.leafwatch;
  const { run, examine, id } = await clinic(it);
  await run(indexed("thinned") + indexed("still") + indexed("gone"));
  await examine();
  const from = new Date().toISOString();
  await run(...keep("thinned", 25), "DROP TABLE gone", indexed("fresh"));
  const { "thinned_k bloat": bloat } = await examine();
  const to = new Date().toISOString();
  await run("DROP EXTENSION leafwatch; CREATE EXTENSION pgstattuple");
  await examine();

  const size = (await it.leafwatch.index(id, "still_k")).latest.sizeBytes;
  expect((await api.listChanges(changeQuery.parse({ serverId: id, from, to }))).items).toMatchObject([
    { name: "gone_k", sizeChangeBytes: -size, after: null, events: ["dropped"] },
    { name: "fresh_k", sizeChangeBytes: size, before: null, events: ["first-seen"] },
    {
      name: "thinned_k",
      sizeChangeBytes: 0,
      reclaimableChangeBytes: bloat.bytesAtStake,
      findingsOpened: 1,
      before: { reclaimableBytes: 0 },
    },
  ]);
  // A change of source is no change of the index.
  expect(
    (await api.listChanges(changeQuery.parse({ serverId: id, from: to, to: new Date().toISOString() })))
      .total,
  ).toBe(0);
  expect((await api.getTrend(trendQuery.parse({ serverId: id }))).points).toMatchObject([
    { sizeBytes: 3 * size, reclaimableBytes: 0, startsSegment: false },
    { reclaimableBytes: bloat.bytesAtStake, startsSegment: false },
    { startsSegment: true },
  ]);
  const [fleet, totals] = [await api.getTrend(trendQuery.parse({})), await api.getFleetTotals()];
  expect(fleet.points.at(-1).reclaimableBytes).toBe(totals.reclaimableBytes);

  await run("CREATE EXTENSION leafwatch; DROP TABLE still, fresh");
  // Only the long suite takes more than the 32 that are kept.
  for (let count = 0; count < (IS_LONG ? 34 : 1); count += 1) await examine();
  const { layouts } = await api.listLayouts(bloat.indexId);
  const times = (await it.leafwatch.points(bloat.indexId)).map(({ measuredAt }) => measuredAt);
  expect([layouts.length, layouts[0].measuredAt, layouts.at(-1).measuredAt]).toEqual([
    IS_LONG ? 32 : 3,
    times[0],
    times.at(-1),
  ]);
  expect(layouts[0].densityHistogram).not.toEqual(layouts[1].densityHistogram);
});

test("TRUNCATE is not taken for a rebuild that did not last", async () => {
  const { run, examine } = await clinic(it);
  await run(indexed("t"));
  await examine();
  await run("TRUNCATE t", ...keep("t", 100));
  await examine();
  await run(...keep("t", 10));
  expect((await examine())["t_k bloat"]).toMatchObject({ severity: "warning", cautions: [] });
});

test("several findings change together or not at all, and never over someone else's change", async () => {
  const { api } = it.leafwatch;
  const { run, examine, stored, id } = await clinic(it);
  const again = ["a", "b", "c"].map((name) => `CREATE INDEX ${name} ON t (k);`);
  await run(`CREATE TABLE t (k int PRIMARY KEY); ${again.join("")}`);
  const { "a duplicate": a, "b duplicate": b, "c duplicate": c } = await examine();
  const change = async (seen, body) => {
    const findings = seen.map(({ id, triageVersion }) => ({ id, triageVersion }));
    return (await api.changeFindings(findingsChangeInput.parse({ findings, change: body }))).items;
  };
  const states = async () =>
    Object.fromEntries((await stored({ state: "all" })).map(({ name, state }) => [name, state]));
  const snooze = { state: "snoozed", until: new Date(Date.now() + 3_600_000).toISOString(), note: "Later" };

  const theirs = await api.changeFinding(b.id, { state: "dismissed", note: "A plan names it" });
  await expect(change([a, b, c], snooze)).rejects.toMatchObject({
    code: "conflict",
    fields: { "findings.1": expect.stringContaining('is now dismissed, with the note "A plan names it"') },
  });
  await expect(change([a, { id: 2 ** 31 - 1 }], snooze)).rejects.toThrow("does not exist");
  expect(await states()).toEqual({ a: "open", b: "dismissed", c: "open" });

  const raced = await Promise.allSettled([change([a, c], snooze), change([c, a], snooze)]);
  expect(raced.map(({ reason }) => reason?.code).sort()).toEqual(["conflict", undefined]);
  expect(await states()).toEqual({ a: "snoozed", b: "dismissed", c: "snoozed" });
  const [entry] = (await api.listAudit(auditQuery.parse({ serverId: id }))).items;
  expect(entry).toMatchObject({
    ...{ actor: "local", action: "snooze-findings", detail: `Until ${snooze.until}. Note: Later` },
    subject: `public.a in ${a.database} (duplicate) and public.c in ${a.database} (duplicate)`,
  });

  const snoozed = await stored({ state: "snoozed" });
  const reworded = await api.changeFinding(b.id, { state: "dismissed", note: "Two plans do" });
  await expect(change([...snoozed, theirs], { state: "open" })).rejects.toThrow("Two plans do");
  await run("DROP INDEX c");
  await examine();
  await change([...snoozed, reworded], { state: "open" });
  await change([a], { state: "open" });
  await expect(change([a, c], snooze)).rejects.toThrow("has closed");
  expect(await states()).toEqual({ a: "open", b: "open", c: "closed" });
  expect(await kinds(a.id)).toEqual(["opened", "snoozed", "restored"]);
});

test("totals count an index once, and psql follows the script of many findings, whatever the names", async () => {
  const { api } = it.leafwatch;
  const awkward = (name) => `${name} é'"=\\ :x $$ */;\nDROP TABLE canary; --\r\\q`;
  const quoted = (name) => pg.escapeIdentifier(awkward(name));
  const shop = await clinic(it, { ...INDEXES_ONLY, name: `host=x é'"\\ :x %41?` });
  const other = await clinic(it);
  await shop.run(
    `CREATE TABLE canary (k int PRIMARY KEY); CREATE INDEX ${quoted("tiny")} ON canary (k);
    COMMENT ON INDEX ${quoted("tiny")} IS ${pg.escapeLiteral(awkward("comment"))};
    CREATE INDEX wanted ON canary (k); CREATE INDEX gone ON canary (k);
    ${table("t", 100000)} CREATE INDEX ${quoted("kept")} ON t (k); CREATE INDEX twice ON t (k);
    CREATE TABLE p (k int) PARTITION BY RANGE (k); CREATE TABLE p1 PARTITION OF p DEFAULT; INSERT INTO p TABLE t;
    CREATE INDEX p_kept ON p (k); CREATE INDEX p_twice ON p (k); ${table("same", 2, "1 AS k")}`,
    ...keep("t", 20),
    ...keep("p", 20),
  );
  await expect(shop.database.query("CREATE UNIQUE INDEX CONCURRENTLY failed ON same (k)")).rejects.toThrow();
  await other.run("CREATE TABLE t (k int PRIMARY KEY); CREATE INDEX twice ON t (k)");
  const [found, elsewhere] = [await shop.examine(), await other.examine()];
  const bytes = (...names) => names.reduce((sum, name) => sum + found[name].reclaimableBytes, 0);
  const rebuildBytes = bytes(`${awkward("kept")} bloat`, "p1_k_idx bloat");
  const [{ dropBytes }] = await shop.database.query(
    `SELECT sum(pg_relation_size(indexrelid))::float8 AS "dropBytes" FROM pg_stat_user_indexes
    WHERE indexrelname NOT IN ('canary_pkey', 'p1_k_idx', $1)`,
    [awkward("kept")],
  );
  const inShop = { database: shop.connection.database };
  const totals = await api.getFindingTotals(findingFilters.parse(inShop));
  expect(totals).toMatchObject({
    ...{ rebuildCount: 2, rebuildBytes, dropCount: 5, dropBytes, bloatedDropCount: 2, trivialCount: 3 },
    noSpaceCount: 1,
    reclaimableBytes: rebuildBytes + dropBytes,
  });
  expect(formatReclaimable(totals)).toMatch(
    /reclaimable: .* by rebuilding 2 indexes and .* by dropping 5 indexes/,
  );
  expect(explainReclaimable(totals)).toContain("2 bloated indexes are counted only as drops.");
  const names = async (query) => (await shop.stored(query)).map(({ name }) => name).sort();
  expect(await names({ trivial: "only" })).toEqual(["gone", awkward("tiny"), "wanted"]);
  expect(await names({ trivial: "exclude" })).toContain("failed");
  expect(await names({ database: other.connection.database })).toEqual([]);

  await api.changeFinding(found["wanted duplicate"].id, { state: "dismissed", note: awkward("note") });
  await shop.run("DROP INDEX gone");
  await shop.examine();
  const ids = [...Object.values(found), ...Object.values(elsewhere)].map(({ id }) => id);
  const { script } = await api.getFindingScript({ ids: [...ids, ids[0]].join() });
  expect(script.match(/^REINDEX .*/gm)).toHaveLength(2);
  expect(script).toContain("SET lock_timeout = '5s';\nDROP INDEX public.p_twice;\nRESET lock_timeout;");
  expect(script).toContain("--   CREATE INDEX CONCURRENTLY twice ON public.t USING btree (k);");

  // psql can get a whole paste as one line, so each of its commands must end before the line does.
  expect(script.match(/^\\.*(?<! \\\\)$/gm)).toBeNull();

  const variables = { [`server_${shop.id}`]: "on", [`server_${other.id}`]: "off" };
  const indexCount = async ({ database }) => (await database.query("TABLE pg_stat_user_indexes")).length;
  const before = await indexCount(shop);
  // Without ON_ERROR_STOP, psql carries on as it does when the script is pasted.
  const misplaced = script.replace("ON_ERROR_STOP on", "ON_ERROR_STOP off").replace(/^\\connect .*/gm, "");
  const { stderr } = await other.database.psql([], { input: misplaced, variables });
  expect(stderr).toContain("for another server or database");
  await expect(
    other.database.psql([], { input: script.replace(/(?<=system\(\)\) = ')\d+/g, "1"), variables }),
  ).rejects.toThrow("for another server or database");
  expect(await indexCount(shop)).toBe(before);

  await other.database.psql([], { input: script, variables });
  expect([await shop.found(), await names({ state: "dismissed" })]).toEqual([[], ["wanted"]]);
  expect(await other.found()).toEqual(["twice duplicate"]);
  const alone = await api.getFindingScript({ ids: String(elsewhere["twice duplicate"].id) });
  await shop.psql(alone.script);
  expect(await other.found()).toEqual([]);
});

test("the script skips a drop that is out of date, and drops nothing after an error", async () => {
  const { api } = it.leafwatch;
  const { run, examine, database, psql } = await clinic(it);
  const names = ["orphan", "remade", "gone", "sound"];
  const twins = names.map(
    (name) =>
      `CREATE TABLE ${name} (k int); CREATE INDEX ${name}_kept ON ${name} (k); CREATE INDEX ${name}_k ON ${name} (k);`,
  );
  await run(`${twins.join("")} ${table("same", 2, "1 AS k")}`);
  await expect(database.query("CREATE UNIQUE INDEX CONCURRENTLY repaired ON same (k)")).rejects.toThrow();
  const found = await examine();
  const copy = async () =>
    (
      await api.getFindingScript({
        ids: Object.values(found)
          .map(({ id }) => id)
          .join(),
      })
    ).script;
  const script = await copy();
  await run(
    "DROP INDEX orphan_kept, remade_k, gone_k; CREATE INDEX remade_k ON remade (abs(k)); TRUNCATE same",
    "REINDEX INDEX repaired",
  );
  const indexes = async () =>
    (await database.query("SELECT indexrelname FROM pg_stat_user_indexes"))
      .map((row) => row.indexrelname)
      .sort();
  const before = await indexes();

  await psql(
    script.replace("ON_ERROR_STOP on", "ON_ERROR_STOP off").replace("-- Database", "SELECT 1 / 0;\n--"),
  );
  expect(await indexes()).toEqual(before);
  const { stdout } = await psql(script);
  expect(stdout.match(/public\.\w+(?=: the finding is out of date)/g).sort()).toEqual(
    ["gone_k", "orphan_k", "remade_k", "repaired"].map((name) => `public.${name}`),
  );
  expect(await indexes()).toEqual(before.filter((name) => name !== "sound_k"));
});
