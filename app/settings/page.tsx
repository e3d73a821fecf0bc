import type { Metadata } from "next";
import type { ReactNode } from "react";
import { everyItem, read, readSession } from "@/app/backend.ts";
import { FirstAdminCard } from "@/components/accounts/first-admin-card.tsx";
import { OwnAccountCard } from "@/components/accounts/own-account-card.tsx";
import { TokenForm } from "@/components/accounts/token-form.tsx";
import { TokensCard } from "@/components/accounts/tokens-card.tsx";

export const metadata: Metadata = { title: "Account" };

export default async function AccountPage(): Promise<ReactNode> {
  const tokens = await read((api) => everyItem(api.listTokens));
  const { user } = await readSession();
  if (!user) return <FirstAdminCard />;
  return (
    <>
      <OwnAccountCard user={user} />
      <TokensCard tokens={tokens} />
      <TokenForm tokens={tokens} />
    </>
  );
}
