import { randomUUID } from "node:crypto";
import { expect } from "vitest";
import { batchEnded, findingsChanged, recordResults } from "../server/findings/lifecycle.ts";
import { findingQuery, ROUTINE_SQL } from "../server/findings/model.ts";
import { readStoredFindings } from "../server/findings/store/lifecycle.ts";
import { writeAndFlush } from "./leafwatch.ts";

let roleCount = 0;

/** For a test of indexes' findings alone. With this version and pg_monitor, no table can be measured. */
export const INDEXES_ONLY = { extension: "leafwatch VERSION '1.0'" };

/** A new database, watched as pg_monitor. Amounts are scaled down, so that small tables will do. */
export async function clinic(
  { leafwatch, server },
  { extension = "leafwatch", thresholds = {}, name = undefined } = {},
) {
  const database = await server.createDatabase(name);
  const user = `doctor_${++roleCount}`;
  await database.query(`CREATE ROLE ${user} LOGIN PASSWORD 'pw' IN ROLE pg_monitor`);
  if (extension) await database.query(`CREATE EXTENSION ${extension}`);
  const connection = { ...database.connection, user, password: "pw" };
  const { id } = await leafwatch.add(connection);
  await leafwatch.api.setServerThresholds(id, { bloatBytes: 500_000, tinyBytes: 200_000, ...thresholds });
  const stored = async (query = {}) =>
    (await leafwatch.api.listFindings(findingQuery.parse({ serverId: id, limit: 500, ...query }))).items;
  const psql = (statement) => database.psql([], { input: statement });

  /** Takes a snapshot, and gives the open findings by "index kind". */
  async function examine() {
    expect(await leafwatch.snapshot(id)).toMatchObject({ status: "succeeded", error: null });
    return Object.fromEntries(
      (await stored()).map((finding) => [`${finding.name} ${finding.kind}`, finding]),
    );
  }
  return {
    ...{ id, database, connection, stored, examine, psql },
    found: async () => Object.keys(await examine()).sort(),
    /** Each step's counters arrive before the next begins. */
    async run(...steps) {
      for (const step of steps)
        await (/^(VACUUM|REINDEX)/.test(step) ? database.query(step) : writeAndFlush(database, step));
    },
    async follow(...findings) {
      const actions = findings.flatMap((finding) => finding.actions);
      for (const { precondition } of actions.filter((action) => action.precondition))
        expect(await database.query(`SELECT ${precondition} AS holds`)).toEqual([{ holds: true }]);
      for (const { statement } of actions) await psql(statement);
    },
  };
}

export function table(name, rows, columns = "g AS k", options = "") {
  return `CREATE TABLE ${name} ${options} AS SELECT ${columns} FROM generate_series(1, ${rows}) g;`;
}

/** What a rule would give. */
export function raised(changes = {}) {
  return {
    ...{
      kind: "bloat",
      severity: "warning",
      isSuspected: false,
      mustPersist: false,
      bytesAtStake: 5_000_000,
    },
    ...{
      summary: "A rewrite gives back 4.8 MB.",
      cause: "Rows were deleted.",
      causeKind: "deletes",
      cautions: [],
    },
    evidence: [{ label: "Dead tuples", value: "12" }],
    actions: [
      {
        ...ROUTINE_SQL,
        effect: "vacuum",
        purpose: "Vacuum it.",
        statement: "VACUUM;",
        lock: "None.",
        undo: "No need.",
        undoStatement: null,
      },
    ],
    ...changes,
  };
}

/** Stores results as a diagnosis does. Each is given by its table's name, or by null for the database itself. */
export async function recordAbout({ context }, { id: serverId, connection }, given, listedAt = new Date()) {
  const { db } = context.store;
  const { id } = await db.database.findFirstOrThrow({
    where: { name: connection.database, isWatched: true },
  });
  const tables = await db.table.findMany({ where: { databaseId: id } });
  const all = given.map(([name, results]) => ({
    ...{ indexId: null, results, persistHours: 1, currentAt: null, rebuiltAtMs: null },
    tableId: name === null ? null : tables.find((table) => table.name === name).id,
  }));
  const batch = randomUUID();
  await db.$transaction(async (tx) => {
    const news = await recordResults(tx, { id, listedAt, findings: await readStoredFindings(tx, id) }, all);
    await findingsChanged.emit(context, tx, serverId, news, batch);
  });
  await batchEnded.emit(context, db, batch);
}
