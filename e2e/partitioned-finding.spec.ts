import type { Finding } from "../server/findings/model.ts";
import type { Page } from "../server/platform/model/paging.ts";
import { expect, test } from "./fixtures.ts";
import { button, region, rows } from "./screen.ts";

test("a partitioned finding's rebuild takes its partitions alone, and its dismissal outlives it", {
  tag: "@long",
}, async ({ page, leafwatch, database }) => {
  const partitions = [1, 2, 3].map((n) => `CREATE TABLE p${n} PARTITION OF p FOR VALUES IN (${n});`);
  await database.query(`CREATE TABLE p (part int, k int) PARTITION BY LIST (part); ${partitions.join("")}
    CREATE INDEX p_k ON p (k); INSERT INTO p SELECT 1 + n % 3, n FROM generate_series(1, 60000) AS n;
    DELETE FROM p WHERE part <> 2 AND k % 5 <> 0`);
  await database.query("VACUUM ANALYZE p");
  const { id } = await leafwatch.addServer("Shop", database.connection);
  await leafwatch.snapshot(id);
  await leafwatch.call("PUT", `/servers/${id}/thresholds`, { bloatBytes: 500_000, tinyBytes: 0 });
  await leafwatch.call("PUT", `/servers/${id}/maintenance`, { enabled: true, limits: { minFreeBytes: 0 } });
  const [finding] = (await leafwatch.call<Page<Finding>>("GET", "/findings?kind=bloat")).items;
  await leafwatch.call("PATCH", `/findings/${finding?.id}`, { state: "dismissed", note: "It refills" });

  await page.goto(`/findings/${finding?.id}`);
  await page.getByRole("link", { name: "Preview the rebuild" }).click();
  await expect(rows(page, "Steps")).toHaveText([/p1_k_idx/, /p3_k_idx/]);
  await button(page, "Start the rebuild").click();
  await expect(region(page, "Verdict")).toContainText("The rebuild reclaimed");
  await expect(rows(page, "Steps")).toHaveText([/p1_k_idx/, /p3_k_idx/]);

  await leafwatch.snapshot(id);
  await page.goto("/findings?state=dismissed");
  await expect(rows(page, "Findings")).toContainText([/Closed.*Dismissed: It refills/]);
  await page.goto(`/indexes/${finding?.indexId}`);
  await expect(page.getByRole("article")).toContainText("Dismissed: It refills");
  await button(page, "Restore").click();
  await expect(page.getByText("Other findings: 1 closed")).toBeVisible();
});
