import type pg from "pg";
import { to as copyTo } from "pg-copy-streams";
import { VERSION } from "../../../platform/package.ts";
import { countSecrets } from "../../../platform/store/key/sealed.ts";
import { holdOffMigrations } from "../../../platform/store/migrate.ts";
import { withOwnConnection } from "../../../platform/store/pool.ts";
import { readStoreVersion } from "../../../platform/store/version.ts";
import { writeArchive } from "./archive.ts";
import {
  copyTarget,
  listLeafTables,
  listSequences,
  listTopTables,
  prepareForCopy,
  qualified,
} from "./catalog.ts";
import type { BackedUpTable, Manifest, Watch } from "./manifest.ts";

export interface Dumped {
  manifest: Manifest;
  rowCount: number;
}

/** A dropped partition is gone from older snapshots too, so the locks come before the first query. */
async function beginSnapshot(client: pg.PoolClient): Promise<void> {
  await prepareForCopy(client);
  await holdOffMigrations(client);
  const tables = (await listTopTables(client)).map(qualified);
  await client.query(
    `BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY; LOCK ${tables.join(", ")} IN ACCESS SHARE MODE`,
  );
}

/** Gives `write` the store as it stands at one moment, while others go on writing. The job queue is left out. */
export function dumpStore(
  pool: pg.Pool,
  write: (archive: AsyncIterable<Buffer>) => Promise<void>,
  { signal, onProgress }: Watch,
): Promise<Dumped> {
  return withOwnConnection(
    pool,
    async (client) => {
      await beginSnapshot(client);
      const leaves = await listLeafTables(client);
      const manifest: Manifest = {
        release: VERSION,
        takenAt: new Date().toISOString(),
        migrations: (await readStoreVersion(client)).migrations,
        secrets: await countSecrets(client),
        tables: leaves.map(({ table }) => table),
        sequences: await listSequences(client),
      };
      const sizes = new Map(leaves.map(({ table, sizeBytes }) => [table, sizeBytes]));
      const totalBytes = leaves.reduce((sum, { sizeBytes }) => sum + sizeBytes, 0);
      let [doneBytes, rowCount] = [0, 0];

      async function* rowsOf(table: BackedUpTable): AsyncIterable<Buffer> {
        const copy = client.query(copyTo(`COPY ${copyTarget(table)} TO STDOUT`));
        // It reports a lost connection without ending itself.
        copy.on("error", (error) => copy.destroy(error));
        const endBytes = doneBytes + (sizes.get(table) ?? 0);
        for await (const chunk of copy) {
          // As text, rows take about as much room as they do on disk.
          doneBytes = Math.min(endBytes, doneBytes + chunk.length);
          onProgress({ table: table.name, fraction: doneBytes / totalBytes });
          rowCount += countLines(chunk);
          yield chunk;
        }
        doneBytes = endBytes;
      }
      await write(writeArchive(manifest, rowsOf));
      return { manifest, rowCount };
    },
    signal,
  );
}

function countLines(chunk: Buffer): number {
  let count = 0;
  for (let at = chunk.indexOf(0x0a); at >= 0; at = chunk.indexOf(0x0a, at + 1)) count += 1;
  return count;
}
