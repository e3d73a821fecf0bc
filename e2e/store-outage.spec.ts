import { join } from "node:path";
import { createScratchFolder } from "../server/cluster/scratch-folder.ts";
import { freePort, Product } from "../test/product.ts";
import { expect, test } from "./fixtures.ts";

test("a page that fails with its store comes back by itself", async ({
  page,
  postgres,
  bareDatabase,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 50\d|Server Components render|React error #441/);
  const { host, port, user, password, database } = bareDatabase.connection;
  const folder = await createScratchFolder();
  const product = new Product(join(folder.path, "data"), await freePort(), {
    LEAFWATCH_DATABASE_URL: `postgres://${user}:${password}@${host}:${port}/${database}`,
  });
  await product.start();
  try {
    await postgres.query(`ALTER DATABASE ${database} ALLOW_CONNECTIONS false`);
    await postgres.query(
      `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${database}'`,
    );
    await page.goto(`${product.url}/audit`);
    await expect(page.getByText("This page could not be loaded")).toBeVisible();
    await postgres.query(`ALTER DATABASE ${database} ALLOW_CONNECTIONS true`);
    await expect(page.getByRole("heading", { name: "Audit log" })).toBeVisible();
  } finally {
    await product.stop();
    await folder.remove();
  }
});
