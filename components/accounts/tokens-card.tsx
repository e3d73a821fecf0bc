"use client";

import type { ReactNode } from "react";
import { ConfirmRequest } from "@/components/ui/confirm.tsx";
import { ROLE_LABELS } from "@/server/accounts/format.ts";
import type { ApiToken } from "@/server/accounts/model.ts";
import { useNowMs } from "../live/clock.tsx";
import { Button } from "../ui/button.tsx";
import { Card } from "../ui/card.tsx";
import { Status } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age, Due } from "../ui/time.tsx";
import { useRole } from "./access.tsx";

function Expiry({ at }: { at: string | null }): ReactNode {
  const nowMs = useNowMs();
  if (at === null) return "Never";
  return Date.parse(at) > nowMs ? <Due at={at} /> : <Status tone="warning">Expired</Status>;
}

function Revoke({ token }: { token: ApiToken }): ReactNode {
  return (
    <ConfirmRequest
      trigger={<Button>Revoke</Button>}
      title={`Revoke ${token.name}?`}
      confirmLabel="Revoke it"
      method="DELETE"
      path={`/tokens/${token.id}`}
    >
      Requests that use this token will be refused from now on.
    </ConfirmRequest>
  );
}

const COLUMNS: Column<ApiToken>[] = [
  {
    header: "Token",
    fill: true,
    cell: ({ name, prefix, userEmail }) => (
      <div className="wrap-anywhere">
        <p className="font-medium">{name}</p>
        <p className="text-muted text-xs">
          <code>{prefix}…</code> · {userEmail}
        </p>
      </div>
    ),
  },
  { header: "Role", cell: ({ role }) => ROLE_LABELS[role] },
  {
    header: "Last used",
    from: "sm",
    cell: ({ lastUsedAt }) => (lastUsedAt ? <Age at={lastUsedAt} /> : "Never"),
  },
  { header: "Expires", from: "sm", cell: ({ expiresAt }) => <Expiry at={expiresAt} /> },
  { header: "Action", numeric: true, cell: (token) => <Revoke token={token} /> },
];

export function TokensCard({ tokens }: { tokens: ApiToken[] }): ReactNode {
  const whose = useRole() === "admin" ? "Everyone's tokens" : "Your tokens";
  return (
    <Card
      title="API tokens"
      description={`${whose}, for scripts and Prometheus. A token never has more rights than its owner.`}
    >
      <Table
        label="API tokens"
        columns={COLUMNS}
        rows={tokens}
        rowKey={({ id }) => id}
        empty="There are no API tokens yet. Make one below."
      />
    </Card>
  );
}
