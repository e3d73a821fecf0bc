"use client";

import { usePathname } from "next/navigation";
import type { ReactNode } from "react";
import { Link } from "./link.tsx";

interface TabsProps {
  label: string;
  tabs: readonly { href: string; label: string }[];
}

/** Links between the pages of one section. */
export function Tabs({ label, tabs }: TabsProps): ReactNode {
  const pathname = usePathname();
  const current = tabs.findLast(({ href }) => `${pathname}/`.startsWith(`${href}/`));
  return (
    <nav aria-label={label} className="flex gap-5 border-b">
      {tabs.map((tab) => (
        <Link
          key={tab.href}
          href={tab.href}
          aria-current={tab === current ? "page" : undefined}
          className="-mb-px whitespace-nowrap border-transparent border-b-2 pb-2 font-medium text-muted text-sm hover:text-ink aria-[current]:border-ink aria-[current]:text-ink"
        >
          {tab.label}
        </Link>
      ))}
    </nav>
  );
}
