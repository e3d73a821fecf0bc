import { expect, test } from "vitest";
import { isSilencedBy } from "./routing.ts";

const ANY = { serverId: null, tag: null, kind: null, indexPattern: null };

test.each([
  [{}, true],
  [{ serverId: 2 }, true],
  [{ serverId: 3 }, false],
  [{ tag: "prod", kind: "finding-opened" }, true],
  [{ tag: "prod", kind: "finding-closed" }, false],
  [{ tag: "staging" }, false],
  [{ indexPattern: "orders_*" }, true],
  [{ indexPattern: "shop.orders_?" }, true],
  [{ indexPattern: "orders" }, false],
])("a silence of %j holds back a finding: %s", (silence, expected) => {
  const event = { kind: "finding-opened", subject: { schema: "shop", name: "orders_k" } };
  expect(isSilencedBy({ ...ANY, ...silence }, event, { serverIds: [1, 2], tags: ["prod"] })).toBe(expected);
});
