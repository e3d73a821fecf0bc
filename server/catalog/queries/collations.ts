import { type OptionalColumns, OptionalReadings } from "../../clusters/queries/optional-readings.ts";
import { escapedBytes, type NameReader } from "../../platform/connections/names.ts";
import type { Session } from "../../platform/connections/session.ts";
import { identifier, type Sql, sql } from "../../platform/connections/sql.ts";
import { majorOf, versionsDefaultCollation } from "../../platform/model/versions.ts";
import {
  ASCII_CASE_PROBE,
  type CollatedIndex,
  type Collation,
  type CollationSurvey,
  type CollationUse,
  DEFAULT_COLLATION_OID,
  probesIn,
  UNICODE_CASE_PROBE,
} from "../model/collations.ts";
import { COLLATION_USES } from "./collation-uses.ts";

// Two statements: one finds the collations that indexes depend on, and one tries them all.

interface Row extends Pick<Collation, "oid" | "quotedName" | "provider" | "locale" | "recordedVersion"> {
  /** A name that this role can use it by. Null if it has none. */
  usableSchema: string | null;
  usableName: string | null;
  uses: (Omit<CollatedIndex, "uses"> & Omit<CollationUse, "collationOid">)[] | null;
}

/** All of a row of pg_collation that decides what it does. The columns' names differ between majors. */
function definitionOf(row: Sql): Sql {
  return sql`to_jsonb(${row}) - '{oid,collname,collnamespace,collowner,collencoding,collversion}'::text[]`;
}

/** Naming a collation takes USAGE on its schema. Without that, one of the server's own may be the same. */
const USABLE = sql`SELECT nspname, u.collname FROM pg_collation u JOIN pg_namespace un ON un.oid = u.collnamespace
  WHERE u.oid = CASE WHEN has_schema_privilege(c.collnamespace, 'USAGE') THEN c.oid ELSE (
    SELECT min(twin.oid) FROM pg_collation twin WHERE twin.collnamespace = 'pg_catalog'::regnamespace
      AND twin.collencoding IN (-1, d.encoding) AND ${definitionOf(sql`twin`)} = ${definitionOf(sql`c`)}) END`;

async function listCollations(session: Session, names: NameReader): Promise<Row[]> {
  const { select } = names;
  const isDefault = sql`c.oid = ${DEFAULT_COLLATION_OID}`;
  const rows = await session.read<Row>(sql`
    WITH RECURSIVE ${COLLATION_USES}, used AS (
      SELECT coll, json_agg(json_build_object('oid', index::int8, 'tableOid', indrelid::int8, 'fileNode', relfilenode::int8,
        'tablespaceOid', reltablespace::int8, 'needs', needs, 'place', place) ORDER BY index, place, needs) AS uses
      FROM uses JOIN indexes USING (index) GROUP BY coll
    )
    SELECT c.oid, uses, ${select(sql`usable.nspname`)} AS "usableSchema", ${select(sql`usable.collname`)} AS "usableName",
      ${select(sql`CASE WHEN ${isDefault} THEN quote_ident(d.datname) ELSE quote_ident(n.nspname) || '.' || quote_ident(c.collname) END`)} AS "quotedName",
      CASE coalesce(j ->> 'collprovider', j ->> 'datlocprovider') WHEN 'i' THEN 'ICU' WHEN 'b' THEN 'builtin' ELSE 'libc' END AS provider,
      ${select(sql`coalesce(j ->> 'colllocale', j ->> 'colliculocale', j ->> 'collcollate', j ->> 'datlocale', j ->> 'daticulocale', j ->> 'datcollate')`)} AS locale,
      coalesce(j ->> 'collversion', j ->> 'datcollversion') AS "recordedVersion"
    FROM pg_collation c JOIN pg_namespace n ON n.oid = c.collnamespace LEFT JOIN used ON coll = c.oid
    JOIN pg_database d ON d.datname = current_database() LEFT JOIN LATERAL (${USABLE}) AS usable ON true,
    LATERAL (SELECT CASE WHEN ${isDefault} THEN to_jsonb(d) ELSE to_jsonb(c) END) AS fields (j)
    WHERE ${isDefault} OR uses IS NOT NULL ORDER BY c.oid`);
  return names.translate(rows, ["quotedName", "locale", "usableSchema", "usableName"]);
}

/** Before 15 the default collation tells no version, but a named one for the same locale does. */
function actualVersion({ oid, locale }: Row, versionNumber: number): Sql {
  if (oid !== DEFAULT_COLLATION_OID) return sql`pg_collation_actual_version(${oid}::oid)`;
  if (versionsDefaultCollation(versionNumber))
    return sql`(SELECT pg_database_collation_actual_version(oid) FROM pg_database WHERE datname = current_database())`;
  return sql`pg_collation_actual_version((SELECT min(oid) FROM pg_collation WHERE collprovider = 'c'
    AND lower(replace(collcollate, '-', '')) = ${locale.replaceAll("-", "").toLowerCase()}))`;
}

/** Characters that are valid in this encoding, whatever they mean there. */
function ownCharacters(encoding: string): Sql {
  if (encoding === "UTF8") return sql`'{}'::text[]`;
  if (!encoding.startsWith("EUC_")) return sql`ARRAY(SELECT chr(n) FROM generate_series(160, 255) AS n)`;
  return sql`ARRAY(SELECT convert_from(decode('c4' || to_hex(n), 'hex'), ${encoding}) FROM generate_series(161, 192) AS n)`;
}

/** Only numbers and a digest come back, so no character has to be converted. */
function behavior(collation: Sql, encoding: string): Sql {
  const own = ownCharacters(encoding);
  const caseProbe = encoding === "UTF8" ? UNICODE_CASE_PROBE : ASCII_CASE_PROBE;
  const mapped = sql`(lower(s) || upper(s) || initcap(s)) COLLATE "C"`;
  return sql`json_build_object(
    'ranks', (SELECT json_agg(rank ORDER BY n) FROM (SELECT n, dense_rank() OVER (ORDER BY s COLLATE ${collation}) AS rank
      FROM unnest(ARRAY(SELECT json_array_elements_text(${JSON.stringify(probesIn(encoding))})) || ${own}) WITH ORDINALITY AS probe (s, n)) AS ranked),
    'caseDigest', (SELECT left(encode(sha256(${escapedBytes(mapped)}::bytea), 'hex'), 16)
      FROM (SELECT (${caseProbe} || array_to_string(${own}, ' ')) COLLATE ${collation}) AS probe (s)))`;
}

function toIndexes(rows: Row[]): CollatedIndex[] {
  const byOid = new Map<number, CollatedIndex>();
  for (const { oid: collationOid, uses } of rows) {
    for (const { needs, place, ...file } of uses ?? []) {
      const index = byOid.get(file.oid) ?? { ...file, uses: [] };
      index.uses.push({ collationOid, needs, place });
      byOid.set(file.oid, index);
    }
  }
  return [...byOid.values()];
}

/** A collation that cannot be loaded has a `problem`, and costs the others nothing. */
export async function readCollations(
  session: Session,
  names: NameReader,
  { encoding, versionNumber }: { encoding: string; versionNumber: number },
): Promise<CollationSurvey> {
  const rows = await listCollations(session, names);
  const columns: OptionalColumns<Record<string, object>, string> = {};
  for (const row of rows) {
    const { oid, usableSchema, usableName } = row;
    columns[`actual${oid}`] = [
      `${oid}`,
      sql`json_build_object('version', ${actualVersion(row, versionNumber)})`,
    ];
    if (usableSchema !== null && usableName !== null)
      columns[`behavior${oid}`] = [`${oid}`, behavior(identifier(usableSchema, usableName), encoding)];
  }
  const trials = new OptionalReadings<string>();
  const tried = await trials.columns(session, columns);
  function problemOf({ oid, quotedName, usableName }: Row): Collation["problem"] {
    const failure = trials.reasonFor(`${oid}`);
    if (failure) return { reason: `A collation could not be tried. ${failure}`, isBlindSpot: true };
    const reason = `Only the version of ${quotedName} is watched. To watch its sort order too, grant this role USAGE on its schema.`;
    return usableName === null ? { reason, isBlindSpot: false } : null;
  }
  const collations = rows.map((row): Collation => {
    const { uses, usableSchema, usableName, ...named } = row;
    return {
      ...named,
      actual: tried[`actual${row.oid}`] as Collation["actual"],
      behavior: (tried[`behavior${row.oid}`] ?? null) as Collation["behavior"],
      problem: problemOf(row),
    };
  });
  return { major: majorOf(versionNumber), encoding, collations, indexes: toIndexes(rows) };
}
