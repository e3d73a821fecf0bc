import type { ReactNode } from "react";
import { formatCounted, formatNames } from "@/server/platform/format/quantities.ts";
import type { AdvisedDatabase } from "@/server/workload/model.ts";
import { Card } from "../ui/card.tsx";
import { FoldedSection } from "../ui/fold.tsx";
import { Table } from "../ui/table.tsx";

const MOST_NAMED = 3;
const MOST_LISTED = 100;

/** Costly statements that no suggestion helps, and what the user could change. */
export function AdviceNotes({
  databases,
  isOpen,
}: {
  databases: AdvisedDatabase[];
  isOpen: boolean;
}): ReactNode {
  const rows = databases.flatMap(({ name, notes }) =>
    notes.map((note) => ({
      ...note,
      place: `${note.quotedTable ?? "Function calls"}${databases.length > 1 ? ` in ${name}` : ""}`,
    })),
  );
  if (rows.length === 0) return null;
  return (
    <FoldedSection
      title="Needs your help"
      note={`${formatCounted(rows.length, "note")} on statements that no suggestion helps`}
      isOpen={isOpen}
    >
      <Card
        title="What keeps them from an index"
        footer={rows.length > MOST_LISTED && `The first ${MOST_LISTED} are listed. The API has them all.`}
      >
        <Table
          capped
          label="Notes"
          rows={rows.slice(0, MOST_LISTED)}
          rowKey={({ place, message }) => `${place} ${message}`}
          columns={[
            {
              header: "Table and note",
              fill: true,
              cell: ({ place, message, queryIds }) => (
                <div className="wrap-anywhere py-1">
                  <p className="font-medium">{place}</p>
                  <p>{message}</p>
                  <p className="text-muted text-xs">queryid {formatNames(queryIds, MOST_NAMED)}</p>
                </div>
              ),
            },
          ]}
        />
      </Card>
    </FoldedSection>
  );
}
