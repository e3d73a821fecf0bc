import type { Metadata } from "next";
import type { ReactNode } from "react";
import { read, requireRole } from "@/app/backend.ts";
import { DemoOffer } from "@/components/demo/demo-offer.tsx";
import { ServerForm } from "@/components/fleet/form/server-form.tsx";

export const metadata: Metadata = { title: "Add a server" };

export default async function NewServerPage(): Promise<ReactNode> {
  await requireRole("admin");
  return (
    <ServerForm>
      <DemoOffer demo={await read((api) => api.getDemo())} />
    </ServerForm>
  );
}
