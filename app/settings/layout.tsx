import type { ReactNode } from "react";
import { readSession } from "@/app/backend.ts";
import { PageHeader } from "@/components/shell/page-header.tsx";
import { Tabs } from "@/components/ui/tabs.tsx";

export default async function SettingsLayout({ children }: { children: ReactNode }): Promise<ReactNode> {
  const { actor, user } = await readSession();
  const tabs = [
    { href: "/settings", label: "Account" },
    ...(user && actor?.role === "admin" ? [{ href: "/settings/users", label: "Users" }] : []),
    { href: "/settings/storage", label: "Storage" },
    { href: "/settings/audit", label: "Audit log" },
  ];
  return (
    <>
      <PageHeader title="Settings" />
      <Tabs label="Settings" tabs={tabs} />
      {children}
    </>
  );
}
