import type { TrendedStatement } from "@/components/workload/workload-view.ts";
import type { Api } from "@/server/main/published.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import type { Advice, StoredStatement } from "@/server/workload/model.ts";

export async function withTrends(
  api: Api,
  page: Page<StoredStatement>,
  { window }: Advice,
): Promise<Page<TrendedStatement>> {
  const query = { from: window?.since ?? undefined, maxPoints: 24 };
  const items = page.items.map(async (one) => ({
    ...one,
    ...(await api.getStatementHistory(one.id, query)),
  }));
  return { ...page, items: await Promise.all(items) };
}
