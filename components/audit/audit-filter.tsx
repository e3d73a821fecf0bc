"use client";

import { useQueryStates } from "nuqs";
import type { ReactNode } from "react";
import { ServerFilter } from "../servers/server-filter.tsx";
import { auditViewParameters } from "./audit-view.ts";

export function AuditFilter({ servers }: { servers: { id: number; name: string }[] }): ReactNode {
  const [view, setView] = useQueryStates(auditViewParameters, { shallow: false });
  return (
    <ServerFilter
      servers={servers}
      serverId={view.server}
      onChange={(server) => setView({ server, page: 1 })}
    />
  );
}
