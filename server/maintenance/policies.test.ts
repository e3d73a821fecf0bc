import { expect, test } from "vitest";
import { PATIENTLY } from "../../test/leafwatch.ts";
import {
  bloatedDatabase,
  heldInPhase,
  holding,
  indexesOf,
  maintain,
  useOperator,
} from "../../test/operations.ts";
import { variants } from "../../test/suite.ts";
import { findingQuery } from "../findings/model.ts";
import { operationQuery } from "./model/operation.ts";
import { applyPolicies } from "./policies.ts";

const fixture = useOperator();

function hoursFromNow(from, to) {
  const timeZone = "Asia/Kolkata";
  const clock = (hours) =>
    new Date(Date.now() + hours * 3_600_000).toLocaleTimeString("en-GB", { timeZone }).slice(0, 5);
  return { from: clock(from), to: clock(to), timeZone };
}

const POLICY = { dryRun: false, minGainBytes: 1, window: hoursFromNow(-1, 2) };

async function policed(...more) {
  const { leafwatch } = fixture;
  const database = await bloatedDatabase(fixture.server, ...more);
  const site = await maintain(leafwatch, database.connection, {}, { paused: false });
  const { serverId } = site;
  const operations = async () =>
    (await leafwatch.api.listOperations(operationQuery.parse({ serverId }))).items.toReversed();
  const plan = () => leafwatch.api.getPolicyPlan(serverId);
  return {
    ...{ ...site, database, plan, operations },
    reasons: async () =>
      Object.fromEntries((await plan()).choices.map(({ name, skipReason }) => [name, skipReason])),
    /** As two workers at once, until they find nothing more to do. */
    async settle() {
      for (let count = -1; count !== (await operations()).length; ) {
        count = (await operations()).length;
        await Promise.all([1, 2].map(() => applyPolicies(leafwatch.context, new Date())));
        for (const { id } of await operations()) await site.ended(id);
      }
      return (await operations()).map(({ name, status, actor }) => `${actor} ${status} ${name}`);
    },
  };
}

const WIDE = `CREATE TABLE w (a text, b text, c text); INSERT INTO w SELECT lpad(n::text, 200), lpad(n::text, 100), lpad(n::text, 60) FROM generate_series(1, 20000) AS n;
  CREATE INDEX w_a ON w (a); CREATE INDEX w_b ON w (b); CREATE INDEX w_c ON w (c); DELETE FROM w WHERE a::int % 5 <> 0`;

test("thresholds, exclusions, the window, a dry run, the cap and the pause", async () => {
  const { api } = fixture.leafwatch;
  const site = await policed(
    WIDE,
    "CREATE TABLE f AS SELECT generate_series(1, 50000) AS k; CREATE INDEX f_k ON f (k)",
  );
  const before = await indexesOf(site.database, "w");
  const policy = { ...POLICY, maxPerWindow: 2, exclude: ["public.*_a"] };
  await site.configure({ policy: { ...policy, window: hoursFromNow(1, 2) } });
  expect([await site.settle(), (await site.plan()).idleReason]).toEqual([[], "Its window is closed."]);
  expect(await site.reasons()).toEqual({
    w_a: expect.stringContaining("excludes"),
    w_b: null,
    w_c: null,
    t_k: null,
  });

  await site.configure({ enabled: false, policy: { ...policy, dryRun: true } });
  const reported = ["policy reported w_b", "policy reported w_c"];
  const due = async () =>
    (await site.plan()).choices.flatMap(({ name, skipReason, isOverCap }) =>
      skipReason ? [] : `${name}${isOverCap ? " over the cap" : ""}`,
    );
  expect(await site.settle()).toEqual(reported);
  expect(await due()).toEqual(["w_b", "w_c", "t_k over the cap"]);
  await site.configure({ enabled: false, policy });
  expect(await site.settle()).toEqual(reported);
  await api.setMaintenancePause(true);
  await site.configure({ policy });
  expect(await site.settle()).toEqual(reported);
  expect(await indexesOf(site.database, "w")).toEqual(before);

  await api.setMaintenancePause(false);
  expect(await site.settle()).toEqual([...reported, "policy succeeded w_b", "policy succeeded w_c"]);
  expect((await site.plan()).idleReason).toContain("maximum number of rebuilds");
  expect(await due()).toEqual(["t_k over the cap"]);
  const [last] = (await api.listOperations(operationQuery.parse({ serverId: site.serverId }))).items;
  expect(last.stopAt).toBe((await site.plan()).window.closesAt);
  await site.configure({});
});

test("a refusal that is about the server holds the policy back, until the settings change", async () => {
  const site = await policed(WIDE);
  await site.configure({ policy: POLICY, limits: { minFreeBytes: 2 ** 52 } });
  expect(await site.settle()).toEqual(["policy refused w_a"]);
  expect((await site.plan()).idleReason).toContain("quarter of an hour");
  await site.configure({ policy: { ...POLICY, maxPerWindow: 1 } });
  expect(await site.settle()).toEqual(["policy refused w_a", "policy succeeded w_b"]);
  await site.configure({});
});

test("after a refusal that is about one index, the policy goes straight on to the next", async () => {
  const site = await policed(WIDE);
  await site.database.query("DROP INDEX w_a; REINDEX INDEX w_b");
  await holding(site.database, "BEGIN; LOCK w IN SHARE MODE");
  await site.configure({ policy: { ...POLICY, maxPerWindow: 1 } });
  expect(await site.settle()).toEqual([
    "policy failed w_a",
    "policy refused w_b",
    "policy refused w_c",
    "policy succeeded t_k",
  ]);
  expect((await site.reasons()).w_c).toContain("The table is busy");
  await site.configure({});
});

test.each(
  variants(2, [
    { change: null, cause: "turned off" },
    { change: { dryRun: true }, cause: "made a dry run" },
    { change: { exclude: ["public.t"] }, cause: '"public.t" excludes it' },
    { change: { includeUnique: false }, cause: "It is unique" },
    { change: { window: hoursFromNow(1, 2) }, cause: "window was changed" },
  ]),
)("a policy's rebuild stops when the policy no longer allows it: $cause", async ({ change, cause }) => {
  const site = await policed("CREATE UNIQUE INDEX t_v ON t (v); DELETE FROM t WHERE v % 50 <> 0");
  const policy = { ...POLICY, includeUnique: true, exclude: ["t_k"] };
  const before = await indexesOf(site.database);
  const writer = await holding(site.database, "BEGIN; LOCK t IN ROW EXCLUSIVE MODE");
  await site.configure({ policy });
  await applyPolicies(fixture.leafwatch.context, new Date());
  await heldInPhase(site.database, "waiting for writers before build");
  const manualId = await site.start("t_k", { kind: "vacuum" });

  await site.configure({ policy: { ...policy, maxPerWindow: 1, exclude: ["t_k", "other"] } });
  expect(await site.operations()).toMatchObject([{ name: "t_v", cancelRequested: false }, {}]);
  await site.configure({ policy: change && { ...policy, ...change } });
  const [{ id }] = await site.operations();
  const stillBuilding = "SELECT FROM pg_stat_progress_create_index WHERE datname = current_database()";
  await expect.poll(() => site.database.query(stillBuilding), PATIENTLY).toEqual([]);
  await writer.end();
  expect(await site.cleaned(id)).toMatchObject({
    status: "cancelled",
    reason: expect.stringContaining(cause),
  });
  expect((await site.ended(manualId)).status).toBe("succeeded");
  expect(await indexesOf(site.database)).toEqual(before);
  await site.configure({});
});

test.each(
  variants(1, [
    {
      cause: "size limit",
      change: (site) => site.configure({ policy: POLICY, limits: { maxIndexBytes: 8192 } }),
    },
    {
      cause: "server was paused",
      change: (site) => fixture.leafwatch.api.changeServer(site.serverId, { paused: true }),
    },
    {
      cause: "no longer watched",
      async change({ serverId }) {
        await fixture.leafwatch.api.changeServer(serverId, {
          databases: { include: ["postgres"], exclude: [] },
        });
        await fixture.leafwatch.snapshot(serverId);
      },
    },
  ]),
)("it also stops when another setting keeps the policy from its index: $cause", async ({ change, cause }) => {
  const site = await policed();
  const before = await indexesOf(site.database);
  const writer = await holding(site.database, "BEGIN; LOCK t IN ROW EXCLUSIVE MODE");
  await site.configure({ policy: POLICY });
  await applyPolicies(fixture.leafwatch.context, new Date());
  await heldInPhase(site.database, "waiting for writers before build");
  await change(site);
  await applyPolicies(fixture.leafwatch.context, new Date());
  const [{ id, reason }] = await site.operations();
  expect(reason).toEqual(expect.stringContaining(cause));
  await site.ended(id);
  await writer.end();
  expect((await site.cleaned(id)).status).toBe("cancelled");
  expect(await indexesOf(site.database)).toEqual(before);
  await site.configure({});
});

test("a dismissal that outlives its finding is listed, and can be taken back", async () => {
  const { api } = fixture.leafwatch;
  const site = await policed();
  const listed = async (state) =>
    (await api.listFindings(findingQuery.parse({ serverId: site.serverId, state }))).items;
  await api.setServerThresholds(site.serverId, { bloatBytes: 0, tinyBytes: 0 });
  const { id } = (await listed("open")).find(({ kind }) => kind === "bloat");
  await holding(site.database, "BEGIN; LOCK t IN ROW EXCLUSIVE MODE");
  await site.configure({ policy: POLICY });
  await applyPolicies(fixture.leafwatch.context, new Date());
  await api.changeFinding(id, { state: "dismissed", note: "It refills" });
  await applyPolicies(fixture.leafwatch.context, new Date());
  expect(await site.operations()).toMatchObject([
    { cancelRequested: true, reason: expect.stringContaining("dismissed") },
  ]);

  await api.setServerThresholds(site.serverId, {});
  expect(await listed("dismissed")).toMatchObject([
    { id, state: "closed", isDismissed: true, note: "It refills" },
  ]);
  expect((await site.reasons()).t_k).toContain("dismissed");
  const restore = () => api.changeFinding(id, { state: "open", note: "" });
  expect(await restore()).toMatchObject({ state: "closed", isDismissed: false });
  expect(await listed("dismissed")).toEqual([]);
  expect((await site.reasons()).t_k).toContain("already tried");
  await expect(restore()).rejects.toMatchObject({ code: "conflict" });
  await site.configure({});
});

test("unique indexes are left alone unless the user opts in, also by a policy that 0.1.0 stored", async () => {
  const site = await policed(
    `DROP INDEX t_k; CREATE TABLE u (a int PRIMARY KEY, b int); CREATE UNIQUE INDEX u_b ON u (b);
    CREATE TABLE p (a int UNIQUE) PARTITION BY RANGE (a); CREATE TABLE p1 PARTITION OF p DEFAULT;
    INSERT INTO u SELECT n, n FROM generate_series(1, 10000) AS n; INSERT INTO p SELECT a FROM u;
    DELETE FROM u WHERE a % 5 <> 0; DELETE FROM p WHERE a % 5 <> 0`,
  );
  await site.configure({ policy: POLICY });
  await fixture.leafwatch.sql(
    "UPDATE maintenance_settings SET settings = settings #- '{policy,includeUnique}'",
  );
  const unique = expect.stringContaining("ON CONFLICT");
  expect(await site.reasons()).toEqual({ u_pkey: unique, u_b: unique, p1_a_key: unique });
  expect(await site.settle()).toEqual([]);
  await site.configure({ policy: { ...POLICY, includeUnique: true, maxPerWindow: 1 } });
  expect(await site.settle()).toEqual([expect.stringContaining("policy succeeded")]);
  await site.configure({});
});

test("an index that was made unique since the last snapshot is refused", async () => {
  const site = await policed();
  await site.database.query("DROP INDEX t_k; CREATE UNIQUE INDEX t_k ON t (k); DELETE FROM t WHERE k > 3000");
  await site.database.query("VACUUM t");
  await site.configure({ policy: POLICY });
  expect(await site.settle()).toEqual(["policy refused t_k"]);
  expect((await site.operations())[0].reason).toContain("ON CONFLICT");
  await site.configure({});
});

test.each(
  variants(1, [
    { dryRun: false, status: "refused", next: "succeeded" },
    { dryRun: true, status: "reported", next: "reported" },
  ]),
)(
  "where free disk is hidden, a policy says once that it needs a size limit (dry run: $dryRun)",
  async ({ dryRun, status, next }) => {
    const site = await policed(WIDE);
    const login = { user: `owner_${dryRun}`, password: "pw" };
    await site.database.query(`CREATE ROLE ${login.user} LOGIN PASSWORD 'pw' IN ROLE pg_read_all_stats;
    ALTER TABLE w OWNER TO ${login.user}; GRANT CREATE ON SCHEMA public TO ${login.user}`);
    const policy = { ...POLICY, dryRun, exclude: ["t", "w_c"] };
    const refusal = { needsSizeLimit: true, idleReason: expect.stringMatching(/free disk.*maxIndexBytes/) };
    await site.configure({ login: { ...login, host: "db.invalid" }, policy });
    expect(await site.plan()).toMatchObject(refusal);

    await site.configure({ login, policy });
    expect(await site.settle()).toEqual([`policy ${status} w_a`]);
    expect((await site.operations())[0].reason).toEqual(refusal.idleReason);
    await fixture.leafwatch.sql("UPDATE operations SET finished_at = finished_at - interval '20 min'");
    expect(await site.settle()).toHaveLength(1);
    expect(await site.plan()).toMatchObject(refusal);

    await site.configure({ login, policy, limits: { maxIndexBytes: 8192 } });
    expect((await site.reasons()).w_b).toContain("size limit of 8 kB");
    expect(await site.settle()).toHaveLength(1);
    await site.configure({ login, policy, limits: { maxIndexBytes: 2 ** 30 } });
    expect(await site.settle()).toEqual([`policy ${status} w_a`, `policy ${next} w_b`]);
    await site.configure({});
  },
);

test("an index waits out its cool-down, and is skipped once the forecast says that it relapses", async () => {
  const site = await policed();
  await fixture.leafwatch.api.setServerThresholds(site.serverId, { bloatBytes: 0, tinyBytes: 0 });
  for (const round of [1, 2]) {
    await site.database.query("REINDEX INDEX t_k");
    await fixture.leafwatch.snapshot(site.serverId);
    for (const part of [0, 1]) {
      await site.database.query(
        `INSERT INTO t SELECT n, -1 FROM generate_series(${round * 1e6 + part * 1e5}, ${round * 1e6 + part * 1e5} + 20000) AS n; DELETE FROM t WHERE v = -1`,
      );
      await site.database.query("VACUUM t");
      await fixture.leafwatch.snapshot(site.serverId);
    }
  }
  await site.configure({ policy: POLICY });
  await expect
    .poll(site.reasons, PATIENTLY)
    .toEqual({ t_k: expect.stringContaining("cool-down ends in 9 d") });
  await site.configure({ policy: { ...POLICY, coolDownDays: 0 } });
  expect(await site.reasons()).toEqual({ t_k: expect.stringContaining("will not last") });
  expect(await site.settle()).toEqual([]);
  expect((await site.preview("t_k")).outlook.willLast).toBe(false);
});

test("an index that a finding advises dropping is skipped, until that finding is dismissed", async () => {
  const { api } = fixture.leafwatch;
  const site = await policed("CREATE INDEX t_twice ON t (k)");
  await site.configure({ policy: POLICY });
  expect(await site.reasons()).toEqual({ t_k: null, t_twice: expect.stringContaining("advises dropping") });
  const { items } = await api.listFindings(
    findingQuery.parse({ serverId: site.serverId, kind: "duplicate" }),
  );
  await api.changeFinding(items[0].id, { state: "dismissed", note: "It is wanted." });
  expect(await site.reasons()).toEqual({ t_k: null, t_twice: null });
  await site.configure({});
});
