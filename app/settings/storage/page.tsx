import type { Metadata } from "next";
import type { ReactNode } from "react";
import { read } from "@/app/backend.ts";
import { RetentionCard } from "@/components/storage/retention-card.tsx";
import { StoreSizeCard } from "@/components/storage/store-size-card.tsx";

export const metadata: Metadata = { title: "Storage" };

export default async function StoragePage(): Promise<ReactNode> {
  const storage = await read((api) => api.getStorage());
  return (
    <>
      <RetentionCard retention={storage.retention} pruning={storage.pruning} />
      <StoreSizeCard storage={storage} />
    </>
  );
}
