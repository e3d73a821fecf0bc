import "@/app/globals.css";
import type { Metadata } from "next";
import { cookies } from "next/headers";
import { NuqsAdapter } from "nuqs/adapters/next/app";
import type { ReactNode } from "react";
import { RoleProvider } from "@/components/accounts/access.tsx";
import { Clock } from "@/components/live/clock.tsx";
import { RefreshOnBack } from "@/components/live/live-refresh.tsx";
import type { OpenFindings } from "@/components/shell/main-nav.tsx";
import { parseTheme, THEME_COOKIE } from "@/components/shell/theme.ts";
import { TopBar } from "@/components/shell/top-bar.tsx";
import { findingQuery } from "@/server/findings/model.ts";
import { read, readSession } from "./backend.ts";

export const metadata: Metadata = {
  title: { template: "%s · Leafwatch", default: "Leafwatch" },
  description: "PostgreSQL index diagnostics",
};

async function readOpenFindings(): Promise<OpenFindings | null> {
  const page = await read((api) => api.listFindings(findingQuery.parse({ limit: 1 })).catch(() => null));
  return page?.items[0] ? { count: page.total, worst: page.items[0].severity } : null;
}

export default async function RootLayout({ children }: { children: ReactNode }): Promise<ReactNode> {
  const theme = parseTheme((await cookies()).get(THEME_COOKIE)?.value);
  // A failure here would take the error page down with it. The page itself reports a store that is down.
  const session = await readSession().catch(() => null);
  const open = session?.actor ? await readOpenFindings() : null;
  return (
    <html lang="en" data-theme={theme}>
      <body>
        <RefreshOnBack />
        <TopBar {...{ theme, session, open }} />
        <main id="content" className="mx-auto flex max-w-7xl flex-col gap-5 px-4 pt-6 pb-20 sm:px-8">
          <NuqsAdapter>
            <RoleProvider role={session?.actor?.role ?? "viewer"}>
              <Clock renderedAtMs={Date.now()}>{children}</Clock>
            </RoleProvider>
          </NuqsAdapter>
        </main>
      </body>
    </html>
  );
}
