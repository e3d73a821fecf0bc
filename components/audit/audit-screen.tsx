import type { ReactNode } from "react";
import { ServerFilter } from "@/components/ui/url-filters.tsx";
import type { AuditEntry } from "@/server/audit/model.ts";
import { formatCounted } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { PageHeader } from "../shell/page-header.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import type { Named } from "../ui/named.ts";
import { Pager } from "../ui/pager.tsx";
import { TimeZoneName } from "../ui/time.tsx";
import { AuditTable } from "./audit-table.tsx";
import { type AuditView, auditHref } from "./audit-view.ts";

interface AuditScreenProps {
  servers: Named[];
  view: AuditView;
  entries: Page<AuditEntry>;
}

export function AuditScreen({ servers, view, entries }: AuditScreenProps): ReactNode {
  return (
    <>
      <PageHeader
        trail={[{ href: "/operations", label: "Rebuilds" }]}
        title="Audit log"
        subtitle="Who asked for what, the statement that was sent, and how it ended. Entries outlive their server."
      />
      <Card
        title="Newest first"
        description={
          <>
            {formatCounted(entries.total, "entry", "entries")}, with times in <TimeZoneName />
          </>
        }
        actions={
          <>
            {servers.length > 0 && <ServerFilter servers={servers} />}
            {entries.total > 0 && (
              <ExportMenu label="Every matching entry" path="/audit" query={{ serverId: view.server }} />
            )}
          </>
        }
      >
        {entries.items.length > 0 ? (
          <AuditTable entries={entries.items} withPlace />
        ) : (
          <CardEmpty>Nothing has been done{view.server !== null && " on this server"} yet.</CardEmpty>
        )}
        <Pager page={entries} hrefFor={(page) => auditHref({ ...view, page })} />
      </Card>
    </>
  );
}
