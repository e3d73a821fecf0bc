import { execFile } from "node:child_process";
import { join } from "node:path";
import { promisify } from "node:util";
import { expect } from "vitest";
import { NO_FIGURES } from "../server/catalog/model/figures.ts";
import { describeIndexes } from "../server/catalog/queries/files.ts";
import { diagnose } from "../server/findings/diagnose.ts";
import { isRaised } from "../server/findings/rules/subject.ts";
import { nameReader } from "../server/platform/connections/names.ts";
import { withSession } from "../server/platform/connections/session.ts";
import { DAY_MS } from "../server/platform/model/time.ts";
import { readListing } from "../server/snapshots/listing.ts";
import { readCapabilities } from "../server/sources/capabilities.ts";
import { DEFAULT_THRESHOLDS } from "../server/thresholds/model.ts";

/**
 * Judges a database's real catalog and counters with no store, as if they had been watched for `watchedDays`.
 * `adjust` may change the subjects and context first. It gives the findings by "index kind".
 */
export async function advise({ connection }, { watchedDays = 0, adjust = (_subjects, _context) => {} } = {}) {
  const [{ indexes, conditions, blockBytes }, files] = await withSession(
    connection,
    undefined,
    async (session) => {
      const capabilities = await readCapabilities(session);
      const listing = await readListing(session, { name: connection.database }, capabilities);
      const oids = listing.indexes.map(({ oid }) => oid);
      return [listing, await describeIndexes(session, nameReader(session, capabilities.encoding), oids)];
    },
  );
  const subjects = indexes.map((index) => {
    const parts = indexes.filter((one) => one === index || one.parentOid === index.oid);
    const sum = (of) => parts.reduce((total, part) => total + (of(part) ?? 0), 0);
    const scanCount = sum(({ counters }) => counters?.scanCount);
    const idleMs = scanCount > 0 ? 0 : watchedDays * DAY_MS;
    return {
      ...index,
      ...{
        idleMs,
        unscannedMs: idleMs,
        usage: { scanCount, entriesRead: 0 },
        activity: index.counters?.activity,
      },
      definition: files.get(index.oid).definition,
      figures: { ...NO_FIGURES, sizeBytes: sum(({ oid }) => files.get(oid).sizeBytes) },
      ...{ thresholds: { ...DEFAULT_THRESHOLDS, tinyBytes: 0 }, open: {}, skip: null, outlook: null },
    };
  });
  const context = { conditions, blockBytes, hasHistory: true, nodeCount: 1, unregisteredStandbys: 0 };
  adjust(subjects, context);
  const results = [...diagnose(subjects, context)];
  return Object.fromEntries(
    results.flatMap(([{ name }, { duplicate, redundant, unused, invalid }]) =>
      [duplicate, redundant, unused, invalid]
        .filter(isRaised)
        .map((found) => [`${name} ${found.kind}`, found]),
    ),
  );
}

function runAll(database, findings, field) {
  const statements = Object.values(findings).flatMap(({ actions }) =>
    actions.map((action) => action[field] ?? ""),
  );
  return database.psql([], { input: statements.join("\n") });
}

/** Every drop's precondition holds until the advice is followed. */
export async function follow(database, findings) {
  const conditions = Object.values(findings).flatMap(({ actions }) =>
    actions.flatMap((one) => one.precondition ?? []),
  );
  const holding = async () =>
    (await database.query(`SELECT ARRAY[${conditions}]::boolean[] AS all`))[0].all.filter(Boolean).length;
  expect(await holding()).toBe(conditions.length);
  const result = await runAll(database, findings, "statement");
  expect(await holding()).toBe(0);
  return result;
}

export const undo = (database, findings) => runAll(database, findings, "undoStatement");

/** The findings that come with a DROP. */
export function drops(findings) {
  const hasDrop = ({ actions }) => actions.some(({ statement }) => /\bDROP\b/.test(statement));
  return Object.keys(findings)
    .filter((name) => hasDrop(findings[name]))
    .sort();
}

export async function dumpSchema({ installation }, { url }) {
  const { stdout } = await promisify(execFile)(join(installation.binDir, "pg_dump"), ["--schema-only", url]);
  // These two lines carry a random key.
  return stdout.replace(/^\\(un)?restrict .*$/gm, "");
}

export async function createTablespace(server, name) {
  await server.psql([], {
    input: `SET allow_in_place_tablespaces = on; CREATE TABLESPACE ${name} LOCATION ''`,
  });
}
