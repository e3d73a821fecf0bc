import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read, routeId } from "@/app/backend.ts";
import { LabRunScreen } from "@/components/lab/lab-run-screen.tsx";

export async function generateMetadata(props: RouteProps): Promise<Metadata> {
  return { title: `Lab run ${await routeId(props)}` };
}

export default async function LabRunPage(props: RouteProps): Promise<ReactNode> {
  const id = await routeId(props);
  return <LabRunScreen run={await read((api) => api.getLabRun(id))} />;
}
