import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read } from "@/app/backend.ts";
import { LabCompareScreen, NothingToCompare } from "@/components/lab/lab-compare-screen.tsx";
import { labCompareView } from "@/components/lab/lab-view.ts";

export const metadata: Metadata = { title: "Compare lab runs" };

export default async function LabComparePage({ searchParams }: RouteProps): Promise<ReactNode> {
  const view = await labCompareView.load(searchParams);
  const { a: aId, b: bId } = view;
  if (aId === null || bId === null || aId === bId) return <NothingToCompare />;
  const [a, b] = await read((api) => Promise.all([api.getLabRun(aId), api.getLabRun(bId)]));
  return <LabCompareScreen {...{ a, b, view }} />;
}
