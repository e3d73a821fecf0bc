import NextLink from "next/link";
import type { ComponentProps, ReactNode } from "react";

/** Never prefetches: every refresh of a live page would fetch all of its links again. */
export function Link(props: ComponentProps<typeof NextLink>): ReactNode {
  return <NextLink prefetch={false} {...props} />;
}

/** In running text. */
export function TextLink(props: { href: string; children: ReactNode }): ReactNode {
  return <Link className="link" {...props} />;
}

/** The name that leads a table's row. */
export function NameLink(props: { href: string; children: ReactNode }): ReactNode {
  return <Link className="font-medium hover:underline" {...props} />;
}
