"use client";

import { useRouter } from "next/navigation";
import { useEffect } from "react";

/** Follows an #anchor whose section is now on another page. Browsers send no anchor, so the server cannot. */
export function MovedAnchors({ to }: { to: Record<string, string> }): null {
  const router = useRouter();
  useEffect(() => {
    function follow(): void {
      const anchor = location.hash.slice(1);
      if (Object.hasOwn(to, anchor)) router.replace(`${to[anchor]}#${anchor}`);
    }
    follow();
    addEventListener("hashchange", follow);
    return () => removeEventListener("hashchange", follow);
  }, [router, to]);
  return null;
}
