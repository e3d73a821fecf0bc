import type { Metadata } from "next";
import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { LabScreen } from "@/components/lab/lab-screen.tsx";
import { labListView } from "@/components/lab/lab-view.ts";
import { existingPage, pageQueryFor } from "@/components/ui/paging.ts";

export const metadata: Metadata = { title: "Scan lab" };

export default async function LabPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await labListView.load(searchParams);
  const runs = await read((api) => api.listLabRuns(pageQueryFor(view.page)));
  const page = existingPage(view.page, runs.total);
  if (page !== view.page) redirect(labListView.href("/lab", { ...view, page }));
  return <LabScreen runs={runs} />;
}
