"use client";

import { Settings, UserRound } from "lucide-react";
import { DropdownMenu } from "radix-ui";
import type { ReactNode } from "react";
import { ROLE_LABELS } from "@/server/accounts/format.ts";
import type { User } from "@/server/accounts/model.ts";
import { useRequest } from "../live/use-request.ts";
import { Button, ButtonLink } from "../ui/button.tsx";
import { Link } from "../ui/link.tsx";
import { MENU_ITEM, Menu } from "../ui/menu.tsx";

/** `user` is null while there are no accounts. */
export function AccountMenu({ user }: { user: User | null }): ReactNode {
  const { send, problem } = useRequest();
  if (!user)
    return (
      <ButtonLink
        variant="quiet"
        href="/settings"
        aria-label="Settings"
        icon={<Settings />}
        className="px-2!"
      />
    );

  async function signOut(event: Event): Promise<void> {
    // The menu stays open, to say so if this fails.
    event.preventDefault();
    if (!(await send("DELETE", "/session")).problem) location.assign("/sign-in");
  }
  return (
    <Menu trigger={<Button variant="quiet" aria-label="Account" icon={<UserRound />} className="px-2!" />}>
      <DropdownMenu.Label className="mb-1 border-b px-2 pt-1 pb-2">
        <p className="truncate font-medium">{user.email}</p>
        <p className="text-muted text-xs">{ROLE_LABELS[user.role]}</p>
      </DropdownMenu.Label>
      <DropdownMenu.Item asChild className={`${MENU_ITEM} block`}>
        <Link href="/settings">Settings</Link>
      </DropdownMenu.Item>
      <DropdownMenu.Item onSelect={signOut} className={MENU_ITEM}>
        Sign out
        {problem && <p className="text-danger text-xs">You are still signed in. {problem.message}</p>}
      </DropdownMenu.Item>
    </Menu>
  );
}
