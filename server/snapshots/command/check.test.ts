import { expect, test } from "vitest";
import { runCommand } from "../../../test/command.ts";
import { clinic, INDEXES_ONLY, table } from "../../../test/findings.ts";
import { useLeafwatch } from "../../../test/leafwatch.ts";
import { connectionUrl } from "../../../test/postgres.ts";

const it = useLeafwatch({ settings: { autovacuum: "off" } });
const WIDE = `${table("t", 40000)} CREATE INDEX "a|b" ON t (k, lpad('', 400))`;

test("a database is judged with a plug-in's exit codes, and scan prints the same findings", async () => {
  const { run, connection, database, id } = await clinic(it);
  await it.leafwatch.api.removeServer(id);
  const url = connectionUrl(connection);
  await run(WIDE);
  expect(await runCommand(["check", url])).toMatchObject({
    code: 0,
    stdout: expect.stringMatching(
      /^LEAFWATCH OK: no findings \| critical=0 warning=0 info=0 unknown=0\nNOT CHECKED /,
    ),
  });

  const blocker = await database.connect();
  await blocker.query("BEGIN; LOCK t");
  expect(await runCommand(["check", url])).toMatchObject({
    code: 3,
    stdout: expect.stringMatching(/^LEAFWATCH UNKNOWN: .*Locked/),
  });
  await blocker.end();

  await run("DELETE FROM t WHERE k % 5 <> 0", "VACUUM t");
  const { code, stdout } = await runCommand(["check", url]);
  expect([code, stdout.split("|").length]).toEqual([1, 2]);
  expect(stdout).toMatch(
    /^LEAFWATCH WARNING: 1 finding .*\nWARNING bloat public\.a\\u007cb: 1\d\.\d MB \(\d+%\) of this/,
  );
  expect((await runCommand(["check", url, "--threshold", "criticalBytes=9.5MB"])).code).toBe(2);
  expect((await runCommand(["check", url, "--threshold", "bloatPercent=90"])).code).toBe(0);

  await run("CREATE INDEX short ON t (k)");
  const scanned = JSON.parse((await runCommand(["scan", url, "--format", "json"])).stdout).findings;
  expect(scanned).toMatchObject([
    { kind: "bloat", severity: "warning", schema: "public", name: "a|b" },
    { kind: "redundant", name: "short" },
  ]);
  const text = (await runCommand(["scan", url, "--index", "short"])).stdout;
  expect(text).toMatch(
    /redundant public\.short.*\n {2}Cause: [\s\S]*DROP INDEX CONCURRENTLY public\.short;\n +Lock: .*\n +Undo: .*\n +CREATE INDEX CONCURRENTLY short/,
  );
  expect(text).not.toContain("bloat");
});

test("whatever goes wrong is unknown, and never a warning", async () => {
  const url = connectionUrl({ ...it.server.connection, password: "hunter2" });
  for (const args of [[url], [url, "--nonsense"], [url, "--threshold", "bloat=1"], ["--exact"]]) {
    const { code, stdout, stderr } = await runCommand(["check", ...args]);
    expect(code, args.join(" ")).toBe(3);
    expect(stdout + stderr).not.toContain("hunter2");
  }
});

test("the stored fleet is judged by its open findings, and by whether its servers were seen", async () => {
  const { api, databaseUrl, dataDir } = it.leafwatch;
  async function check() {
    const { code, stdout } = await runCommand(["check", "--format", "json"], {
      LEAFWATCH_DATABASE_URL: databaseUrl,
      LEAFWATCH_DATA_DIR: dataDir,
    });
    return { code, ...JSON.parse(stdout) };
  }
  expect(await check()).toMatchObject({
    code: 3,
    unknowns: [expect.stringContaining("No server is registered")],
  });
  const { run, examine, id, connection } = await clinic(it, INDEXES_ONLY);
  expect(await check()).toMatchObject({ code: 3, unknowns: [expect.stringContaining("not been measured")] });
  await run(WIDE, "DELETE FROM t WHERE k % 5 <> 0", "VACUUM t");
  const [finding] = Object.values(await examine());
  expect(await check()).toMatchObject({ code: 1, status: "warning", findings: [{ id: finding.id }] });
  await api.changeFinding(finding.id, { state: "dismissed", note: "Known" });
  await api.changeServer(id, { paused: false });
  expect(await check()).toMatchObject({ code: 0, findings: [], unknowns: [] });
  await it.server.query(`ALTER ROLE ${connection.user} NOLOGIN`);
  await it.leafwatch.snapshot(id);
  expect((await check()).code).toBe(3);
});
