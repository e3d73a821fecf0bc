import { parse } from "csv-parse/sync";
import fc from "fast-check";
import { expect, test } from "vitest";
import { csvRows, csvTable, restoreCsvText } from "./csv.ts";

const SEEDED = { seed: 8, numRuns: 500 };
const COLUMNS = ["a", "b"];

const awkward = fc.constantFrom(...`=+-@＝＋－＠'";,#\t\r\n \u00a0\ufeff1aé索🌿`);
const text = fc.oneof(fc.string({ unit: awkward }), fc.string({ unit: "grapheme" }));
const rows = fc.array(fc.record({ a: text, b: text }, { noNullPrototype: true }), { maxLength: 4 });

const read = (csv) => parse(csv, { columns: true });

/** As a forgiving spreadsheet splits: a quote counts only at the start of a cell. */
function cellsOf(csv, delimiter) {
  const cell = new RegExp(`(?:"((?:[^"]|"")*)")?([^${delimiter}\r\n]*)`, "g");
  return [...csv.matchAll(cell)].map(([, quoted = "", rest]) => quoted.replaceAll('""', '"') + rest);
}

test("any text comes back as it was, once the guards are taken off", () => {
  fc.assert(
    fc.property(rows, (given) => {
      const restored = read(csvTable(COLUMNS, given)).map(({ a, b }) => ({
        a: restoreCsvText(a),
        b: restoreCsvText(b),
      }));
      expect(restored).toEqual(given);
    }),
    SEEDED,
  );
});

test.each([",", ";", "\t"])("no text starts a formula in a spreadsheet that splits at %j", (delimiter) => {
  fc.assert(
    fc.property(rows, (given) => {
      const cells = cellsOf(csvTable(COLUMNS, given), delimiter);
      expect(cells.filter((cell) => /^ *[=+\-@＝＋－＠]/.test(cell))).toEqual([]);
    }),
    SEEDED,
  );
});

test("a number comes back as the same number, negative or not", () => {
  fc.assert(
    fc.property(fc.double({ noNaN: true, noDefaultInfinity: true }), fc.maxSafeInteger(), (a, b) => {
      const [row] = read(csvTable(COLUMNS, [{ a, b }]));
      expect([Number(row.a), Number(row.b)]).toEqual([a + 0, b]);
    }),
    SEEDED,
  );
});

test.each([
  [null, ""],
  [undefined, ""],
  [Number.NaN, ""],
  [0, "0"],
  [-8192, "-8192"],
  ["-8192", "'-8192"],
  [false, "false"],
  ["=SUM(A1)", "'=SUM(A1)"],
  ["\tx", `"'\tx"`],
  ["a;=1+1", `"a;'=1+1"`],
  ["a - b = c", "a - b = c"],
  ['REINDEX INDEX "a,b";', '"REINDEX INDEX ""a,b"";"'],
  [{ bucketPages: 4 }, '"{""bucketPages"":4}"'],
])("%j is written as %s", (value, cell) => {
  expect(csvRows(COLUMNS, [{ a: 1, b: value }])).toBe(`1,${cell}\n`);
});

test("a table without rows still has its header", () => {
  expect(csvTable(COLUMNS, [])).toBe("a,b\n");
});
