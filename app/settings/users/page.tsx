import type { Metadata } from "next";
import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { everyItem, read, readSession } from "@/app/backend.ts";
import { NewUserForm } from "@/components/accounts/new-user-form.tsx";
import { UsersCard } from "@/components/accounts/users-card.tsx";

export const metadata: Metadata = { title: "Users" };

export default async function UsersPage(): Promise<ReactNode> {
  const users = await read((api) => everyItem(api.listUsers));
  const { user, offersOidc } = await readSession();
  if (!user) redirect("/settings");
  return (
    <>
      <UsersCard users={users} ownId={user.id} />
      <NewUserForm offersOidc={offersOidc} />
    </>
  );
}
