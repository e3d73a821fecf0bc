import { measureOnce } from "../server/snapshots/command/measure-once.ts";
import { diagnoseLook, indexInput } from "../server/snapshots/command/scan-findings.ts";
import { connectionUrl } from "./postgres.ts";

/** Each step's counters arrive before the next begins, as they do on a server that has run for a while. */
export async function runSteps(database, ...steps) {
  const client = await database.connect();
  for (const step of steps) {
    await client.query(step);
    await client.query("SELECT pg_stat_force_next_flush()");
  }
  await client.end();
}

function nameOf(result) {
  if (typeof result !== "object") return result;
  return "kind" in result ? "raised" : result.isBlindSpot ? "blind spot" : "known limit";
}

/** What `scan` measures, with the end of every check, by index name. */
export async function lookAt(connection, { threshold = {}, ...options } = {}) {
  const signal = new AbortController().signal;
  const seen = await measureOnce(connectionUrl(connection), { deadRows: true, ...options }, signal);
  if (seen.failure) throw seen.failure;
  return Object.fromEntries(
    [...diagnoseLook(seen, indexInput(seen, threshold))].map(([{ name, quotedName, figures }, results]) => {
      const ends = Object.fromEntries(Object.entries(results).map(([kind, one]) => [kind, nameOf(one)]));
      return [name, { quotedName, figures, results, ends }];
    }),
  );
}

export async function reindexedBytes(database, { quotedName }) {
  await database.query(`REINDEX INDEX ${quotedName}`);
  return (await database.query("SELECT pg_relation_size($1)::float8 AS bytes", [quotedName]))[0].bytes;
}
