"use client";

import { DropdownMenu } from "radix-ui";
import type { ReactNode } from "react";

export const MENU_ITEM = "cursor-pointer rounded px-2 py-1.5 -outline-offset-2 data-highlighted:bg-subtle";

export function Menu({ trigger, children }: { trigger: ReactNode; children: ReactNode }): ReactNode {
  return (
    <DropdownMenu.Root modal={false}>
      <DropdownMenu.Trigger asChild>{trigger}</DropdownMenu.Trigger>
      <DropdownMenu.Portal>
        <DropdownMenu.Content
          align="end"
          sideOffset={4}
          collisionPadding={12}
          className="z-50 max-h-(--radix-dropdown-menu-content-available-height) min-w-40 max-w-72 overflow-y-auto rounded-lg border border-line-strong bg-surface p-1 text-sm shadow-lg outline-none"
        >
          {children}
        </DropdownMenu.Content>
      </DropdownMenu.Portal>
    </DropdownMenu.Root>
  );
}
