import { readFile } from "node:fs/promises";
import { createRequire } from "node:module";
import { PrismaPg } from "@prisma/adapter-pg";
import { afterAll, beforeAll, expect, test } from "vitest";
import { openLeafwatch } from "../../../test/leafwatch.ts";
import { startServer } from "../../../test/postgres.ts";
import { ensurePartitions } from "./time-partitions.ts";

let server;
beforeAll(async () => {
  server = await startServer({ extension: false });
});
afterAll(() => server?.stop());

/** Prisma's own reading of a schema, as SQL. Its command line cannot do this without a downloaded engine. */
async function prismaSql(content, url) {
  const require = createRequire(import.meta.url);
  const bindings = await import("@prisma/schema-engine-wasm/schema_engine_bg");
  const bytes = await readFile(
    require.resolve("@prisma/schema-engine-wasm/schema_engine_bg").replace(/js$/, "wasm"),
  );
  const { instance } = await WebAssembly.instantiate(bytes, { "./schema_engine_bg.js": bindings });
  bindings.__wbg_set_wasm(instance.exports);
  instance.exports.__wbindgen_start?.();
  const { bindMigrationAwareSqlAdapterFactory } = await import("@prisma/driver-adapter-utils");
  const adapter = bindMigrationAwareSqlAdapterFactory(
    new PrismaPg({ connectionString: url, allowExitOnIdle: true }),
  );
  const engine = await bindings.SchemaEngine.new(
    { datamodels: [["schema.prisma", content]] },
    () => {},
    adapter,
  );
  const { stdout } = await engine.diff({
    from: { tag: "empty" },
    to: { tag: "schemaDatamodel", files: [{ path: "schema.prisma", content }] },
    script: true,
    exitCode: null,
    filters: { externalTables: [], externalEnums: [] },
  });
  return stdout;
}

/** All that Prisma can express: not partitions, partial indexes or checks. */
async function describeSchema(database, schema) {
  const rows = await database.query(`SET search_path = ${schema};
    WITH tables AS (
      SELECT oid, relname FROM pg_class WHERE relnamespace = '${schema}'::regnamespace
        AND relkind IN ('r', 'p') AND NOT relispartition AND relname <> 'migrations')
    SELECT concat_ws(' ', relname, attname, replace(format_type(atttypid, atttypmod), '(6)', ''), attnotnull, atthasdef) AS line
      FROM tables JOIN pg_attribute ON attrelid = oid WHERE attnum > 0 AND NOT attisdropped
    UNION ALL SELECT concat_ws(' ', relname, pg_get_constraintdef(c.oid))
      FROM tables t JOIN pg_constraint c ON conrelid = t.oid WHERE contype IN ('p', 'f')
    UNION ALL SELECT concat_ws(' ', relname, indisunique, split_part(pg_get_indexdef(indexrelid), 'USING', 2))
      FROM tables JOIN pg_index ON indrelid = oid WHERE indpred IS NULL
    UNION ALL SELECT concat_ws(' ', typname, enumlabel)
      FROM pg_type t JOIN pg_enum ON enumtypid = t.oid WHERE typnamespace = '${schema}'::regnamespace
    ORDER BY 1`);
  return rows.map(({ line }) => line);
}

test("schema.prisma agrees with the migrated store", async () => {
  const [migrated, generated] = [await server.createDatabase(), await server.createDatabase()];
  await (await openLeafwatch(server, { databaseUrl: migrated.url })).close();
  await generated.query(
    await prismaSql(await readFile(new URL("schema.prisma", import.meta.url), "utf8"), generated.url),
  );
  const truth = await describeSchema(migrated, "leafwatch");
  expect(truth).toContain("measurements leaf_density_percent real f f");
  expect(await describeSchema(generated, "public")).toEqual(truth);
});

test("several processes can make the first start at once, in a database that holds other things", async () => {
  const database = await server.createDatabase();
  await database.query("CREATE TABLE servers (theirs text); INSERT INTO servers VALUES ('kept')");
  const opened = await Promise.all([1, 2, 3].map(() => openLeafwatch(server, { databaseUrl: database.url })));
  const now = new Date("2031-12-31T23:59:59Z");
  await Promise.all(opened.map(({ context }) => ensurePartitions(context.store.db, now)));
  await Promise.all(opened.map(({ close }) => close()));
  expect(await database.query("SELECT * FROM servers")).toEqual([{ theirs: "kept" }]);
  expect(
    await database.query(
      "SELECT relid::text FROM pg_partition_tree('leafwatch.measurements') WHERE isleaf ORDER BY 1",
    ),
  ).toEqual([{ relid: "leafwatch.measurements_2031_12_29" }, { relid: "leafwatch.measurements_2032_01_05" }]);
});

test("a store that cannot be opened is named without its password", async () => {
  const databaseUrl = server.url.replace(/:[^:@]*@/, ":wrong-secret@");
  const error = await openLeafwatch(server, { databaseUrl }).catch((thrown) => thrown);
  expect(error.message).toContain("password authentication failed");
  expect(error.fix).toContain("LEAFWATCH_DATABASE_URL");
  expect(error.message + error.fix).not.toContain("wrong-secret");
});
