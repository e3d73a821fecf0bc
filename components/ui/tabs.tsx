"use client";

import { usePathname } from "next/navigation";
import type { ReactNode } from "react";
import { formatCount } from "@/server/platform/format/quantities.ts";
import { Link } from "./link.tsx";

export interface Tab {
  /** Its path decides whether it is the current tab. A query string or an anchor is only passed on. */
  href: string;
  label: string;
  count?: number | null;
}

/** Scrolls the row alone: `scrollIntoView` would move the page too. */
function centerInRow(link: HTMLAnchorElement | null): (() => void) | undefined {
  const row = link?.parentElement;
  if (!link || !row) return;
  const observer = new ResizeObserver(() => {
    row.scrollLeft = link.offsetLeft - (row.clientWidth - link.offsetWidth) / 2;
  });
  observer.observe(row);
  return () => observer.disconnect();
}

/** Links between the pages of one section. Of several tabs whose paths match, the last is the current one. */
export function Tabs({ label, tabs }: { label: string; tabs: readonly Tab[] }): ReactNode {
  const pathname = usePathname();
  const current = tabs.findLast(({ href }) => `${pathname}/`.startsWith(`${href.split(/[?#]/)[0]}/`));
  return (
    <nav
      aria-label={label}
      className="relative flex shrink-0 gap-x-5 gap-y-2 overflow-x-auto max-md:flex-wrap shadow-[inset_0_-1px_var(--color-line)] [scrollbar-width:none]"
    >
      {tabs.map((tab) => (
        <Link
          key={tab.label}
          ref={tab === current ? centerInRow : undefined}
          href={tab.href}
          aria-current={tab === current ? "page" : undefined}
          className="whitespace-nowrap border-transparent border-b-2 pb-2 font-medium text-muted text-sm -outline-offset-2 hover:text-ink aria-[current]:border-ink aria-[current]:text-ink"
        >
          {tab.label}
          {typeof tab.count === "number" && (
            <>
              {" "}
              <span className="ml-0.5 rounded-full bg-subtle px-1.5 py-0.5 font-normal text-xs tabular-nums">
                {formatCount(tab.count)}
              </span>
            </>
          )}
        </Link>
      ))}
    </nav>
  );
}
