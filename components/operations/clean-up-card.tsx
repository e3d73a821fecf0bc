import type { ReactNode } from "react";
import type { CleanUp } from "@/server/maintenance/model/operation.ts";
import { Card, CardBody } from "../ui/card.tsx";
import { CodeBlock } from "../ui/code-block.tsx";
import { Notice } from "../ui/notice.tsx";

const WORDS: Record<CleanUp["status"], { title: string; statement: string }> = {
  pending: { title: "Clean-up pending", statement: "Leafwatch keeps trying this:" },
  unsure: { title: "A leftover needs your decision", statement: "Leafwatch will not run this by itself:" },
  done: { title: "Cleaned up", statement: "Leafwatch ran this:" },
};

export function CleanUpCard({ cleanUp: { status, summary, statement } }: { cleanUp: CleanUp }): ReactNode {
  const words = WORDS[status];
  return (
    <Card title="Clean-up">
      <CardBody>
        <Notice tone={status === "done" ? "neutral" : "warning"} title={words.title}>
          {summary}
        </Notice>
        {statement && (
          <div className="flex flex-col gap-1.5">
            <p className="text-muted text-sm">{words.statement}</p>
            <CodeBlock language="sql" text={statement} />
          </div>
        )}
      </CardBody>
    </Card>
  );
}
