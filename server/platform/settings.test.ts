import { expect, test } from "vitest";
import { readAccessSettings } from "./http/access-settings.ts";
import { readStoreSettings } from "./settings.ts";

test("nothing is required, and an empty value counts as unset", () => {
  expect(readAccessSettings({ LEAFWATCH_PORT: "" })).toMatchObject({
    host: "127.0.0.1",
    port: 7432,
    oidc: null,
  });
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
  ["LEAFWATCH_TRUSTED_PROXIES", "proxy.example.com"],
  ["LEAFWATCH_TRUSTED_PROXIES", "10.0.0.0/33"],
  ["LEAFWATCH_OIDC_TRUST_EMAIL", "maybe"],
  ["LEAFWATCH_PORT", "80a"],
  ["LEAFWATCH_PORT", "65536"],
  ["LEAFWATCH_DATABASE_URL", "mysql://localhost/store"],
  ["LEAFWATCH_SECRET_KEY", "short"],
  ["LEAFWATCH_PUBLIC_URL", "localhost:7432"],
  ["LEAFWATCH_PUBLIC_URL", "http://me:secret@localhost"],
  ["LEAFWATCH_ALERTS_ALLOW_LINK_LOCAL", "maybe"],
])("%s=%s is refused by name", (name, value) => {
  const env = { [name]: value };
  expect(() => [readAccessSettings(env), readStoreSettings(env)]).toThrow(name);
});

const OIDC = {
  LEAFWATCH_PUBLIC_URL: "https://leafwatch.example.com",
  LEAFWATCH_OIDC_ISSUER: "https://id.example.com/realms/staff/",
  LEAFWATCH_OIDC_CLIENT_ID: "leafwatch",
};

test.each([
  ["LEAFWATCH_PUBLIC_URL", ""],
  ["LEAFWATCH_OIDC_CLIENT_ID", ""],
  ["LEAFWATCH_OIDC_ISSUER", ""],
  ["LEAFWATCH_OIDC_ISSUER", "http://id.example.com"],
  ["LEAFWATCH_OIDC_ISSUER", "id.example.com"],
  ["LEAFWATCH_OIDC_DEFAULT_ROLE", "root"],
])("OIDC with %s=%s is refused by name", (name, value) => {
  expect(readAccessSettings(OIDC).oidc.issuer).toBe("https://id.example.com/realms/staff");
  expect(() => readAccessSettings({ ...OIDC, [name]: value })).toThrow(name);
});
