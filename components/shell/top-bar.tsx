import type { ReactNode } from "react";
import { IndexSearch } from "@/components/indexes/index-search.tsx";
import type { Session } from "@/server/accounts/model.ts";
import { AccountMenu } from "../accounts/account-menu.tsx";
import { Link } from "../ui/link.tsx";
import { Logo } from "./logo.tsx";
import { MainNav, type OpenFindings } from "./main-nav.tsx";
import type { Theme } from "./theme.ts";
import { ThemeSwitch } from "./theme-switch.tsx";

interface TopBarProps {
  theme: Theme;
  /** Null if the store cannot say. */
  session: Session | null;
  open: OpenFindings | null;
}

export function TopBar({ theme, session, open }: TopBarProps): ReactNode {
  const isSignedOut = session?.actor === null;
  return (
    <header className="border-b bg-surface">
      <a
        href="#content"
        className="fixed top-2 left-2 z-50 rounded-md bg-surface not-focus:sr-only px-3 py-1.5"
      >
        Skip to content
      </a>
      <div className="relative mx-auto flex max-w-7xl flex-wrap items-center gap-x-3 gap-y-1 px-4 pt-2.5 pb-1 sm:px-8 lg:gap-x-5 lg:pb-2.5">
        <Link href="/" className="flex items-center gap-2 font-semibold text-[15px] tracking-tight">
          <Logo className="size-6" />
          <span className="max-sm:sr-only">Leafwatch</span>
        </Link>
        {isSignedOut ? (
          <span className="h-9.5 grow lg:h-8" />
        ) : (
          <>
            <MainNav open={open} />
            <IndexSearch />
          </>
        )}
        <div className="flex items-center gap-1.5">
          <ThemeSwitch initial={theme} />
          {!isSignedOut && <AccountMenu user={session?.user ?? null} />}
        </div>
      </div>
    </header>
  );
}
