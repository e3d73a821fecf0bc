import fc from "fast-check";
import { expect, test } from "vitest";
import { MOST_TEXT_BYTES } from "./parser.ts";
import { safeText } from "./safe-text.ts";

test.each([
  ["SELECT a FROM t WHERE b = $1;", "SELECT a FROM t WHERE b = $1"],
  ["/* token=x */ SELECT 'é😀', \"é😀\" -- more\n, -1.5, $2", 'SELECT $3, "é😀" , $4, $2'],
  ["PREPARE p (int) AS UPDATE t SET a = 'x' WHERE b = $1", "UPDATE t SET a = $2 WHERE b = $1"],
  [
    "SELECT a, 7 FROM t GROUP BY 1, ROLLUP (2) ORDER BY 1, a + 2 LIMIT 5",
    "SELECT a, $1 FROM t GROUP BY 1, ROLLUP (2) ORDER BY 1, a + $2 LIMIT $3",
  ],
  [
    "SELECT 1::numeric(3, 2), a::int[3], a[3], current_time(2)",
    "SELECT $1::numeric(3, 2), a::int[3], a[$2], current_time(2)",
  ],
  [
    "SELECT array_agg(a ORDER BY 4711), rank() OVER (ORDER BY 4711)",
    "SELECT array_agg(a ORDER BY $1), rank() OVER (ORDER BY $2)",
  ],
  [
    "SELECT true, NULL, a IS NULL, a IS TRUE, - (-(5)) LIMIT ALL",
    "SELECT $1, $2, a IS NULL, a IS TRUE, - (-($3)) LIMIT ALL",
  ],
  ["SELECT N'x', U&'!0061' UESCAPE '!', interval'1'day, date$7", "SELECT $8, $9, interval $10 day, date $7"],
  ["SELECT FROM t WHERE a IN ($1 /*, ... */)", "SELECT FROM t WHERE a IN ($1 /*, ... */)"],
])("%s", async (text, safe) => {
  expect((await safeText(text)).text).toBe(safe);
});

test.each([
  "ALTER ROLE a PASSWORD 'x'",
  "EXPLAIN SELECT 1",
  "COPY (SELECT 1) TO STDOUT",
  "DO $$ BEGIN END $$",
  "CALL p(1)",
  "EXECUTE p(1)",
  "DECLARE c CURSOR FOR SELECT 1",
  "CREATE TABLE t AS SELECT 1",
  "SELECT 1 INTO t",
  "SELECT 1 INTO t UNION SELECT 2",
  "PREPARE p AS SELECT 1 INTO t",
  "SELECT 1; SELECT 2",
])("%s is no query or write", async (text) => {
  expect(await safeText(text)).toEqual({ text: null, kind: null, refusal: "utility" });
});

test("a text that is cut off, too long or too deep is refused, and the parser works afterwards", async () => {
  const texts = [
    "SELECT 'cut",
    "<insufficient privilege>",
    "",
    "SELECT \0",
    `SELECT '${"x".repeat(MOST_TEXT_BYTES)}'`,
    `SELECT 1${"+1".repeat(2000)}`,
    `SELECT 1${"+1".repeat(50_000)}`,
    "SELECT 1",
  ];
  const refusals = [];
  for (const text of texts) refusals.push((await safeText(text)).refusal);
  expect(refusals).toEqual([...Array(4).fill("unparsable"), ...Array(3).fill("too-large"), null]);
});

test("no literal or comment survives, in any spelling or place, and cleaning again changes nothing", async () => {
  const noise = fc.string({ unit: fc.constantFrom(..."é😀'\"\\$;-/*\n\u0001 a"), maxLength: 6 });
  const literal = fc.oneof(
    noise.map((text) => `'${text.replaceAll("'", "''")}4711'`),
    noise.map((text) => `E'${text.replace(/['\\]/g, "\\$&")}4711'`),
    noise.map((text) => `$q$${text}4711$q$`),
    fc.constantFrom(
      "4711",
      "-4711",
      "- (4711)",
      "0.4711e3",
      "47114711471147114711",
      "x'4711'",
      "U&'4711'",
      "N'4711'",
    ),
    fc.constantFrom(
      "'a'\n'4711'",
      "date '4711'",
      "interval '4711' day",
      "/* 4711 /* é */ */ a",
      "a -- 4711\n",
    ),
  );
  const template = fc.constantFrom(
    'SELECT ?, "😀é" FROM t WHERE a IN (?, ?) ORDER BY 1, f(?) LIMIT ?',
    "INSERT INTO é VALUES (?, ARRAY[?]) ON CONFLICT (a) WHERE b = ? DO UPDATE SET a[?] = ? RETURNING ?",
    "WITH w AS (DELETE FROM t WHERE a LIKE ? ESCAPE ?) UPDATE t SET (a, b) = (?, CASE WHEN c THEN ? END)",
    "MERGE INTO t USING (VALUES (?)) v ON a = ? WHEN NOT MATCHED THEN INSERT VALUES (?)",
    "PREPARE p AS SELECT sum(a) OVER (ROWS ? PRECEDING), substring(a FOR ?) FROM t TABLESAMPLE system (?) GROUP BY ROW(?)",
  );
  const property = fc.asyncProperty(template, fc.infiniteStream(literal), async (text, literals) => {
    const safe = await safeText(text.replaceAll("?", () => literals.next().value));
    expect(safe.text).toMatch(/^(SELECT|INSERT|WITH|MERGE) [^']*$/);
    expect(safe.text).not.toMatch(/4711|\/\*|--/);
    expect(await safeText(safe.text)).toEqual(safe);
  });
  await fc.assert(property, { seed: 1, numRuns: 200 });
});
