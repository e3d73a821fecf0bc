import type { ReactNode } from "react";
import type { OperationPreview } from "@/server/maintenance/model/operation.ts";
import { Card, CardBody } from "../ui/card.tsx";
import { CodeBlock } from "../ui/code-block.tsx";

export function StatementsCard({
  preview: { steps, database, lock },
}: {
  preview: OperationPreview;
}): ReactNode {
  if (steps.length === 0) return null;
  return (
    <Card
      title={steps.length > 1 ? "Statements" : "Statement"}
      description={<span className="wrap-anywhere">In the database {database}, on the primary.</span>}
    >
      <CardBody>
        <CodeBlock language="sql" text={steps.map(({ statement }) => statement).join("\n")} />
        <dl className="flex gap-3 text-sm">
          <dt className="text-muted">Lock</dt>
          <dd>{lock}</dd>
        </dl>
      </CardBody>
    </Card>
  );
}
