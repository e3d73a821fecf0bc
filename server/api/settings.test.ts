import { expect, test } from "vitest";
import { readListenSettings, readStoreSettings } from "./settings.ts";

test("nothing is required, and an empty value counts as unset", () => {
  expect(readListenSettings({ LEAFWATCH_PORT: "" })).toEqual({ host: "127.0.0.1", port: 7432 });
  expect(readStoreSettings({ LEAFWATCH_DATABASE_URL: " " })).toMatchObject({
    databaseUrl: null,
    secretKey: null,
    sending: { publicUrl: null, allowsLinkLocal: false },
  });
});

test("a relative data folder is relative to where npm was called", () => {
  const env = { LEAFWATCH_DATA_DIR: "data", INIT_CWD: "/srv/here", npm_package_name: "leafwatch" };
  expect(readStoreSettings(env).dataDir).toBe("/srv/here/data");
});

test.each([
  ["LEAFWATCH_HOST", "0.0.0.0"],
  ["LEAFWATCH_PORT", "80a"],
  ["LEAFWATCH_PORT", "65536"],
  ["LEAFWATCH_DATABASE_URL", "mysql://localhost/store"],
  ["LEAFWATCH_SECRET_KEY", "short"],
  ["LEAFWATCH_PUBLIC_URL", "localhost:7432"],
  ["LEAFWATCH_PUBLIC_URL", "http://me:secret@localhost"],
  ["LEAFWATCH_ALERTS_ALLOW_LINK_LOCAL", "maybe"],
])("%s=%s is refused by name", (name, value) => {
  const env = { [name]: value };
  expect(() => [readListenSettings(env), readStoreSettings(env)]).toThrow(name);
});
