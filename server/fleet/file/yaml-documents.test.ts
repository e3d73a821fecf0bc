import { expect, test } from "vitest";
import { stringify } from "yaml";
import { MAX_IMPORT_SERVERS } from "../model/import.ts";
import { readFleetFile } from "./read.ts";
import { MAX_YAML_DEPTH } from "./yaml-documents.ts";

const read = (text) => readFleetFile(Buffer.from(text), { format: "yaml" });
const lines = (count, line) => Array.from({ length: count }, (_, at) => line(at)).join("\n");
const manyUsing = (setting) => `servers:\n${lines(900, (at) => `- {name: s${at}, ${setting}}`)}`;

test.each([
  ["brackets", "[".repeat(500_000) + "]".repeat(500_000), "20 levels deep"],
  ["JSON objects", `${'{"a":'.repeat(150_000)}1${"}".repeat(150_000)}`, "20 levels deep"],
  ["dashes", "- ".repeat(500_000), "20 levels deep"],
  ["indentation", lines(1000, (at) => `${" ".repeat(at)}a:`), "20 levels deep"],
  ["merges of merges", `x-0: &a0 {}\n${lines(5000, (at) => `x-: &a${at + 1} {<<: *a${at}}`)}`, "levels deep"],
  [
    "aliases of aliases",
    `x-0: &a0 a\n${lines(15, (at) => `x-: &a${at + 1} [${`*a${at},`.repeat(9)}]`)}`,
    "keys and values",
  ],
  ["aliases of a long list", `x-: &a [${"a,".repeat(1000)}]\n${manyUsing("exclude: *a")}`, "keys and values"],
  [
    "aliases of a list as text",
    `x-: &a ${"a,".repeat(1000)}\n${manyUsing("exclude: *a")}`,
    "keys and values",
  ],
  ["one long list", `[${"a,".repeat(900_000)}]`, "120,000 keys and values"],
  ["documents", "---\n".repeat(400_000), "2,000 documents"],
])("a file that is made large by %s is refused", async (_, text, limit) => {
  await expect(read(text)).rejects.toMatchObject({
    code: "too-large",
    message: expect.stringContaining(limit),
  });
});

test("the limit on nesting holds to the level", async () => {
  const nested = (depth) => `- name: a\n  x-own: ${"[".repeat(depth - 2)}1${"]".repeat(depth - 2)}`;
  expect((await read(nested(MAX_YAML_DEPTH))).entries).toHaveLength(1);
  await expect(read(nested(MAX_YAML_DEPTH + 1))).rejects.toThrow("levels deep");
});

test("a mapping that merges itself is read", async () => {
  expect((await read("- &a {name: a, <<: *a}")).entries).toHaveLength(1);
});

test.for([stringify, (fleet) => JSON.stringify(fleet, null, 2)])(
  "the largest fleet fits, with 40 keys for each server (%#)",
  { tags: ["long"] },
  async (write) => {
    const own = Object.fromEntries(Array.from({ length: 38 }, (_, at) => [`x-${at}`, "some text"]));
    const server = (_, at) => ({ name: `s${at}`, exclude: [..."abcdefghij"], ...own });
    const file = await read(write({ servers: Array.from({ length: MAX_IMPORT_SERVERS }, server) }));
    expect([file.faults, file.entries.length]).toEqual([[], MAX_IMPORT_SERVERS]);
  },
);
