import fc from "fast-check";
import { expect, test } from "vitest";
import { ownPage } from "../../accounts/model.ts";
import { networkOf } from "../../accounts/passwords.ts";
import { readAccessSettings } from "./access-settings.ts";
import { markVisit, visitOf } from "./visit.ts";

function visit(peer, sent, env = {}) {
  const headers = { host: "localhost:7432", ...sent };
  markVisit(peer, headers, readAccessSettings(env));
  return visitOf(new Headers(headers));
}

test.each([
  ["127.0.0.1", {}, true],
  ["::ffff:127.0.0.1", { host: "[::1]:9000" }, true],
  ["127.0.0.1", { host: "127.0.0.1.example.com" }, false],
  ["127.0.0.1", { "x-forwarded-for": "127.0.0.1" }, false],
  ["192.0.2.1", { "x-leafwatch-local": "true" }, false],
])("from %s with %j, being local is %s", (peer, headers, isLocal) => {
  expect(visit(peer, headers).isLocal).toBe(isLocal);
});

test.each([
  ["192.0.2.1", "198.51.100.1", "192.0.2.1"],
  ["10.0.0.1", "203.0.113.9, 198.51.100.1:4711, 10.0.0.2", "198.51.100.1"],
  ["10.0.0.1", "[2001:db8::1]:443", "2001:db8::1"],
  ["10.0.0.1", "unknown", "10.0.0.1"],
])("from %s, forwarded for %s, the client is %s", (peer, forwarded, client) => {
  const env = { LEAFWATCH_TRUSTED_PROXIES: "10.0.0.0/8" };
  expect(visit(peer, { "x-forwarded-for": forwarded }, env).address).toBe(client);
});

test("an IPv6 subscriber is one guesser, however the address is written", () => {
  expect(["2001:db8::1", "2001:0DB8:0:0:ffff::%eth0", "2001:db8:0:1::1"].map(networkOf)).toEqual([
    "2001:db8:0:0::/64",
    "2001:db8:0:0::/64",
    "2001:db8:0:1::/64",
  ]);
});

test("whatever a link asks for after signing in, the browser stays here", () => {
  const wanted = fc.string({
    unit: fc.constantFrom("/", "\\", ".", "..", "\t", "@", ":", "a", "%2f", "?"),
    maxLength: 8,
  });
  fc.assert(
    fc.property(
      wanted,
      (rest) => new URL(ownPage(`/${rest}`), "https://here.test").origin === "https://here.test",
    ),
    { seed: 8, numRuns: 3000 },
  );
});
