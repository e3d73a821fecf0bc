import type { Metadata } from "next";
import type { ReactNode } from "react";
import { type RouteProps, read, requireRole, routeId } from "@/app/backend.ts";
import { UserForm } from "@/components/accounts/user-form.tsx";

export const metadata: Metadata = { title: "User" };

export default async function UserPage(props: RouteProps): Promise<ReactNode> {
  const id = await routeId(props);
  const { userId } = await requireRole("admin");
  return <UserForm key={id} user={await read((api) => api.getUser(id))} isSelf={id === userId} />;
}
