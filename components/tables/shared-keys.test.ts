import { expect, test } from "vitest";
import { byKeys, sharedKeyCount } from "./shared-keys.ts";

const index = (name, keys, schema = "public") => ({ name, schema, columns: keys && { keys } });

test("indexes that begin with the same keys are neighbours, and those keys are counted", () => {
  const all = [
    index("toast", ["chunk_id", "chunk_seq"], "pg_toast"),
    index("abc", ["a", "b DESC NULLS LAST", "c"]),
    index("ba", ["b", "a"]),
    index("a_b", ["a_b"]),
    index("ab", ["a", "b"]),
    index("pattern", ["b text_pattern_ops"]),
    index("a", ["a"]),
    index("z1", ["z", "(an expression)"]),
    index("z2", ["z", "(an expression)"]),
    index("unread", null),
  ];
  expect(byKeys(all).map((one) => `${one.name} ${sharedKeyCount(one, all)}`)).toEqual([
    ...["unread 0", "a 1", "ab 2", "abc 2", "a_b 0", "ba 0", "pattern 0", "z1 1", "z2 1", "toast 0"],
  ]);
});
