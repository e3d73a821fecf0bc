import type { Metadata } from "next";
import { redirect } from "next/navigation";
import type { ReactNode } from "react";
import { type RouteProps, readSession } from "@/app/backend.ts";
import { SignInScreen } from "@/components/accounts/sign-in-screen.tsx";
import { ownPage } from "@/server/accounts/model.ts";

export const metadata: Metadata = { title: "Sign in" };

export default async function SignInPage({ searchParams }: RouteProps): Promise<ReactNode> {
  const { next, error } = await searchParams;
  const { actor, offersOidc } = await readSession();
  if (actor) redirect(ownPage(next));
  const oidcFailure = offersOidc && typeof error === "string" ? error : null;
  return <SignInScreen next={ownPage(next)} {...{ offersOidc, oidcFailure }} />;
}
