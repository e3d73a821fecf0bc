import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { gunzipSync } from "node:zlib";

// Each folder beside this file is named for a release, and holds a small store that the release wrote.

export const RELEASES = readdirSync(import.meta.dirname)
  .filter((name) => /^\d/.test(name))
  .sort((a, b) => a.localeCompare(b, "en", { numeric: true }));

/** What every sample is made with. None of it opens anything else. */
export const SAMPLE = {
  secretKey: "the key of the sample stores",
  serverPassword: "the watched server's password",
  maintenancePassword: "the maintenance login's password",
  webhookUrl: "http://127.0.0.1:9/the-webhook-secret",
};

export const samplePath = (release, name) => join(import.meta.dirname, release, name);
export const readSample = (release, name) => gunzipSync(readFileSync(samplePath(release, name))).toString();

/** A new database with the store exactly as that release left it. It gives the settings that open it. */
export async function loadSample(server, release = RELEASES.at(-1)) {
  const database = await server.createDatabase();
  await database.psql([], { input: readSample(release, "store.sql.gz") });
  const env = { LEAFWATCH_DATABASE_URL: database.url, LEAFWATCH_SECRET_KEY: SAMPLE.secretKey };
  return { ...database, env, options: { databaseUrl: database.url, secretKey: SAMPLE.secretKey } };
}
