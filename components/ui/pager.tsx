import type { ReactNode } from "react";
import { formatCount } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { Button, ButtonLink } from "./button.tsx";

function Step({ href, label }: { href: string | null; label: string }): ReactNode {
  if (href === null) return <Button disabled>{label}</Button>;
  return (
    <ButtonLink href={href} scroll={false}>
      {label}
    </ButtonLink>
  );
}

export function Pager({
  page,
  hrefFor,
}: {
  page: Page<unknown>;
  hrefFor: (page: number) => string;
}): ReactNode {
  if (page.total <= page.limit) return null;
  const number = page.offset / page.limit + 1;
  const last = page.offset + page.items.length;
  return (
    <nav aria-label="Pages" className="flex items-center gap-2 border-t px-4 py-2.5">
      <p className="grow text-muted text-sm tabular-nums">
        {formatCount(page.offset + 1)}–{formatCount(last)} of {formatCount(page.total)}
      </p>
      <Step label="Previous" href={number > 1 ? hrefFor(number - 1) : null} />
      <Step label="Next" href={last < page.total ? hrefFor(number + 1) : null} />
    </nav>
  );
}
