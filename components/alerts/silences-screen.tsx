"use client";

import type { ReactNode } from "react";
import { formatSilenceScope } from "@/server/alerts/format.ts";
import type { Silence } from "@/server/alerts/model/alert.ts";
import { hasRole } from "@/server/platform/model/access.ts";
import { Needs, useRole } from "../accounts/access.tsx";
import { ExportMenu } from "../exports/export-menu.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import type { Named } from "../ui/named.ts";
import { type Column, Table } from "../ui/table.tsx";
import { Age, Due } from "../ui/time.tsx";
import { AlertsFrame } from "./alerts-frame.tsx";
import { RowAction } from "./row-action.tsx";
import { SilenceForm } from "./silence-form.tsx";

const COLUMNS: Column<Silence>[] = [
  {
    header: "Silenced alerts",
    fill: true,
    cell: (silence) => (
      <div className="wrap-anywhere">
        <p className="font-medium">{formatSilenceScope(silence)}</p>
        <p className="text-muted">
          {silence.note && `${silence.note} · `}
          Set by {silence.actor}, <Age at={silence.createdAt} />
        </p>
      </div>
    ),
  },
  { header: "Ends", numeric: true, cell: ({ until }) => <Due at={until} /> },
];

const END: Column<Silence> = {
  header: "Action",
  numeric: true,
  cell: ({ id }) => <RowAction method="DELETE" path={`/alert-silences/${id}`} label="End now" />,
};

interface SilencesScreenProps {
  silences: Silence[];
  servers: Named[];
  knownTags: string[];
}

export function SilencesScreen({ silences, ...choices }: SilencesScreenProps): ReactNode {
  const columns = hasRole(useRole(), "operator") ? [...COLUMNS, END] : COLUMNS;
  return (
    <AlertsFrame>
      <Card
        title="In force"
        description="A silenced alert is still listed under Recent, and is sent if the problem remains when the silence ends. A channel that was already alerted to a problem is still told when it ends."
        actions={silences.length > 0 && <ExportMenu label="Every silence in force" path="/alert-silences" />}
      >
        {silences.length > 0 ? (
          <Table label="Silences" columns={columns} rows={silences} rowKey={({ id }) => id} />
        ) : (
          <CardEmpty>
            Nothing is silenced. <Needs role="operator">Add a silence below before planned work.</Needs>
          </CardEmpty>
        )}
      </Card>
      <Needs role="operator">
        <SilenceForm {...choices} />
      </Needs>
    </AlertsFrame>
  );
}
