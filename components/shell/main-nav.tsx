"use client";

import clsx from "clsx";
import { usePathname } from "next/navigation";
import type { ReactNode } from "react";
import { formatCount } from "@/server/format/quantities.ts";
import type { Severity } from "@/server/model/finding.ts";
import { SEVERITY_LOOKS } from "../findings/finding-badges.tsx";
import { Link } from "../ui/link.tsx";

export interface OpenFindings {
  count: number;
  worst: Severity;
}

const SECTIONS = [
  { href: "/", label: "Fleet" },
  { href: "/findings", label: "Findings" },
  { href: "/changes", label: "Changes" },
  { href: "/runs", label: "Runs" },
  { href: "/lab", label: "Lab" },
];

export function MainNav({ open }: { open: OpenFindings | null }): ReactNode {
  const pathname = usePathname();
  return (
    <nav
      aria-label="Main"
      className="flex grow flex-wrap max-md:order-last max-md:-ml-2.5 max-md:w-full sm:gap-1"
    >
      {SECTIONS.map(({ href, label }) => (
        <Link
          key={href}
          href={href}
          aria-current={pathname === href ? "page" : undefined}
          className="flex items-center gap-1.5 rounded-md px-2.5 py-1.5 font-medium text-muted text-sm hover:bg-subtle hover:text-ink aria-[current]:text-ink"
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
