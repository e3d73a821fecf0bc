import { execFile } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { lstat, readFile, stat, symlink, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { promisify } from "node:util";
import { gunzipSync } from "node:zlib";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { failure, runCommand, startCommand } from "../../../test/command.ts";
import { openLeafwatch } from "../../../test/leafwatch.ts";
import { startServer } from "../../../test/postgres.ts";
import { loadSample, SAMPLE } from "../../../test/releases/samples.ts";
import { everyRow } from "../../../test/store-rows.ts";
import { variants } from "../../../test/suite.ts";
import { maintenanceInput } from "../../maintenance/model/settings.ts";
import { createScratchFolder } from "../../platform/local-postgres/scratch-folder.ts";
import { deleteCluster } from "../../platform/local-postgres/shared-cluster.ts";
import { OLDEST_MAJOR } from "../../platform/model/versions.ts";
import { readSealed } from "../../platform/store/key/sealed.ts";

let oldest;
let newest;
let folder;
let source;
let file;
let count = 0;

const path = (name) => join(folder.path, `${name}-${++count}`);
const isUntouched = async ({ query }) =>
  (await query("SELECT to_regnamespace('leafwatch') AS id"))[0].id === null;

async function emptyStore(server = newest, secretKey = SAMPLE.secretKey) {
  const database = await server.createDatabase();
  const env = { LEAFWATCH_DATABASE_URL: database.url, LEAFWATCH_DATA_DIR: path("data") };
  return { ...database, env: { ...env, ...(secretKey && { LEAFWATCH_SECRET_KEY: secretKey }) } };
}

async function succeed(args, env) {
  const result = await runCommand(args, env);
  expect(result.code, result.stderr).toBe(0);
  return result;
}

beforeAll(async () => {
  // A store's own zone and float format must not reach the rows.
  const settings = { timezone: "Pacific/Chatham", extra_float_digits: "1" };
  [oldest, newest] = await Promise.all([startServer({ major: OLDEST_MAJOR, settings }), startServer()]);
  folder = await createScratchFolder();
  source = await loadSample(oldest);
  await (await openLeafwatch(oldest, source.options)).close();
  file = path("backup");
  await succeed(["backup", file], { LEAFWATCH_DATABASE_URL: source.url });
});
afterAll(() => Promise.all([oldest?.stop(), newest?.stop(), folder?.remove()]));

test("a store moves from the oldest major to the private cluster, to the newest and back, row for row", async () => {
  const expected = await everyRow(source.query);
  expect(Object.values(expected).filter((rows) => rows.length > 0).length).toBeGreaterThan(40);
  const own = { LEAFWATCH_DATA_DIR: path("data"), LEAFWATCH_SECRET_KEY: SAMPLE.secretKey };
  onTestFinished(() => deleteCluster(join(own.LEAFWATCH_DATA_DIR, "store")));
  await succeed(["restore", file], own);

  let from = own;
  for (const server of [newest, oldest]) {
    const target = await emptyStore(server);
    const [reader, writer] = [
      startCommand(["restore", "-"], target.env),
      startCommand(["backup", "-"], from),
    ];
    writer.child.stdout
      .setEncoding("latin1")
      .on("data", (bytes) => reader.child.stdin.write(bytes, "latin1"));
    expect(await writer.exited).toMatchObject({ code: 0 });
    reader.child.stdin.end();
    expect(await reader.exited).toMatchObject({ code: 0, stdout: expect.stringMatching(/^Restored \d/) });
    expect(await everyRow(target.query)).toEqual(expected);
    from = target.env;
  }
});

test("a restored copy with a live policy starts with maintenance paused", async () => {
  const original = await loadSample(newest);
  const leafwatch = await openLeafwatch(newest, original.options);
  const policy = { window: { from: "01:00", to: "05:00", timeZone: "UTC" }, dryRun: false };
  await leafwatch.api.setMaintenance(
    1,
    maintenanceInput.parse({ enabled: true, limits: { maxIndexBytes: 2 ** 30 }, policy }),
  );
  await leafwatch.close();
  const [armed, copy] = [path("armed"), await emptyStore()];
  await succeed(["backup", armed], { LEAFWATCH_DATABASE_URL: original.url });
  expect((await succeed(["restore", armed], copy.env)).stderr).toContain("maintenance is paused");
  const restored = await openLeafwatch(newest, { databaseUrl: copy.url, secretKey: SAMPLE.secretKey });
  onTestFinished(restored.close);
  expect(await restored.api.getMaintenancePause()).toMatchObject({ paused: true });
});

test("the file is private, holds no secret in the clear, and is not replaced unasked", async () => {
  expect((await stat(file)).mode & 0o777).toBe(0o600);
  const text = gunzipSync(await readFile(file)).toString();
  for (const secret of Object.values(SAMPLE)) expect(text).not.toContain(secret);
  expect(await runCommand(["backup", file], source.env)).toMatchObject(failure("--force"));
});

test("--force replaces the file that a link leads to, and nothing that is not a file", async () => {
  const [real, link, pipe] = [path("real"), path("link"), path("pipe")];
  await Promise.all([writeFile(real, "old"), symlink(real, link), promisify(execFile)("mkfifo", [pipe])]);
  await succeed(["backup", link, "--force"], source.env);
  await succeed(["restore", "--check", real]);
  expect(await runCommand(["backup", pipe, "--force"], source.env)).toMatchObject(
    failure("not a regular file"),
  );
  expect([(await lstat(link)).isSymbolicLink(), (await lstat(pipe)).isFIFO()]).toEqual([true, true]);
});

test("a database that cannot hold every name is no store", async () => {
  await newest.query("CREATE DATABASE latin ENCODING LATIN1 LOCALE 'C' TEMPLATE template0");
  const env = {
    ...(await emptyStore()).env,
    LEAFWATCH_DATABASE_URL: newest.url.replace(/postgres$/, "latin"),
  };
  for (const args of [["servers", "list"], ["restore", file], ["doctor"]]) {
    const { code, stdout, stderr } = await runCommand(args, env);
    expect([code, stdout + stderr]).toEqual([1, expect.stringContaining("needs UTF8")]);
  }
});

test("a mistyped folder is an error to what needs a store, and makes none", async () => {
  const env = { LEAFWATCH_DATA_DIR: path("data") };
  for (const args of [
    ["backup", path("backup")],
    ["users", "reset-admin", "dba@example.com"],
    ["tokens", "list"],
  ])
    expect(await runCommand(args, env)).toMatchObject(failure("There is no store"));
  expect(existsSync(env.LEAFWATCH_DATA_DIR)).toBe(false);
});

test("a store that is in use, or has rows, is left as it is", async () => {
  const before = await everyRow(source.query);
  const running = await openLeafwatch(oldest, source.options);
  expect(await runCommand(["restore", file], source.env).finally(running.close)).toMatchObject(
    failure("Another Leafwatch"),
  );
  expect(await runCommand(["restore", file], source.env)).toMatchObject(failure("not empty"));
  expect(await everyRow(source.query)).toEqual(before);
});

function signed(text) {
  const body = text.replace(/sha256 \w+\n$/, "");
  return `${body}sha256 ${createHash("sha256").update(body).digest("hex")}\n`;
}

test.each(
  variants(1, [
    ["is cut short", (text) => text.slice(0, -500)],
    ["checksum does not match", (text) => text.replace("Orders", "Ordres")],
    ["newer release", (text) => signed(text.replace('"0001_initial"', '"0001_initial","9999_later"'))],
  ]),
)("a file of which it says %j restores nothing", async (cause, change) => {
  const [changed, target] = [path("backup"), await emptyStore()];
  await writeFile(changed, change(gunzipSync(await readFile(file)).toString()));
  expect(await runCommand(["restore", "--check", changed])).toMatchObject(failure(cause));
  expect(await runCommand(["restore", changed], target.env)).toMatchObject(failure(cause));
  expect(await isUntouched(target)).toBe(true);
});

test("without its key it is refused, and with it the secrets move to the store's own key", async () => {
  const secretKey = "the key of another installation";
  const target = await emptyStore(newest, secretKey);
  expect(await runCommand(["restore", file], target.env)).toMatchObject(failure("--key-file"));
  expect(await isUntouched(target)).toBe(true);

  const keyFile = path("key");
  await writeFile(keyFile, `\uFEFF${SAMPLE.secretKey}\r\n`);
  await succeed(["restore", file, "--key-file", keyFile], target.env);
  const { context, close } = await openLeafwatch(newest, { databaseUrl: target.url, secretKey });
  onTestFinished(close);
  const secrets = (await readSealed(context.store.pool)).map(({ stored }) => context.vault.decrypt(stored));
  expect(secrets).toContain(SAMPLE.serverPassword);
});

test("with its key lost, all but the secrets can be had", async () => {
  const target = await emptyStore(newest, null);
  await succeed(["restore", file, "--forget-secrets"], target.env);
  const [{ servers, alert_channels, maintenance_settings, ...rest }, expected] = await Promise.all([
    everyRow(target.query),
    everyRow(source.query),
  ]);
  expect(expected).toMatchObject(rest);
  for (const rows of [servers, alert_channels, maintenance_settings])
    expect(rows).toEqual([expect.not.stringContaining("v1.")]);
});

test("a store from a newer release is refused untouched, by every command that opens it", async () => {
  const later = await loadSample(newest);
  await later.query("INSERT INTO leafwatch.migrations (name, run_on) VALUES ('9999_later', now())");
  const before = await everyRow(later.query);
  const env = { ...later.env, LEAFWATCH_DATA_DIR: path("data"), LEAFWATCH_PORT: "0" };
  for (const args of variants(2, [
    ["serve"],
    ["worker"],
    ["snapshot"],
    ["key", "forget"],
    ["backup", path("backup")],
    ["restore", file],
  ]))
    expect(await runCommand(args, env), args[0]).toMatchObject(failure("newer release"));
  expect(await everyRow(later.query)).toEqual(before);
});
