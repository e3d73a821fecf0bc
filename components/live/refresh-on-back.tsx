"use client";

import { useRouter } from "next/navigation";
import { useEffect } from "react";
import { isAnswering } from "./request.ts";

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
