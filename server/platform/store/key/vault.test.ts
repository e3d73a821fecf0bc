import { mkdtemp, readdir, rm, stat } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { loadKeyFile } from "./key-file.ts";
import { createVault } from "./vault.ts";

const vault = createVault("a key of sufficient length");

test("any password comes back, and never encrypts the same way twice", () => {
  fc.assert(
    fc.property(fc.string({ unit: "grapheme", minLength: 1 }), (password) => {
      expect(vault.decrypt(vault.encrypt(password))).toBe(password);
      expect(vault.encrypt(password)).not.toBe(vault.encrypt(password));
    }),
    { seed: 1 },
  );
});

test("another key and damage are told apart", () => {
  const stored = vault.encrypt("secret");
  expect(() => createVault("quite another long key").decrypt(stored)).toThrow("another key");
  const parts = stored.split(".");
  expect(() => vault.decrypt(parts.with(3, "AAAAAAAA").join("."))).toThrow("damaged");
  expect(() => vault.decrypt(stored.slice(0, -12))).toThrow("damaged");
});

test("rival first starts end with one private key file", async ({ onTestFinished }) => {
  const dir = await mkdtemp(join(tmpdir(), "leafwatch-test-"));
  onTestFinished(() => rm(dir, { recursive: true }));
  const path = join(dir, "secret.key");
  const keys = await Promise.all([1, 2, 3, 4].map(() => loadKeyFile(path)));
  expect(new Set(keys).size).toBe(1);
  expect(await readdir(dir)).toEqual(["secret.key"]);
  expect((await stat(path)).mode & 0o777).toBe(0o600);
});
