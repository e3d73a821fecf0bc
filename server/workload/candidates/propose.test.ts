import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { builtSize, loadShapes, nameOf, sampledSize, study } from "../../../test/index-shapes.ts";
import { startServer, type TestDatabase, type TestServer } from "../../../test/postgres.ts";
import { proposeCandidates } from "./propose.ts";

let server: TestServer;

beforeAll(async () => {
  server = await startServer({ extension: false, settings: { autovacuum: "off" } });
  await loadShapes(server, 8000);
});
afterAll(() => server?.stop());

async function during(setUp: string, undo: string): Promise<void> {
  await server.query(setUp);
  onTestFinished(async () => void (await server.query(undo)));
}

/** Each statement, and an index that a DBA would think of for it. */
const WANTED = [
  ["SELECT * FROM orders WHERE status = $1 AND customer_id = $2", "orders (customer_id, status)"],
  ["SELECT * FROM orders WHERE $1 < placed_at AND status IN ($2, $3)", "orders (status, placed_at)"],
  ["SELECT * FROM orders WHERE status = $1 ORDER BY placed_at DESC LIMIT $2", "orders (status, placed_at)"],
  ["SELECT * FROM orders WHERE customer_id = $1 ORDER BY id DESC LIMIT $2", "orders (customer_id, id)"],
  [
    "SELECT * FROM orders ORDER BY total DESC NULLS LAST, due_at LIMIT $1",
    "orders (total DESC NULLS LAST, due_at)",
  ],
  ["SELECT * FROM orders WHERE (due_at, total) > ($1, $2)", "orders (due_at, total)"],
  ["SELECT max(due_at) FROM orders WHERE status = $1", "orders (status, due_at)"],
  ["SELECT DISTINCT ON (status) * FROM orders ORDER BY status, total DESC", "orders (status, total DESC)"],
  ["SELECT sum(total) FROM orders WHERE due_at BETWEEN $1 AND $2", "orders (due_at) INCLUDE (total)"],
  ["SELECT * FROM orders WHERE NOT is_paid ORDER BY due_at LIMIT $1", "orders (due_at) WHERE NOT is_paid"],
  ["SELECT * FROM open_orders WHERE buyer = $1", "orders (customer_id) WHERE shipped_at IS NULL"],
  ["SELECT * FROM orders WHERE due_at::date = $1", "orders (date(due_at))"],
  ["SELECT * FROM customers WHERE lower(email) = lower($1)", "customers (lower(email))"],
  [`SELECT * FROM customers WHERE "Zip Code" = $1 OR mood = $2`, 'customers ("Zip Code")'],
  [
    "SELECT * FROM customers c JOIN orders o ON o.customer_id = c.id WHERE email = $1",
    "orders (customer_id)",
  ],
  [
    "SELECT (SELECT count(*) FROM events WHERE device = c.id AND at > $1) FROM customers c",
    "events (device, at)",
  ],
  ["SELECT * FROM customers c WHERE NOT EXISTS (SELECT FROM events WHERE kind = c.region)", "events (kind)"],
  ["SELECT * FROM events WHERE kind = $1 ORDER BY device LIMIT $2", "events (kind, device)"],
  ["UPDATE orders SET status = $1 WHERE due_at < $2", "orders (due_at)"],
  ["DELETE FROM events WHERE device = ANY ($1)", "events (device)"],
  [
    "SELECT * FROM customers c, LATERAL (SELECT * FROM orders WHERE customer_id = c.id ORDER BY total DESC LIMIT $1) o",
    "orders (customer_id, total)",
  ],
  [
    "WITH big AS MATERIALIZED (SELECT id FROM customers WHERE name = $1) SELECT o.* FROM big JOIN orders o ON customer_id = big.id",
    "orders (customer_id)",
  ],
  ["SELECT * FROM documents WHERE tags && $1", "documents gin (tags)"],
  ["SELECT * FROM documents WHERE data @> $1", "documents gin (data jsonb_path_ops)"],
  ["SELECT * FROM documents WHERE body = $1", "documents hash (body)"],
  [
    "SELECT * FROM documents WHERE to_tsvector($1, body) @@ to_tsquery($2)",
    "documents gin (to_tsvector('english', body))",
  ],
];

async function expectWanted(database: TestDatabase): Promise<void> {
  const { accessesOf, facts } = await study(database, ...WANTED.map(([text]) => text));
  for (const [at, [text, wanted]] of WANTED.entries()) {
    const runnable = proposeCandidates(accessesOf[at], facts).filter(
      ({ toComplete }) => toComplete.length === 0,
    );
    expect.soft(runnable.map(nameOf), text).toContain(wanted);
  }
}

describe("candidates", () => {
  test("each kind of statement gets the index that serves it", () => expectWanted(server));

  test.each([14, 15, 16, 17])(
    "so it does on PostgreSQL %i, for a role that may only read",
    { tags: ["long"] },
    async (major) => {
      const older = await startServer({ major, extension: false, settings: { autovacuum: "off" } });
      onTestFinished(() => older.stop());
      await loadShapes(older, 8000);
      await older.query("CREATE ROLE advised LOGIN PASSWORD 'advised' IN ROLE pg_monitor, pg_read_all_data");
      await expectWanted({
        ...older,
        connection: { ...older.connection, user: "advised", password: "advised" },
      });
    },
  );

  test("CREATE INDEX accepts each of them, and each is then not proposed again", async () => {
    const copy = await server.createDatabase();
    await loadShapes(copy, 400);
    const texts = WANTED.map(([text]) => text);
    const { candidates } = await study(copy, ...texts);
    await copy.query(
      candidates.map(({ table, clauses }) => `CREATE INDEX ON ${table.quotedName} ${clauses};`).join(""),
    );
    const again = await study(copy, ...texts);
    expect(candidates.length).toBeGreaterThan(WANTED.length);
    const built = new Set(candidates.map(({ table, clauses }) => table.name + clauses));
    expect(again.candidates.filter(({ table, clauses }) => built.has(table.name + clauses))).toEqual([]);
  });

  test("there are none where no index would help or be accepted", async () => {
    const { names, accesses } = await study(
      server,
      "SELECT * FROM orders WHERE id = $1 AND status = $2",
      "SELECT * FROM orders WHERE placed_at::date = $1 AND customer_id::text = $2 AND total > random()::numeric",
      "SELECT * FROM customers WHERE local_form(name) = $1 AND region <> $2 AND region < id",
      "SELECT * FROM documents WHERE data = $1 AND $2 = ANY (tags) AND to_tsvector(body) @@ $3::tsquery ORDER BY body LIMIT 1",
      "SELECT * FROM pg_class WHERE relpages = $1",
    );
    expect(names).toEqual([]);
    expect(accesses.flatMap(({ hindrances }) => hindrances).sort()).toEqual([
      expect.stringContaining("No index serves = ANY (tags)"),
      expect.stringContaining("The date of placed_at depends on the session's time zone"),
      expect.stringContaining("customer_id is cast to text"),
      expect.stringContaining("to_tsvector(body) depends on a setting"),
    ]);
  });

  test("what needs a hidden constant or a user's function is left for the user to complete", async () => {
    const { candidates, names } = await study(
      server,
      "SELECT * FROM documents WHERE data ->> $1 = $2",
      "SELECT * FROM customers WHERE folded(name) = $1",
      "SELECT * FROM documents WHERE (data ->> $1)::int > $2",
      "SELECT * FROM customers WHERE name LIKE $1",
    );
    expect(names).toEqual([
      "documents ((data ->> ?))",
      "documents (((data ->> ?)::int4))",
      "customers (folded(name))",
      "customers (name text_pattern_ops)",
    ]);
    expect(candidates.map(({ toComplete }) => toComplete.length)).toEqual([1, 1, 1, 1]);
  });

  test("GIN's class suits every operator seen, and a configuration is taken from the catalog", async () => {
    await during(
      "CREATE EXTENSION pg_trgm; CREATE INDEX words ON customers USING gin (to_tsvector('german', name))",
      "DROP EXTENSION pg_trgm; DROP INDEX words",
    );
    const { names, candidates } = await study(
      server,
      "SELECT * FROM documents WHERE data @> $1",
      "SELECT * FROM documents WHERE data ? $1 AND title ILIKE $2",
      "SELECT * FROM documents WHERE to_tsvector($1, coalesce(title, $2) || $3 || body) @@ to_tsquery($4)",
    );
    expect(names).toEqual([
      "documents gin (data)",
      "documents gin (title public.gin_trgm_ops)",
      "documents gin (to_tsvector('german', ((COALESCE(title, '') || ' ') || body)))",
    ]);
    expect(candidates[2].assumptions).toEqual([expect.stringContaining("were assumed")]);
  });

  test("where a database uses several configurations, the user must name the statement's", async () => {
    await during(
      `CREATE INDEX german ON customers USING gin (to_tsvector('german', name));
       CREATE INDEX french ON customers USING gin (to_tsvector('french', name))`,
      "DROP INDEX german, french",
    );
    const { names, candidates } = await study(
      server,
      "SELECT * FROM documents WHERE to_tsvector($1, body) @@ to_tsquery($2)",
    );
    expect(names).toEqual(["documents gin (to_tsvector(?, body))"]);
    expect(candidates[0].toComplete).toEqual([expect.stringContaining("Replace each ?")]);
  });

  test("an index that only the real statement can match gets no twin", async () => {
    await during(
      `CREATE INDEX kinds ON documents ((data ->> 'kind')); CREATE INDEX held ON orders (due_at) WHERE status = 'held';
       CREATE INDEX words ON documents USING gin (to_tsvector('simple', body)); CREATE INDEX starts ON customers (name text_pattern_ops)`,
      "DROP INDEX kinds, held, words, starts",
    );
    const { names, accesses } = await study(
      server,
      "SELECT * FROM documents WHERE data ->> $1 = $2",
      "SELECT * FROM orders WHERE status = $1 ORDER BY due_at LIMIT $2",
      "SELECT * FROM documents WHERE to_tsvector($1, body) @@ to_tsquery($2)",
      "SELECT * FROM customers WHERE name LIKE $1",
    );
    expect(accesses.map(({ unmatchedIndexes }) => unmatchedIndexes[0]?.names)).toEqual([
      ["kinds"],
      ["held"],
      ["words"],
      ["starts"],
    ]);
    expect(names).toEqual([]);
    expect((await study(server, "SELECT * FROM orders WHERE status = $1 AND total = $2")).names).toContain(
      "orders (total, status)",
    );
  });

  test("a wider index replaces the one that it extends, unless that has duties", async () => {
    await during(
      `CREATE INDEX by_status ON orders (status) INCLUDE (total); CREATE INDEX by_region ON customers (region);
       ALTER TABLE customers CLUSTER ON by_region; CREATE INDEX by_device ON events_a (device)`,
      "DROP INDEX by_status, by_region, by_device",
    );
    const { names, find } = await study(
      server,
      "SELECT * FROM orders WHERE status = $1 AND customer_id = $2",
      "SELECT * FROM customers WHERE region = $1 AND name > $2",
      "SELECT * FROM events WHERE device = $1",
    );
    expect(find("orders (status, customer_id) INCLUDE (total)").replaces.map((index) => index.names)).toEqual(
      [["by_status"]],
    );
    expect(names).not.toContain("orders (status)");
    expect(names).not.toContain("customers (region, name)");
    expect(find("events (device)").toComplete).toEqual([expect.stringContaining("public.by_device")]);
  });

  test("odd names, another encoding and two levels of partitions make statements that run", async () => {
    await server.query("CREATE DATABASE latin TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'");
    const latin = server.database("latin");
    await latin.query(`CREATE SCHEMA "a.b"; CREATE TABLE "a.b"."Café" (zone int, day int, "order" int, "SubPlan é""1" text) PARTITION BY LIST (zone);
      CREATE TABLE one PARTITION OF "a.b"."Café" FOR VALUES IN (1) PARTITION BY HASH (day);
      CREATE TABLE even PARTITION OF one FOR VALUES WITH (MODULUS 2, REMAINDER 0);
      CREATE TABLE odd PARTITION OF one FOR VALUES WITH (MODULUS 2, REMAINDER 1);
      CREATE TABLE rest PARTITION OF "a.b"."Café" DEFAULT;
      INSERT INTO "a.b"."Café" SELECT n % 2, n, n % 50, n FROM generate_series(1, 2000) n; ANALYZE`);
    const text = `SELECT * FROM "a.b"."Café" x WHERE lower("SubPlan é""1") = $1 ORDER BY "order" LIMIT $2`;
    const { accesses, find } = await study(latin, text);
    const candidate = find(`Café (lower("SubPlan é""1"), "order")`);
    expect(accesses).toHaveLength(1);
    expect((await sampledSize(latin, candidate))?.source).toBe("rows");
    await latin.query(`CREATE INDEX ON ${candidate.table.quotedName} ${candidate.clauses}`);
    const again = await study(latin, text);
    expect(again.accesses[0].usedIndexes).toHaveLength(1);
    expect(again.names.filter((name) => name.includes("(lower"))).toEqual([]);
  });

  test("a table that was never analyzed is said to be so", async () => {
    await during(
      "CREATE TABLE fresh AS SELECT * FROM orders; ALTER TABLE fresh ADD PRIMARY KEY (id)",
      "DROP TABLE fresh",
    );
    const { names, facts } = await study(server, "SELECT * FROM fresh WHERE customer_id = $1");
    expect(names).toEqual([]);
    expect(facts.tables[0].refusal?.fix).toBe("ANALYZE public.fresh;");
  });
});

describe("accesses", () => {
  const summary = async (text: string) =>
    (await study(server, text)).accesses
      .map(({ table, conditions, neededColumns }) => [
        table.name,
        conditions
          .map(
            ({ value, operator, partner }) =>
              `${value.sql} ${operator} ${partner ? `${partner.kind} ${partner.value?.sql}` : "?"}`,
          )
          .sort(),
        neededColumns?.toSorted() ?? null,
      ])
      .sort();

  test("a join counts for both sides, and for the side that an outer join may look up", async () => {
    expect(await summary("SELECT total FROM orders o JOIN events e ON device = customer_id")).toEqual([
      ["events", ["device = join customer_id"], ["device"]],
      ["orders", ["customer_id = join device"], ["customer_id", "total"]],
    ]);
    expect(
      await summary("SELECT o.ctid, kind FROM orders o LEFT JOIN events e ON device = customer_id"),
    ).toEqual([
      ["events", ["device = join customer_id"], ["device", "kind"]],
      ["orders", [], null],
    ]);
  });

  test("subqueries are read through the plan's own words for them", async () => {
    const text = `SELECT name FROM customers c WHERE region = (SELECT max(id) FROM documents WHERE title = $1)
      AND id > (SELECT avg(total) FROM orders WHERE customer_id = c.id)::int AND id NOT IN (SELECT kind FROM events)`;
    expect(await summary(text)).toEqual([
      ["customers", ["region = ?"], ["id", "name", "region"]],
      ["documents", expect.arrayContaining(["title = ?"]), ["id", "title"]],
      ["events", [], ["kind"]],
      ["orders", ["customer_id = outer id"], ["customer_id", "total"]],
    ]);
  });

  test("two uses of a partitioned table stay apart, and each is pruned by its own conditions", async () => {
    const { accesses } = await study(
      server,
      "SELECT FROM events JOIN events AS events_9 USING (device) WHERE events.at = $1",
    );
    const [pruned, whole] = accesses.toSorted((a, b) => a.unprunedShare - b.unprunedShare);
    expect([pruned.unprunedPartitions, whole.unprunedPartitions, whole.unprunedShare]).toEqual([1, 3, 1]);
    expect(whole.conditions[0].partner?.access).toBe(pruned);
    expect(pruned.table.columns.get("at")?.statistics?.distinct).toBeCloseTo(300, -1);
  });
});

describe("sizes", () => {
  test("both estimates are near a real build, with duplicates, nulls and partitions", async () => {
    const { candidates } = await study(
      server,
      "SELECT * FROM orders WHERE status = $1 AND shipped_at > $2",
      "SELECT * FROM events WHERE device = $1",
    );
    expect(candidates).toHaveLength(5);
    for (const candidate of candidates) {
      const [built, sampled] = [await builtSize(server, candidate), await sampledSize(server, candidate)];
      expect(sampled?.source).toBe("rows");
      for (const bytes of [candidate.sizeBytes, sampled.sizeBytes])
        expect(Math.abs(bytes - built)).toBeLessThan(0.2 * built);
    }
  });

  test("a few long values among short ones rule a B-tree out", async () => {
    const { candidates } = await study(server, "SELECT * FROM documents WHERE url = $1");
    const { refusal, substitute } = await sampledSize(server, candidates[0]);
    expect(refusal).toContain("Some values of url are long");
    expect(substitute?.clauses).toBe("USING hash (url)");
  });
});
