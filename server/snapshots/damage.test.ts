import { open } from "node:fs/promises";
import { join } from "node:path";
import { expect, test } from "vitest";
import { runCommand } from "../../test/command.ts";
import { clinic, table } from "../../test/findings.ts";
import { useLeafwatch } from "../../test/leafwatch.ts";
import { connectionUrl } from "../../test/postgres.ts";

const it = useLeafwatch({ settings: { autovacuum: "off" } });

/** Overwrites part of block 3 on disk, so that its checksum fails. Gives the undo. */
async function damage({ database }, name) {
  await database.query("CHECKPOINT");
  const [{ path }] = await database.query(`SELECT pg_relation_filepath('${name}') AS path`);
  const [bytes, position] = [Buffer.alloc(100), 3 * 8192 + 8000];
  async function withFile(change) {
    const file = await open(join(it.server.dataDir, path), "r+");
    await change(file).finally(() => file.close());
    await database.query(
      `CREATE EXTENSION IF NOT EXISTS pg_buffercache; SELECT pg_buffercache_evict_relation('${name}')`,
    );
  }
  await withFile((file) =>
    file.read(bytes, 0, 100, position).then(() => file.write(Buffer.alloc(100, 7), 0, 100, position)),
  );
  return () => withFile((file) => file.write(bytes, 0, 100, position));
}

async function watched(extension) {
  const site = await clinic(it, { extension });
  await site.run(
    `${table("t", 3000)} CREATE INDEX t_k ON t (k); GRANT SELECT ON t TO PUBLIC`,
    "VACUUM ANALYZE t",
  );
  async function critical() {
    await it.leafwatch.snapshot(site.id);
    return Object.fromEntries((await site.stored({ severity: "critical" })).map((one) => [one.kind, one]));
  }
  return { ...site, critical };
}

test.each(["leafwatch", "pgstattuple"])(
  "a damaged page of an index that %s meets makes it corrupt",
  async (extension) => {
    const site = await watched(extension);
    await damage(site, "t_k");
    const { corrupt, ...others } = await site.critical();
    expect(corrupt).toMatchObject({ name: "t_k", causeKind: "damaged-page" });
    expect(corrupt.evidence).toContainEqual({ label: "Index blocks", value: "3" });
    expect(others).not.toHaveProperty("damaged-table");
    await site.run("REINDEX INDEX t_k");
    expect(await site.critical()).not.toHaveProperty("corrupt");
  },
);

test.each(["leafwatch", null])(
  "a damaged page of a table is the table's finding, with the extension %s",
  async (extension) => {
    const site = await watched(extension);
    const repair = await damage(site, "t");
    const found = await site.critical();
    expect(found).not.toHaveProperty("corrupt");
    expect(found["damaged-table"]).toMatchObject({ subjectKind: "table", name: "t" });
    await expect(site.follow(found["damaged-table"])).rejects.toThrow("invalid page in block 3");
    await repair();
    expect(await site.critical()).not.toHaveProperty("damaged-table");
  },
);

test("a checksum failure is critical, also without a store, and outlasts a reset of the statistics", async () => {
  const site = await watched("leafwatch");
  const repair = await damage(site, "t_k");
  const client = await site.database.connect();
  await expect(client.query("SELECT leafwatch_btree('t_k')")).rejects.toMatchObject({ code: "XX001" });
  await client.query("SELECT pg_stat_force_next_flush()");
  await client.query("SELECT 1").finally(() => client.end());
  const { code, stdout } = await runCommand(["check", connectionUrl(site.connection)]);
  expect([code, stdout]).toEqual([
    2,
    expect.stringMatching(/CRITICAL corrupt public.t_k.*\nCRITICAL checksum-failures/),
  ]);

  await repair();
  const expected = { "checksum-failures": { subjectKind: "database", causeKind: "database" } };
  expect(await site.critical()).toMatchObject(expected);
  await site.run("SELECT pg_stat_reset()");
  expect(await site.critical()).toMatchObject(expected);
});
