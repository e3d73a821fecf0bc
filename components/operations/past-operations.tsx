import type { ReactNode } from "react";
import type { OperationSummary } from "@/server/maintenance/model/operation.ts";
import { formatCount } from "@/server/platform/format/quantities.ts";
import type { Page } from "@/server/platform/model/paging.ts";
import { ExportMenu } from "../exports/export-menu.tsx";
import { ButtonLink } from "../ui/button.tsx";
import { Card } from "../ui/card.tsx";
import { OperationTable } from "./operation-table.tsx";
import { operationsHref } from "./operation-view.ts";

interface PastOperationsProps {
  indexId: number;
  operations: Page<OperationSummary>;
}

export function PastOperations({ indexId, operations: { items, total } }: PastOperationsProps): ReactNode {
  if (total === 0) return null;
  return (
    <Card
      title="Maintenance by Leafwatch"
      actions={
        <>
          <ExportMenu label="All its operations" path="/operations" query={{ indexId }} />
          {total > items.length && (
            <ButtonLink href={operationsHref({ index: indexId })}>All {formatCount(total)}</ButtonLink>
          )}
        </>
      }
    >
      <OperationTable operations={items} />
    </Card>
  );
}
