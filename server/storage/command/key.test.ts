import { copyFile, mkdtemp, readdir, readFile, rename, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { afterAll, beforeAll, expect, onTestFinished, test } from "vitest";
import { failure, runCommand } from "../../../test/command.ts";
import { openLeafwatch } from "../../../test/leafwatch.ts";
import { startServer } from "../../../test/postgres.ts";
import { loadSample, SAMPLE } from "../../../test/releases/samples.ts";
import { everyRow } from "../../../test/store-rows.ts";
import { readSealed } from "../../platform/store/key/sealed.ts";
import { keyIdOf } from "../../platform/store/key/vault.ts";

let server;
beforeAll(async () => {
  server = await startServer();
});
afterAll(() => server?.stop());

/** The sample store, with its key in a data folder. */
async function installation() {
  const [store, dataDir] = await Promise.all([
    loadSample(server),
    mkdtemp(join(tmpdir(), "leafwatch-test-")),
  ]);
  onTestFinished(() => rm(dataDir, { recursive: true }));
  const keyFile = join(dataDir, "secret.key");
  await writeFile(keyFile, SAMPLE.secretKey);
  const env = { LEAFWATCH_DATABASE_URL: store.url, LEAFWATCH_DATA_DIR: dataDir };
  async function secretsWith(secretKey) {
    const { context, close } = await openLeafwatch(server, { databaseUrl: store.url, secretKey });
    const sealed = await readSealed(context.store.pool).finally(close);
    return sealed.map(({ stored }) => context.vault.decrypt(stored)).sort();
  }
  return {
    ...{ store, dataDir, keyFile, secretsWith },
    secrets: await secretsWith(SAMPLE.secretKey),
    key: async () => (await readFile(keyFile, "utf8")).trim(),
    run: (line, more = {}) => runCommand(line.split(" "), { ...env, ...more }),
  };
}

test("a rotation moves every secret to a new key, keeps the old one, and prints neither", async () => {
  const { dataDir, run, key, secrets, secretsWith } = await installation();
  const { code, stdout, stderr } = await run("key rotate");
  expect([code, stdout]).toEqual([0, expect.stringContaining("Moved 4 secrets")]);
  expect(await secretsWith(await key())).toEqual(secrets);
  await expect(secretsWith(SAMPLE.secretKey)).rejects.toThrow("4 secrets encrypted with the key");
  expect((await readdir(dataDir)).sort()).toEqual([
    "secret.key",
    `secret.key.old-${keyIdOf(SAMPLE.secretKey)}`,
  ]);
  for (const hidden of [await key(), SAMPLE.secretKey]) expect(stdout + stderr).not.toContain(hidden);
});

test("a rotation that was cut short after its commit is finished by the next start", async () => {
  const { keyFile, run, key } = await installation();
  await run("key rotate");
  const newKey = await key();
  await rename(keyFile, `${keyFile}.new-${keyIdOf(newKey)}`);
  await copyFile(`${keyFile}.old-${keyIdOf(SAMPLE.secretKey)}`, keyFile);
  expect(await run("servers list")).toMatchObject({ code: 0 });
  expect(await key()).toBe(newKey);
});

test("a key from the environment is rotated to one from there, and not while Leafwatch runs", {
  tags: "long",
}, async () => {
  const { store, run, secrets, secretsWith } = await installation();
  const newKey = "the next key from the environment";
  const both = { ...store.env, LEAFWATCH_NEW_SECRET_KEY: newKey };
  expect(await run("key rotate", store.env)).toMatchObject(failure("LEAFWATCH_NEW_SECRET_KEY"));
  const running = await openLeafwatch(server, store.options);
  expect(await run("key rotate", both).finally(running.close)).toMatchObject(failure("Stop every dashboard"));
  expect(await run("key rotate", both)).toMatchObject({ code: 0 });
  expect(await run("key rotate", both)).toMatchObject({
    code: 0,
    stdout: "The store already has that key.\n",
  });
  expect(await secretsWith(newKey)).toEqual(secrets);
});

test("a wrong or missing key is named and loses nothing, until the secrets are given up", async () => {
  const { store, dataDir, keyFile, run } = await installation();
  const before = await everyRow(store.query);
  const wrong = { LEAFWATCH_SECRET_KEY: "a key that opens nothing", LEAFWATCH_PORT: "0" };
  expect(await run("serve", wrong)).toMatchObject(
    failure(`encrypted with the key ${keyIdOf(SAMPLE.secretKey)}`),
  );
  await rm(keyFile);
  expect(await run("key rotate")).toMatchObject(failure("leafwatch key forget"));
  expect(await run("key forget")).toMatchObject(failure("Add --yes"));
  expect(await readdir(dataDir)).toEqual([]);
  expect(await everyRow(store.query)).toEqual(before);

  expect(await run("key forget --yes")).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('the server "Orders"'),
  });
  expect(await run("servers list")).toMatchObject({ code: 0, stdout: expect.stringContaining("Orders") });
  expect((await everyRow(store.query)).index_states).toEqual(before.index_states);
});
