import { expect } from "vitest";
import { findingQuery } from "../server/findings/model/finding.ts";
import { writeAndFlush } from "./leafwatch.ts";

let roleCount = 0;

/** A new database, watched as pg_monitor. Amounts are scaled down, so that small tables will do. */
export async function clinic({ leafwatch, server }, { extension = "leafwatch", thresholds = {} } = {}) {
  const database = await server.createDatabase();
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
      for (const { statement } of findings.flatMap(({ actions }) => actions)) await psql(statement);
    },
  };
}

export function table(name, rows, columns = "g AS k", options = "") {
  return `CREATE TABLE ${name} ${options} AS SELECT ${columns} FROM generate_series(1, ${rows}) g;`;
}
