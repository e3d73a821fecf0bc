import { expect, onTestFinished, test } from "vitest";
import { startPgBouncer } from "../../../test/pgbouncer.ts";
import { readerOf, WITH_STATEMENTS, withPlanningContext } from "../../../test/planning.ts";
import { startServer } from "../../../test/postgres.ts";
import { sql } from "../../platform/connections/sql.ts";
import { withPlanner } from "../planning/planner.ts";
import { findHypoPg } from "./hypopg.ts";

// Only Debian's PostgreSQL 15 has HypoPG.
test("hypothetical indexes change plans, and none is left in a pooled session", async () => {
  const server = await startServer({ major: 15, settings: WITH_STATEMENTS });
  onTestFinished(server.stop);
  await server.psql("test/fixtures/planning.sql");
  const pooler = await startPgBouncer(await readerOf(server));
  onTestFinished(pooler.stop);
  await server.query(`CREATE FUNCTION cancelled() RETURNS int IMMUTABLE LANGUAGE plpgsql
    AS $$ BEGIN IF EXISTS (SELECT FROM "my tools".hypopg()) THEN RAISE query_canceled; END IF; RETURN 1; END $$`);

  await withPlanningContext(pooler.connection, ({ session, ...context }) =>
    withPlanner({ session, ...context }, async (planner) => {
      expect(await findHypoPg(session, planner)).toBeNull();
      await server.query('CREATE SCHEMA "my tools"; CREATE EXTENSION hypopg SCHEMA "my tools"');
      const hypoPg = await findHypoPg(session, planner);
      const texts = [
        "DELETE FROM orders WHERE total = $1",
        "SELECT cancelled()",
        "SELECT * FROM users WHERE id = $1",
      ];
      const planned = await planner.plan(texts.map((text) => ({ text, roles: [] })));
      const definitions = [
        "CREATE INDEX ON public.users USING gin (doc)",
        "CREATE INDEX ON public.orders (total)",
      ];

      const [helped, cancelled, other] = await hypoPg.plan(planned, definitions);
      expect(helped).toMatchObject({ used: [1], refused: [0] });
      expect(helped.plan["Total Cost"]).toBeLessThan(planned[0].plan["Total Cost"] / 5);
      expect(cancelled).toBeNull();
      expect(other).toMatchObject({ used: [], plan: planned[2].plan });

      await hypoPg.plan([planned[1]], definitions);
      expect(await session.read(sql`SELECT FROM "my tools".hypopg()`)).toEqual([]);
    }),
  );
});
