"use client";

import { WifiOff } from "lucide-react";
import { useRouter } from "next/navigation";
import { type ReactNode, useEffect, useState, useTransition } from "react";
import { isAnswering } from "./request.ts";
import { usePolling } from "./use-request.ts";

const RETRY_MS = 2000;

/** Keeps the page's server components current, and says so when it cannot. */
export function LiveRefresh({ intervalMs }: { intervalMs: number }): ReactNode {
  const router = useRouter();
  const [refreshing, startRefresh] = useTransition();
  const [silent, setSilent] = useState(false);

  async function refresh(): Promise<void> {
    // A failed refresh makes Next.js reload the page, which would swap the old data for an error.
    const answering = await isAnswering();
    setSilent(!answering);
    // A dialog lives in the row that opened it, so a refresh that drops the row would lose what was typed.
    const isTyping = document.querySelector("[role=dialog] form") !== null;
    // While a removal is under way, a refresh would find the page's subject gone.
    const isConfirming = document.querySelector("[role=alertdialog] [aria-disabled=true]") !== null;
    if (answering && !refreshing && !isTyping && !isConfirming) startRefresh(() => router.refresh());
  }
  usePolling(refresh, silent ? RETRY_MS : intervalMs);

  return (
    <div role="status" className="pointer-events-none fixed inset-x-4 bottom-4 z-40 flex justify-center">
      {silent && (
        <p className="flex items-center gap-2.5 rounded-lg border border-warning/40 bg-warning-soft px-4 py-2.5 text-sm shadow-lg">
          <WifiOff className="size-4 shrink-0 text-warning" aria-hidden />
          Leafwatch is not answering. This page may be out of date, and will refresh when Leafwatch is back.
        </p>
      )}
    </div>
  );
}

/** Back and Forward show a page from a cache, Next.js's or the browser's. This brings it up to date. */
export function RefreshOnBack(): null {
  const router = useRouter();
  useEffect(() => {
    async function refresh(event: PopStateEvent | PageTransitionEvent): Promise<void> {
      // A link within the page also fires popstate, but with no state.
      const isCached = "persisted" in event ? event.persisted : event.state !== null;
      if (isCached && (await isAnswering())) router.refresh();
    }
    addEventListener("popstate", refresh);
    addEventListener("pageshow", refresh);
    return () => {
      removeEventListener("popstate", refresh);
      removeEventListener("pageshow", refresh);
    };
  }, [router]);
  return null;
}
