import { existsSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { MAJORS } from "../server/platform/model/versions.ts";
import { startServer, tagsOf } from "./postgres.ts";

const AVAILABLE =
  "SELECT name FROM pg_available_extensions WHERE name IN ('leafwatch', 'pgstattuple') ORDER BY 1";
const IDENTIFIER = "SELECT system_identifier FROM pg_control_system()";

for (const major of MAJORS)
  test(
    `PostgreSQL ${major} has the extension's files only when asked, and no two servers are alike`,
    tagsOf(major),
    async () => {
      const withFiles = await startServer({ major });
      onTestFinished(withFiles.stop);
      const without = await startServer({ major, extension: false });
      onTestFinished(without.stop);

      expect(
        await withFiles.query("SELECT current_setting('server_version_num')::int / 10000 AS major"),
      ).toEqual([{ major }]);
      await withFiles.query("CREATE EXTENSION leafwatch");
      expect(await withFiles.query(AVAILABLE)).toEqual([{ name: "leafwatch" }, { name: "pgstattuple" }]);
      expect(await without.query(AVAILABLE)).toEqual([{ name: "pgstattuple" }]);
      expect(await withFiles.query(IDENTIFIER)).not.toEqual(await without.query(IDENTIFIER));
      await expect(without.connect({ password: withFiles.connection.password })).rejects.toMatchObject({
        code: "28P01",
      });
    },
  );

test("a test server asks for its password, keeps data over a restart, and leaves nothing", async () => {
  const server = await startServer({ extension: false });
  onTestFinished(server.stop);
  await expect(server.connect({ password: "wrong" })).rejects.toMatchObject({ code: "28P01" });

  const database = await server.createDatabase('größe "x"');
  await database.psql([], { input: "CREATE TABLE t AS SELECT :'word' AS word", variables: { word: "é" } });
  await expect(database.psql(["-c", "SELECT 1/0"])).rejects.toThrow("division by zero");
  await server.restart();
  expect(await database.query("SELECT 1; SELECT word FROM t")).toEqual([{ word: "é" }]);

  await server.stop();
  expect([server.dataDir, server.installation.binDir].filter(existsSync)).toEqual([]);
});
