import { expect, test } from "./fixtures.ts";

test("a page that fails with its store comes back by itself", async ({
  page,
  postgres,
  bareDatabase,
  ownProduct,
  expectedErrors,
}) => {
  expectedErrors.push(/status of 503/);
  const { database } = bareDatabase.connection;
  const product = await ownProduct(() => ({ LEAFWATCH_DATABASE_URL: bareDatabase.url }));
  await postgres.query(`ALTER DATABASE ${database} ALLOW_CONNECTIONS false`);
  await postgres.query(
    `SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = '${database}'`,
  );
  expect((await page.goto(`${product.url}/audit`)).status()).toBe(503);
  await expect(page.getByText(/^The store .*not currently accepting connections/)).toBeVisible();
  await postgres.query(`ALTER DATABASE ${database} ALLOW_CONNECTIONS true`);
  await expect(page.getByRole("heading", { name: "Audit log" })).toBeVisible();
});
