"use client";

import { useQueryStates } from "nuqs";
import type { ReactNode } from "react";
import { ServerFilter } from "@/components/fleet/server-filter.tsx";
import type { Named } from "../ui/named.ts";
import { auditViewParameters } from "./audit-view.ts";

export function AuditFilter({ servers }: { servers: Named[] }): ReactNode {
  const [view, setView] = useQueryStates(auditViewParameters, { shallow: false });
  return (
    <ServerFilter
      servers={servers}
      serverId={view.server}
      onChange={(server) => setView({ server, page: 1 })}
    />
  );
}
