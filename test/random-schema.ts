import fc from "fast-check";

// Random tables with overlapping indexes, and the queries and rules that those indexes are there for.

const rarely = (arbitrary) => fc.oneof({ weight: 3, arbitrary: fc.constant(null) }, arbitrary);
const sometimes = rarely(fc.constant(true));
const comment = rarely(fc.constantFrom("plain", "it's; a \\ back\nslash", "ünï 🌿"));

/** Few enough that indexes often overlap. The last two are one expression, spelled in two ways. */
const KEYS = ["a", "a", "b", "b", '"c, ""(c"', "(a + b)", "lower(s)", "lower((s)::text)"];

const settings = {
  comment,
  isMoved: sometimes,
  isClustered: sometimes,
  fillfactor: rarely(fc.constantFrom(70, 100)),
};

const index = fc.record({
  ...settings,
  /** Which of the table's levels has it. */
  level: fc.oneof(fc.constant(0), fc.nat(4)),
  form: fc.constantFrom("btree", "btree", "btree", "btree", "unique", "constraint", "hash", "brin"),
  keys: fc.uniqueArray(fc.constantFrom(...KEYS), { minLength: 1, maxLength: 2 }),
  isDescending: sometimes,
  include: rarely(fc.constantFrom("b", "s")),
  predicate: rarely(fc.constantFrom("s = 'x'", "(s)::text = 'x'::text", "a IS NOT NULL")),
  target: rarely(fc.constantFrom(0, 500)),
  dependsOnExtension: sometimes,
  isUsed: fc.boolean(),
  /** The level of a second index, on its first key alone, which takes its queries. */
  narrowerAt: rarely(fc.nat(4)),
  /** For one of its partitions' indexes. */
  partition: fc.record({ ...settings, which: fc.nat(3), isRenamed: fc.boolean() }),
});

const table = fc.record({
  depth: fc.constantFrom(0, 1, 2),
  foreignKey: fc.constantFrom(null, "a", "b", "a, b", "b, a"),
  indexes: fc.array(index, { minLength: 3, maxLength: 8, size: "max" }),
});

export const randomSchema = fc.array(table, { minLength: 3, maxLength: 3 });

const COLUMNS = ["a int", "b int", '"c, ""(c" int', "s varchar(20)", "part int"];
const text = (value) => `$text$${value}$text$`;

/** The second leaf numbers its columns differently. */
function createTables(name, depth) {
  const at = (suffix) => `"My app"."${name}${suffix}"`;
  const root = `CREATE TABLE ${at("")} (${COLUMNS})`;
  if (depth === 0) return { statements: [root], levels: [at("")], leaves: [at("")] };
  const inner = `CREATE TABLE ${at(".rest")} PARTITION OF ${at("")} DEFAULT`;
  const deeper = depth === 2 ? [at(".rest.all")] : [];
  return {
    statements: [
      `${root} PARTITION BY LIST (part)`,
      `CREATE TABLE ${at(".0")} PARTITION OF ${at("")} FOR VALUES IN (0)`,
      `CREATE TABLE ${at(".1")} (${COLUMNS.toReversed()})`,
      `ALTER TABLE ${at("")} ATTACH PARTITION ${at(".1")} FOR VALUES IN (1)`,
      depth === 2 ? `${inner} PARTITION BY LIST (part)` : inner,
      ...deeper.map((leaf) => `CREATE TABLE ${leaf} PARTITION OF ${at(".rest")} DEFAULT`),
    ],
    levels: [at(""), at(".0"), at(".1"), at(".rest"), ...deeper],
    leaves: [at(".0"), at(".1"), deeper[0] ?? at(".rest")],
  };
}

/** A DO block, since the names of partitions' indexes are PostgreSQL's choice. */
function tunePartition(
  name,
  { which, isRenamed, comment, isMoved, isClustered, fillfactor },
  canCluster,
  form,
) {
  const run = (condition, statement, values = "member") =>
    condition ? `EXECUTE format(${text(statement)}, ${values});` : "";
  const option = form === "brin" ? `pages_per_range = ${fillfactor}` : `fillfactor = ${fillfactor}`;
  return `DO $do$ DECLARE member regclass; is_leaf bool; BEGIN
    SELECT relid, isleaf INTO member, is_leaf FROM pg_partition_tree(${text(name)}) WHERE level > 0 ORDER BY relid OFFSET ${which};
    IF member IS NULL THEN RETURN; END IF;
    ${run(isRenamed, "ALTER INDEX %s RENAME TO %I", "member, 'Renamed ' || member::oid")}
    ${run(comment, "COMMENT ON INDEX %s IS %L", `member, ${text(comment)}`)}
    ${run(isMoved, "ALTER INDEX %s SET TABLESPACE slow")}
    IF NOT is_leaf THEN RETURN; END IF;
    ${run(fillfactor, `ALTER INDEX %s SET (${option})`)}
    ${run(isClustered && canCluster, "ALTER TABLE %s CLUSTER ON %I", "(SELECT indrelid::regclass FROM pg_index WHERE indexrelid = member), (SELECT relname FROM pg_class WHERE oid = member)")}
  END $do$`;
}

function createIndex(spec, ownName, table, isLeaf) {
  const { form, comment, fillfactor } = spec;
  const name = `"My app".${ownName}`;
  const isConstraint = form === "constraint";
  const isUnique = isConstraint || form === "unique";
  const isOrdered = isUnique || form === "btree";
  const chosen = spec.keys.map((key) => (isConstraint && key.endsWith(")") ? "s" : key));
  const keys = [...new Set(chosen)].slice(0, isOrdered ? 2 : 1).concat(isUnique && !isLeaf ? "part" : []);
  const order = keys.map((key, at) =>
    at === 0 && spec.isDescending && isOrdered && !isConstraint ? `${key} DESC` : key,
  );
  const predicate = isConstraint ? null : spec.predicate;
  const where = predicate ? `WHERE ${predicate}` : "";
  const option = form === "brin" ? "pages_per_range" : "fillfactor";
  const storage = [
    isOrdered && spec.include ? `INCLUDE (${spec.include})` : "",
    fillfactor ? `WITH (${option} = ${fillfactor})` : "",
    spec.isMoved ? `${isConstraint ? "USING INDEX " : ""}TABLESPACE slow` : "",
  ].join(" ");
  const canCluster = isOrdered && !predicate;
  const statements = [
    isConstraint
      ? `ALTER TABLE ${table} ADD CONSTRAINT ${ownName} UNIQUE (${keys}) ${storage}`
      : `CREATE ${isUnique ? "UNIQUE" : ""} INDEX ${ownName} ON ${table} USING ${isOrdered ? "btree" : form} (${order}) ${storage} ${where}`,
    comment && `COMMENT ON INDEX ${name} IS ${text(comment)}`,
    comment && isConstraint && `COMMENT ON CONSTRAINT ${ownName} ON ${table} IS ${text(`${comment}!`)}`,
    spec.isClustered && canCluster && isLeaf && `ALTER TABLE ${table} CLUSTER ON ${ownName}`,
    spec.target !== null &&
      keys[0].endsWith(")") &&
      `ALTER INDEX ${name} ALTER COLUMN 1 SET STATISTICS ${spec.target}`,
    spec.dependsOnExtension && `ALTER INDEX ${name} DEPENDS ON EXTENSION pg_trgm`,
    !isLeaf && tunePartition(name, spec.partition, canCluster, form),
  ];
  const lookup = `${keys[0]} = ${keys[0].startsWith("lower") ? "'x'" : 1}`;
  const query = isOrdered
    ? `SELECT * FROM ${table} ${where} ORDER BY ${order}`
    : `SELECT * FROM ${table} WHERE ${lookup} AND ${predicate ?? true}`;
  return { statements, queries: spec.isUsed ? [query] : [] };
}

function withNarrower(spec) {
  if (spec.narrowerAt === null) return spec;
  const narrower = {
    ...spec,
    level: spec.narrowerAt,
    keys: spec.keys.slice(0, 1),
    include: null,
    isUsed: true,
  };
  return [{ ...spec, isUsed: false }, narrower];
}

/** `tables` are the top ones, and `queries` the workload. */
export function describeSchema(schema) {
  const statements = [
    'CREATE SCHEMA "My app"',
    'CREATE TABLE "My app".one (a int PRIMARY KEY)',
    'CREATE TABLE "My app".two (a int, b int, PRIMARY KEY (a, b))',
    'INSERT INTO "My app".one VALUES (0), (1), (2)',
    'INSERT INTO "My app".two SELECT x.a, y.a FROM "My app".one x, "My app".one y',
  ];
  const [queries, tables] = [[], []];
  for (const [n, { depth, foreignKey, indexes }] of schema.entries()) {
    const { levels, leaves, ...made } = createTables(`T${n}`, depth);
    tables.push(levels[0]);
    statements.push(...made.statements);
    const referenced = foreignKey?.includes(",") ? "two" : "one";
    if (foreignKey)
      statements.push(
        `ALTER TABLE ${levels[0]} ADD FOREIGN KEY (${foreignKey}) REFERENCES "My app".${referenced}`,
      );
    for (const [i, spec] of indexes.flatMap(withNarrower).entries()) {
      const level = levels[spec.level % levels.length];
      const index = createIndex(spec, `"I ${n}.${i}"`, level, leaves.includes(level));
      statements.push(...index.statements.filter(Boolean));
      queries.push(...index.queries);
    }
  }
  return { script: `${statements.join(";\n")};`, queries, tables };
}
