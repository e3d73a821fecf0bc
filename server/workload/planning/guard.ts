import type { Node } from "libpg-query";
import { FIRST_USER_OID } from "../../catalog/model/structure.ts";
import { readOne, type Session } from "../../platform/connections/session.ts";
import { joined, raw, type Sql, sql } from "../../platform/connections/sql.ts";
import { isTrustedRole, USER_CODE, words } from "../../sources/rows/guard.ts";
import { as, findAll, lastNameOf, namesOf, walk } from "../sql/tree.ts";
import { relationsOf } from "../sql/writes.ts";
import type { Resolution } from "./resolve.ts";

// Planning runs code. It inlines functions in SQL, calls others to fold or estimate an expression, and checks a
// domain. SET ROLE is no protection, since that code can undo it. So whatever could lead there is not planned.

/**
 * `volatile` is a function that the planner never calls, and `plain` one that it calls only if all its arguments are
 * constants. Any use of what is marked `code` may run some. The last two lead to a foreign table, and to a table with
 * too many partitions.
 */
type Hazard = "volatile" | "plain" | "code" | "foreign" | "locks";

interface Hazardous {
  catalog: "pg_class" | "pg_proc" | "pg_operator" | "pg_type";
  oid: number;
  schema: string;
  name: string;
  hazard: Hazard;
}

/** These are marked stable, and yet run a query on whatever they are given. */
const RUNS_QUERIES = "^(table|schema|database)_to_xml";
/** IN, BETWEEN, CASE and USING compare without naming an operator. */
const IMPLIED_OPERATORS = ["=", "<>", "<", "<=", ">", ">="];
/** Of the server's lock table. Once that is full, the application's own statements fail. */
const MOST_LOCKS_SHARE = 0.5;

const [CLASS, PROC, OPERATOR, TYPE] = ["pg_class", "pg_proc", "pg_operator", "pg_type"].map(
  (catalog) => sql`${catalog}::regclass::oid`,
) as [Sql, Sql, Sql, Sql];

/** Whether an expression's tree, as text, calls a function that meets the condition. */
function calls(tree: Sql, condition: Sql): Sql {
  return sql`EXISTS (SELECT FROM regexp_matches(${tree}::text, ':funcid ([0-9]+)', 'g') AS found
    WHERE (SELECT ${condition} FROM pg_proc WHERE oid = found[1]::oid))`;
}

/**
 * Row security needs no entry: with `row_security` off, a policy raises an error before it is planned. To estimate a
 * condition, the planner calls its operator on the statistics' values, even a volatile one.
 */
const SOURCES = sql`
  SELECT ${PROC}, oid, CASE WHEN lanname = 'sql' OR pronargdefaults > 0 THEN 'code' WHEN provolatile = 'v' THEN 'volatile' ELSE 'plain' END
    FROM written WHERE NOT is_trusted
  UNION ALL SELECT ${OPERATOR}, oid, 'code' FROM pg_operator WHERE oid >= ${FIRST_USER_OID} AND NOT ${isTrustedRole(sql`oprowner`)}
    AND (SELECT provolatile <> 'i' FROM pg_proc WHERE oid = oprcode)
  UNION ALL SELECT ${TYPE}, contypid, 'code' FROM pg_constraint
    WHERE contypid >= ${FIRST_USER_OID} AND ${calls(sql`conbin`, sql`provolatile = 'v' OR proname ~ ${RUNS_QUERIES}`)}
  UNION ALL SELECT ${CLASS}, ev_class, 'code' FROM pg_rewrite WHERE oid >= ${FIRST_USER_OID} AND ${calls(sql`ev_action`, sql`proname ~ ${RUNS_QUERIES}`)}
  UNION ALL SELECT ${CLASS}, t.oid, 'code' FROM (SELECT indrelid FROM pg_index WHERE indexprs IS NOT NULL OR indpred IS NOT NULL
    UNION SELECT stxrelid FROM pg_statistic_ext) AS t (oid), LATERAL ${USER_CODE} AS code WHERE code.runs_when_planned
  UNION ALL SELECT ${CLASS}, ftrelid, 'foreign' FROM pg_foreign_table
  UNION ALL SELECT ${CLASS}, root, 'locks' FROM descendants LEFT JOIN pg_index ON indrelid = oid GROUP BY root
    HAVING count(DISTINCT oid) + count(indexrelid)
      > ${MOST_LOCKS_SHARE} * current_setting('max_locks_per_transaction')::int * current_setting('max_connections')::int`;

/** The catalog records nothing of a body that is kept as text, so whatever is named there counts as used. */
const MENTIONS = sql`
  SELECT named.class, named.oid, body.oid AS function_oid
  FROM (SELECT DISTINCT oid, unnest(${words(sql`prosrc`)} || ''::text) AS word FROM written WHERE is_trusted) AS body
    JOIN (SELECT ${PROC}, oid, proname FROM pg_proc WHERE oid >= ${FIRST_USER_OID}
      UNION ALL SELECT ${CLASS}, oid, relname FROM pg_class WHERE oid >= ${FIRST_USER_OID} AND relkind IN ('r', 'p', 'v', 'm', 'f')
      UNION ALL SELECT ${TYPE}, oid, typname FROM pg_type WHERE oid >= ${FIRST_USER_OID} AND typtype IN ('d', 'r', 'e')
    ) AS named (class, oid, name) ON body.word = coalesce((${words(sql`named.name::text`)})[1], '')`;

/**
 * What `h` passes its hazard on to. Nothing names a cast for certain, so its types stand for it. A partition key is
 * simplified for the partitions too, and an aggregate's first state is checked against its domain.
 */
const USERS = sql`
  SELECT next.* FROM pg_depend d, LATERAL (
      SELECT ${CLASS}, v.oid FROM pg_rewrite r JOIN pg_class v ON v.oid = r.ev_class
        WHERE d.classid = 'pg_rewrite'::regclass AND r.oid = d.objid AND r.ev_type = '1' AND v.relkind = 'v' AND h.hazard <> 'volatile'
      UNION ALL SELECT ${CLASS}, oid FROM pg_class WHERE d.classid = ${CLASS} AND h.class <> ${CLASS} AND oid = d.objid
      UNION ALL SELECT ${CLASS}, oid FROM descendants WHERE d.classid = ${CLASS} AND h.class <> ${CLASS} AND root = d.objid
        AND EXISTS (SELECT FROM pg_partitioned_table WHERE partrelid = d.objid)
      UNION ALL SELECT ${TYPE}, contypid FROM pg_constraint WHERE d.classid = 'pg_constraint'::regclass AND oid = d.objid
      UNION ALL SELECT ${TYPE}, oid FROM pg_type
        WHERE d.classid = ${TYPE} AND oid = d.objid AND (h.class = ${TYPE} OR h.class = ${PROC} AND typtype <> 'd')
      UNION ALL SELECT ${TYPE}, unnest(ARRAY[castsource, casttarget]) FROM pg_cast
        WHERE d.classid = 'pg_cast'::regclass AND oid = d.objid AND h.class = ${PROC}
      UNION ALL SELECT ${PROC}, oid FROM pg_proc WHERE d.classid = ${PROC} AND oid = d.objid AND (prokind <> 'a' OR h.class = ${TYPE})
      UNION ALL SELECT ${OPERATOR}, d.objid WHERE d.classid = ${OPERATOR}
    ) AS next WHERE d.refclassid = h.class AND d.refobjid = h.oid
  UNION ALL SELECT ${PROC}, aggfnoid::oid FROM pg_aggregate WHERE h.class = ${TYPE} AND h.oid IN (aggtranstype, aggmtranstype)
  UNION ALL SELECT ${CLASS}, typrelid FROM pg_type WHERE h.class = ${TYPE} AND oid = h.oid
  UNION ALL SELECT ${TYPE}, reltype FROM pg_class WHERE h.class = ${CLASS} AND oid = h.oid AND h.hazard = 'code'
  UNION ALL SELECT ${CLASS}, inhparent FROM pg_inherits WHERE h.class = ${CLASS} AND inhrelid = h.oid
  UNION ALL SELECT ${PROC}, function_oid FROM mentions m WHERE m.class = h.class AND m.oid = h.oid`;

/** Changes whenever code is added, replaced or put to a new use. */
export const CODE_VERSION: Sql = sql`concat_ws(' ', ${joined(
  [
    ...["pg_proc", "pg_operator", "pg_rewrite"].map(
      (catalog) => sql`${raw(catalog)} WHERE oid >= ${FIRST_USER_OID}`,
    ),
    sql`pg_constraint WHERE contypid >= ${FIRST_USER_OID}`,
    sql`pg_depend WHERE refclassid IN (${PROC}, ${OPERATOR}) AND refobjid >= ${FIRST_USER_OID}`,
    sql`pg_inherits`,
    sql`pg_foreign_table`,
  ].map((rows) => sql`(SELECT count(*) || ':' || coalesce(sum(xmin::text::int8), 0) FROM ${rows})`),
)})`;

const HAZARDS = sql`
  WITH RECURSIVE written AS (
      SELECT p.oid, prosrc, provolatile, pronargdefaults, lanname, ${isTrustedRole(sql`proowner`)} AS is_trusted
      FROM pg_proc p JOIN pg_language l ON l.oid = p.prolang WHERE p.oid >= ${FIRST_USER_OID} AND lanname NOT IN ('c', 'internal')),
    descendants (root, oid) AS (SELECT inhparent, inhrelid FROM pg_inherits
      UNION SELECT root, inhrelid FROM descendants JOIN pg_inherits ON inhparent = oid),
    mentions AS MATERIALIZED (${MENTIONS}),
    hazards (class, oid, hazard) AS ((${SOURCES})
      UNION SELECT users.class, users.oid, CASE WHEN h.hazard IN ('foreign', 'locks') THEN h.hazard ELSE 'code' END
        FROM hazards h, LATERAL (${USERS}) AS users (class, oid) WHERE users.oid >= ${FIRST_USER_OID})
  SELECT ${CODE_VERSION} AS version, coalesce(json_agg(json_build_object('catalog', h.class::regclass, 'oid', h.oid::int8,
    'hazard', hazard, 'name', name, 'schema', (SELECT nspname FROM pg_namespace WHERE oid = schema_oid))), '[]') AS found
  FROM hazards h, LATERAL (
    SELECT relnamespace, relname FROM pg_class WHERE h.class = ${CLASS} AND oid = h.oid
    UNION ALL SELECT pronamespace, proname FROM pg_proc WHERE h.class = ${PROC} AND oid = h.oid
    UNION ALL SELECT typnamespace, typname FROM pg_type WHERE h.class = ${TYPE} AND oid = h.oid
    UNION ALL SELECT oprnamespace, oprname FROM pg_operator WHERE h.class = ${OPERATOR} AND oid = h.oid) AS named (schema_oid, name)`;

export interface Subject extends Resolution {
  tree: unknown;
}

/** What in one database could run the code of a role that lacks our rights, reach another server, or take too many locks. */
export class Guard {
  /** `CODE_VERSION`, as it was when the rest was read. */
  readonly version: string;
  readonly #byName = new Map<string, Hazardous[]>();

  private constructor(version: string, found: Hazardous[]) {
    this.version = version;
    for (const one of found) this.#byName.set(one.name, [...(this.#byName.get(one.name) ?? []), one]);
  }

  static async read(session: Session): Promise<Guard> {
    const { version, found } = await readOne<{ version: string; found: Hazardous[] }>(session, HAZARDS);
    return new Guard(version, found);
  }

  /** Overloads are not told apart: a name is as dangerous as the worst thing that it can mean. */
  #hazardsOf(catalog: Hazardous["catalog"], names: string[], searchPath: string[]): Hazard[] {
    const schemas = names.length > 1 ? names.slice(-2, -1) : ["pg_catalog", ...searchPath];
    return (this.#byName.get(names.at(-1) ?? "") ?? [])
      .filter((one) => one.catalog === catalog && schemas.includes(one.schema))
      .map(({ hazard }) => hazard);
  }

  #hazardsIn({ tree, searchPath, relations: named }: Subject): Hazard[] {
    const relations = [...named.values()];
    const of = (catalog: Hazardous["catalog"], names: string[]): Hazard[] =>
      this.#hazardsOf(catalog, names, searchPath);
    const isColumn = ([name, table]: string[]): boolean => {
      const meant = [...named].filter(([{ alias, relname }]) => (alias?.aliasname ?? relname) === table);
      return (
        meant.length > 0 &&
        meant.every(
          ([{ alias }, { columns }]) => !alias?.colnames && columns.some((column) => column.name === name),
        )
      );
    };
    // The column of a view, a subquery or a generated column may turn out to be a constant.
    const hasOnlyStoredColumns =
      relations.every(
        ({ kind, columns }) => kind !== "v" && !columns.some(({ isGenerated }) => isGenerated),
      ) &&
      (["RangeSubselect", "CommonTableExpr", "RangeFunction"] as const).every(
        (kind) => findAll(kind, tree).length === 0,
      );
    const isVariable = (argument: Node): boolean =>
      as("ParamRef", as("TypeCast", argument)?.arg ?? argument) !== undefined ||
      (hasOnlyStoredColumns && as("ColumnRef", argument) !== undefined);

    // The target of an INSERT is not in what is planned.
    const read = new Set(relationsOf(tree).map(({ relname }) => relname));
    const hazards = relations.flatMap(({ schema, name }) =>
      read.has(name) ? of("pg_class", [schema, name]) : [],
    );
    for (const { funcname, args = [] } of findAll("FuncCall", tree)) {
      const names = namesOf(funcname);
      const isUncalled = (hazard: Hazard): boolean =>
        hazard === "volatile" || (hazard === "plain" && args.some(isVariable));
      // A cast can be written as a call.
      hazards.push(...of("pg_proc", names).filter((hazard) => !isUncalled(hazard)), ...of("pg_type", names));
      if (lastNameOf(funcname).match(RUNS_QUERIES)) hazards.push("code");
    }
    hazards.push(...IMPLIED_OPERATORS.flatMap((operator) => of("pg_operator", [operator])));
    walk(tree, (key, value) => {
      if (!Array.isArray(value)) return;
      if (key === "names") hazards.push(...of("pg_type", namesOf(value)));
      if (key === "name" || key === "operName" || key === "useOp")
        hazards.push(...of("pg_operator", namesOf(value)));
      // `t.f` and `(x).f` call f, unless it is a column.
      const fields =
        key === "indirection" ? namesOf(value) : key === "fields" ? namesOf(value).slice(1).slice(-1) : [];
      for (const name of fields) {
        const found = [...of("pg_proc", [name]), ...of("pg_type", [name])];
        if (
          found.length > 0 &&
          !(key === "fields" && hasOnlyStoredColumns && isColumn(namesOf(value).reverse()))
        )
          hazards.push(...found);
      }
    });
    return hazards;
  }

  refusalOf(subject: Subject): "untrusted-code" | "foreign-table" | "too-many-partitions" | null {
    const hazards = this.#hazardsIn(subject);
    if (hazards.length === 0) return null;
    if (hazards.includes("foreign")) return "foreign-table";
    return hazards.includes("locks") ? "too-many-partitions" : "untrusted-code";
  }
}
