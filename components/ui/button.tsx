"use client";

import clsx from "clsx";
import { LoaderCircle } from "lucide-react";
import type { ComponentProps, ReactNode } from "react";
import { useHydrated } from "../live/clock.tsx";
import { Link } from "./link.tsx";

const VARIANTS = {
  primary: "border-transparent bg-ink text-surface hover:bg-ink/85",
  secondary: "border-line-strong bg-surface shadow-xs hover:bg-subtle",
  quiet: "border-transparent text-muted hover:bg-subtle hover:text-ink",
  danger: "border-transparent bg-danger text-surface hover:bg-danger/90",
};

interface ButtonStyle {
  variant?: keyof typeof VARIANTS;
  icon?: ReactNode;
}

const BASE =
  "inline-flex h-8 shrink-0 items-center justify-center gap-1.5 whitespace-nowrap rounded-md border px-3 text-sm font-medium [&_svg]:size-3.5";

type ButtonProps = ComponentProps<"button"> & ButtonStyle & { busy?: boolean };

/** A busy button ignores clicks but keeps the keyboard's focus, which `disabled` would drop. */
export function Button({ variant = "secondary", icon, busy, children, ...rest }: ButtonProps): ReactNode {
  const hydrated = useHydrated();
  return (
    <button
      type="button"
      {...rest}
      disabled={rest.disabled || !hydrated}
      aria-disabled={busy || undefined}
      onClick={busy ? (event) => event.preventDefault() : rest.onClick}
      className={clsx(BASE, VARIANTS[variant], rest.disabled && "opacity-50", rest.className)}
    >
      {busy ? <LoaderCircle className="motion-safe:animate-spin" aria-hidden /> : icon}
      {children}
    </button>
  );
}

type ButtonLinkProps = ComponentProps<typeof Link> & ButtonStyle;

export function ButtonLink({ variant = "secondary", icon, children, ...rest }: ButtonLinkProps): ReactNode {
  return (
    <Link {...rest} className={clsx(BASE, VARIANTS[variant], rest.className)}>
      {icon}
      {children}
    </Link>
  );
}
