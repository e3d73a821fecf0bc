import { promisify } from "node:util";
import fc from "fast-check";
import { expect, test } from "vitest";
import { checkedLookup, guardedAgainstLinkLocal, isLinkLocal } from "./addresses.ts";

// Only the check is called here. Nothing is connected to, and no name is looked up.

test.each([
  ...[
    "169.254.0.0",
    "169.254.255.255",
    "169.254.7.7.",
    "0xa9fe0707",
    "2851997447",
    "0251.0376.7.7",
    "169.254.1799",
  ],
  ...["fe80::1", "FE80::1%eth0", "[fe80::1]", "febf:ffff::1", "fd00:ec2::254"],
  ...[
    "::ffff:169.254.7.7",
    "[::ffff:a9fe:707]",
    "0:0:0:0:0:ffff:a9fe:707",
    "::169.254.7.7",
    "::ffff:0:a9fe:707",
  ],
  ...["64:ff9b::169.254.7.7", "2002:a9fe:707::"],
])("%s is refused", (host) => {
  expect(() => guardedAgainstLinkLocal(host)).toThrow("link-local");
});

test.each([
  "169.253.255.255",
  "169.255.0.0",
  "127.0.0.1",
  "10.0.0.1",
  "::1",
  "fec0::1",
  "::ffff:10.0.0.1",
  "169.254.example.test",
  "",
])("%j is not link-local", (host) => expect(isLinkLocal(host)).toBe(false));

test("every spelling of an IPv4 address is judged alike", () => {
  const address = fc.oneof(fc.nat(2 ** 32 - 1), fc.integer({ min: 0xa9fd0000, max: 0xa9ffffff }));
  const property = fc.property(address, (number) => {
    const dotted = [24, 16, 8, 0].map((shift) => (number >>> shift) & 255).join(".");
    for (const host of [dotted, String(number), `0x${number.toString(16)}`, `::ffff:${dotted}`])
      expect(isLinkLocal(host)).toBe(number >>> 16 === 0xa9fe);
  });
  fc.assert(property, { seed: 1 });
});

test("a name is refused if any of its addresses is link-local, and otherwise gives those that were checked", async () => {
  const lookUp = (addresses, options) =>
    promisify(checkedLookup(async () => addresses.map((address) => ({ address, family: 4 }))))(
      "name",
      options,
    );
  for (const options of [{}, { all: true }])
    await expect(lookUp(["10.0.0.1", "169.254.7.7"], options)).rejects.toThrow("169.254.7.7 is a link-local");
  expect(await lookUp(["10.0.0.1"], {})).toBe("10.0.0.1");
  expect(await lookUp(["10.0.0.1"], { all: true })).toEqual([{ address: "10.0.0.1", family: 4 }]);
});
