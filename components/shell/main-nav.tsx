"use client";

import clsx from "clsx";
import { usePathname } from "next/navigation";
import type { ReactNode } from "react";
import type { Severity } from "@/server/findings/model.ts";
import { formatCount } from "@/server/platform/format/quantities.ts";
import { SEVERITY_LOOKS } from "../findings/finding-badges.tsx";
import { Link } from "../ui/link.tsx";

export interface OpenFindings {
  count: number;
  worst: Severity;
}

const SECTIONS = [
  { href: "/", label: "Fleet" },
  { href: "/findings", label: "Findings" },
  { href: "/operations", label: "Rebuilds" },
  { href: "/alerts", label: "Alerts" },
  { href: "/changes", label: "Changes" },
  { href: "/runs", label: "Runs" },
  { href: "/lab", label: "Lab" },
];

/** Pages that belong to a section without lying under its path. */
const ANNEXES: Record<string, string> = {
  "/servers": "/",
  "/indexes": "/",
  "/tables": "/",
  "/compare": "/",
};

export function MainNav({ open }: { open: OpenFindings | null }): ReactNode {
  const pathname = usePathname();
  const root = `/${pathname.split("/")[1]}`;
  const section = ANNEXES[root] ?? root;
  return (
    <nav
      aria-label="Main"
      className="flex grow overflow-x-auto max-sm:-mx-3 max-sm:min-w-full max-sm:justify-between max-sm:px-2 max-lg:order-last sm:gap-1 sm:max-lg:-ml-2.5 sm:max-lg:w-full"
    >
      {SECTIONS.map(({ href, label }) => (
        <Link
          key={href}
          href={href}
          aria-current={pathname === href ? "page" : section === href || undefined}
          className="flex shrink-0 items-center gap-1 rounded-md px-1 py-1.5 -outline-offset-2! sm:gap-1.5 sm:px-2.5 font-medium text-muted text-sm hover:bg-subtle hover:text-ink aria-[current]:text-ink"
        >
          {label}
          {href === "/findings" && open && (
            <span
              className={clsx("rounded-full border px-1.5 text-xs tabular-nums", SEVERITY_LOOKS[open.worst])}
            >
              {formatCount(open.count)}
              <span className="sr-only"> open</span>
            </span>
          )}
        </Link>
      ))}
    </nav>
  );
}
