import fc from "fast-check";
import { afterAll, beforeAll, expect, test } from "vitest";
import { advise, createTablespace, drops, dumpSchema, follow, undo } from "./advice.ts";
import { startServer } from "./postgres.ts";
import { describeSchema, randomSchema } from "./random-schema.ts";

// What survives is asked of the server, by plans and by inserts, and not of Leafwatch's own idea of coverage.

let server;
beforeAll(async () => {
  server = await startServer({
    extension: false,
    settings: {
      autovacuum: "off",
      enable_seqscan: "off",
      enable_sort: "off",
      enable_incremental_sort: "off",
    },
  });
  await createTablespace(server, "slow");
  await server.query(`CREATE EXTENSION pg_trgm;
    CREATE FUNCTION refused_pairs(name regclass) RETURNS SETOF text LANGUAGE plpgsql AS $$
    DECLARE pair record;
    BEGIN
      FOR pair IN SELECT * FROM generate_series(0, 2) part, generate_series(0, 15) changed, unnest('{x,y}'::text[]) s LOOP
        BEGIN
          EXECUTE format('INSERT INTO %s VALUES (0, 0, 0, $1, $2), ($3 & 1, $3 >> 1 & 1, $3 >> 2 & 1, $1 || repeat($1, $3 >> 3), $2)', name)
            USING pair.s, pair.part, pair.changed;
          RAISE 'accepted';
        EXCEPTION WHEN unique_violation THEN RETURN NEXT pair::text; WHEN raise_exception THEN NULL;
        END;
      END LOOP;
    END $$`);
});
afterAll(() => server?.stop());

const TABLES_WITH_KEY_INDEX = `SELECT DISTINCT conrelid::regclass::text FROM pg_constraint JOIN pg_index ON indrelid = conrelid
  WHERE contype = 'f' AND indpred IS NULL AND (indkey::int2[])[0:least(cardinality(conkey), indnkeyatts) - 1] @> conkey ORDER BY 1`;

/** The tables that a plan reads through an index, with no sort above them. */
function indexedTables(plan) {
  if (/Sort|Seq Scan/.test(plan["Node Type"])) return [];
  return plan["Relation Name"] ? [plan["Relation Name"]] : (plan.Plans ?? []).flatMap(indexedTables);
}

async function observe(client, { queries, tables }) {
  const rows = async (text, values = []) => (await client.query(text, values)).rows;
  const [paths, rules] = [[], []];
  for (const query of queries) {
    const [{ "QUERY PLAN": plans }] = await rows(`EXPLAIN (FORMAT JSON) ${query}`);
    paths.push(...indexedTables(plans[0].Plan).map((table) => `${query}: ${table}`));
  }
  for (const table of tables) rules.push(await rows("SELECT refused_pairs($1)", [table]));
  return { paths, rules, keyIndexes: await rows(TABLES_WITH_KEY_INDEX) };
}

/** Gives the findings that were followed. */
async function playRound(client, schema, order) {
  const described = describeSchema(schema);
  await client.query(`DROP SCHEMA IF EXISTS "My app" CASCADE; ${described.script}`);
  await client.query([...described.queries, "SELECT pg_stat_force_next_flush()"].join(";"));
  const findings = Object.entries(await advise(server, { watchedDays: 31 }));
  const [dump, before] = [await dumpSchema(server, server), await observe(client, described)];
  const shuffled = (offset) =>
    Object.fromEntries(
      findings
        .map((finding, at) => [order[(at + offset) % order.length], finding])
        .sort(([a], [b]) => a - b)
        .map(([, finding]) => finding),
    );

  await follow(server, shuffled(0));
  const after = await observe(client, described);
  expect(before.paths.filter((path) => !after.paths.includes(path))).toEqual([]);
  expect(after.rules).toEqual(before.rules);
  expect(after.keyIndexes).toEqual(before.keyIndexes);

  await undo(server, shuffled(7));
  expect(await dumpSchema(server, server)).toBe(dump);
  return drops(Object.fromEntries(findings));
}

async function play(seed, numRuns) {
  const client = await server.connect();
  const followed = [];
  const order = fc.array(fc.noBias(fc.nat()), { minLength: 30, maxLength: 30 });
  await fc.assert(
    fc.asyncProperty(fc.noBias(randomSchema), order, async (schema, places) => {
      followed.push(...(await playRound(client, schema, places)));
    }),
    { seed, numRuns, endOnFailure: true },
  );
  await client.end();
  expect(new Set(followed.map((name) => name.split(" ").at(-1)))).toEqual(
    new Set(["duplicate", "redundant", "unused"]),
  );
}

const CLAIM =
  "following all the advice keeps every rule and used access path, and the undos restore the schema";

test(CLAIM, () => play(1, 8));
test(`${CLAIM}, in many more schemas`, { tags: ["long"] }, () => play(2, 400));
