import { randomBytes } from "node:crypto";
import { join } from "node:path";
import { test as base, expect, type Page } from "@playwright/test";
import type { Connection } from "../server/platform/connections/model.ts";
import { freePort } from "../server/platform/local-postgres/scratch-cluster.ts";
import { createScratchFolder } from "../server/platform/local-postgres/scratch-folder.ts";
import type { Role } from "../server/platform/model/access.ts";
import { startServer, type TestDatabase, type TestServer } from "../test/postgres.ts";
import { loginOf, Product } from "../test/product.ts";

interface TestFixtures {
  /** A new database, with the extension created. */
  database: TestDatabase;
  /** A new database, without it. */
  bareDatabase: TestDatabase;
  /** Stops a server of the test's own when the test ends. */
  own: <Server extends TestServer>(started: Promise<Server>) => Promise<Server>;
  /** Starts a Leafwatch of the test's own, with an empty store in `postgres`, and stops it when the test ends. */
  ownProduct: (settings?: (url: string) => NodeJS.ProcessEnv) => Promise<Product>;
  /** Console errors that a test causes on purpose. Any other fails it. */
  expectedErrors: RegExp[];
}

interface WorkerFixtures {
  leafwatch: Product;
  postgres: TestServer;
}

// The first start may have to build the product, and fetch PostgreSQL.
const WORKER = { scope: "worker", timeout: 600_000 } as const;

export const test = base.extend<TestFixtures, WorkerFixtures>({
  leafwatch: [
    // biome-ignore lint/correctness/noEmptyPattern: Playwright reads a fixture's needs from this pattern
    async ({}, use) => {
      const folder = await createScratchFolder();
      const product = new Product(join(folder.path, "data"), await freePort());
      await product.start();
      await use(product);
      await product.stop();
      await folder.remove();
    },
    WORKER,
  ],

  postgres: [
    // biome-ignore lint/correctness/noEmptyPattern: as above
    async ({}, use) => {
      const server = await startServer({ settings: { autovacuum: "off" } });
      await use(server);
      await server.stop();
    },
    WORKER,
  ],

  baseURL: async ({ leafwatch }, use) => {
    await use(leafwatch.url);
    await leafwatch.start();
    await leafwatch.removeServers();
  },

  bareDatabase: async ({ postgres }, use) => {
    const database = await postgres.createDatabase();
    await use(database);
    // A later test's server would watch it too.
    await postgres.query(`DROP DATABASE ${database.connection.database} WITH (FORCE)`);
  },

  database: async ({ bareDatabase }, use) => {
    await bareDatabase.query("CREATE EXTENSION leafwatch");
    await use(bareDatabase);
  },

  // biome-ignore lint/correctness/noEmptyPattern: as above
  own: async ({}, use) => {
    const servers: TestServer[] = [];
    await use(async (started) => {
      servers.push(await started);
      return started;
    });
    await Promise.all(servers.map((server) => server.stop()));
  },

  ownProduct: async ({ postgres, page }, use) => {
    const folder = await createScratchFolder();
    const store = await postgres.createDatabase();
    const port = await freePort();
    let product: Product | undefined;
    await use(async (settings) => {
      const env = { LEAFWATCH_DATABASE_URL: store.url, ...settings?.(`http://127.0.0.1:${port}`) };
      product = new Product(join(folder.path, "data"), port, env);
      await product.start();
      return product;
    });
    // Or its requests would fail as the product stops. `page.close()` can hang in Chromium if the page navigates.
    await page.goto("about:blank");
    await product?.stop();
    await postgres.query(`DROP DATABASE ${store.connection.database} WITH (FORCE)`);
    await folder.remove();
  },

  expectedErrors: [
    async ({ page }, use) => {
      const expected: RegExp[] = [];
      const errors: string[] = [];
      page.on("console", (message) => {
        if (message.type() === "error") errors.push(message.text());
      });
      page.on("pageerror", (error) => errors.push(error.message));
      await use(expected);
      expect(errors.filter((error) => !expected.some((pattern) => pattern.test(error)))).toEqual([]);
    },
    { auto: true },
  ],
});

export { expect };

/** As one of `product.addTeam()`, without the sign-in page. */
export async function signIn(page: Page, product: Product, role: Role): Promise<void> {
  await expect(await page.request.post(`${product.url}/api/v1/session`, { data: loginOf(role) })).toBeOK();
}

/** A login that has pg_monitor and nothing else. */
export async function monitorOf(database: TestDatabase): Promise<Connection> {
  const user = `monitor_${randomBytes(4).toString("hex")}`;
  await database.query(`CREATE ROLE ${user} LOGIN PASSWORD 'pw' IN ROLE pg_monitor`);
  return { ...database.connection, user, password: "pw" };
}

export const ORDERS = `
  CREATE TABLE orders AS SELECT g AS id FROM generate_series(1, 100000) g;
  ALTER TABLE orders ADD PRIMARY KEY (id)`;
