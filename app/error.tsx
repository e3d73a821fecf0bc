"use client";

import type { ReactNode } from "react";
import { isAnswering } from "@/components/live/request.ts";
import { usePolling } from "@/components/live/use-request.ts";
import { DeadEnd } from "@/components/shell/dead-end.tsx";
import { Button } from "@/components/ui/button.tsx";

const RETRY_MS = 5000;

export default function ErrorPage({ retry }: { retry: () => void }): ReactNode {
  usePolling(async () => {
    if (await isAnswering()) retry();
  }, RETRY_MS);
  return (
    <DeadEnd
      title="This page could not be loaded"
      actions={
        <Button variant="primary" onClick={retry}>
          Try again
        </Button>
      }
    >
      Leafwatch may be unable to reach its own database. Its log gives the cause. This page tries again by
      itself.
    </DeadEnd>
  );
}
