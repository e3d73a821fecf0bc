import { join } from "node:path";
import { afterAll, beforeAll } from "vitest";
import { freePort } from "../../server/platform/local-postgres/scratch-cluster.ts";
import { createScratchFolder } from "../../server/platform/local-postgres/scratch-folder.ts";
import { startServer } from "../postgres.ts";
import { loginOf, Product } from "../product.ts";
import { SEEDED, seedWorkload } from "../workload.ts";
import { loadSample } from "./samples.ts";

/** `leafwatch serve` on the newest sample store, signed in as its admin, for the length of a test file. */
export function useSampleProduct() {
  const fixture = {};
  let folder;
  beforeAll(async () => {
    [fixture.server, folder] = await Promise.all([startServer(), createScratchFolder()]);
    fixture.store = await loadSample(fixture.server);
    fixture.env = { ...fixture.store.env, LEAFWATCH_DATA_DIR: join(folder.path, "data") };
    fixture.product = new Product(fixture.env.LEAFWATCH_DATA_DIR, await freePort(), fixture.env);
    await fixture.product.start();
    await seedWorkload(fixture.store.query);
    await fixture.product.call("POST", "/session", loginOf("admin"));
  });
  afterAll(async () => {
    await fixture.product?.stop();
    await fixture.server?.stop();
    await folder?.remove();
  });

  /** GETs a route of the OpenAPI document as the admin, for the first thing of its kind. */
  fixture.read = async (path, query = {}) => {
    const { product } = fixture;
    const first =
      path.includes("{id}") &&
      !SEEDED.includes(path.split("/")[3]) &&
      (
        await product.call(
          "GET",
          `/${path.split("/")[3]}${path.includes("/indexes/") ? "?search=t_k&sort=name&order=asc" : ""}`,
        )
      ).items[0];
    const id = first.id ?? first.tableId ?? 1;
    const period = path.includes("/changes") && { from: "2026-12-01T00:00:00Z", to: "2030-01-01T00:00:00Z" };
    const ids = path.endsWith("/findings/script") && { ids: "1" };
    const url = `${product.url}${path.replace("{id}", id)}?${new URLSearchParams({ ...period, ...ids, ...query })}`;
    return fetch(url, { headers: { cookie: product.cookie } });
  };
  return fixture;
}
