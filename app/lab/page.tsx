import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { redirectToExisting } from "@/app/choices.ts";
import { LabScreen } from "@/components/lab/lab-screen.tsx";
import { labListView } from "@/components/lab/lab-view.ts";
import { pageQueryFor } from "@/components/ui/paging.ts";

export const metadata: Metadata = { title: "Lab" };

export default async function LabPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await labListView.load(searchParams);
  const runs = await read((api) => api.listLabRuns(pageQueryFor(view.page)));
  redirectToExisting((shown) => labListView.href("/lab", shown), view, runs.total);
  return <LabScreen runs={runs} />;
}
