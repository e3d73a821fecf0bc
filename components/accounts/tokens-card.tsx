"use client";

import { useRouter } from "next/navigation";
import type { ReactNode } from "react";
import { ROLE_LABELS } from "@/server/accounts/format.ts";
import type { ApiToken } from "@/server/accounts/model.ts";
import { useNowMs } from "../live/clock.tsx";
import { useRequest } from "../live/use-request.ts";
import { Button } from "../ui/button.tsx";
import { Card, CardEmpty } from "../ui/card.tsx";
import { Confirm } from "../ui/confirm.tsx";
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
  const router = useRouter();
  const { send, pending, problem } = useRequest();
  async function revoke(): Promise<boolean> {
    const isDone = !(await send("DELETE", `/tokens/${token.id}`)).problem;
    if (isDone) router.refresh();
    return isDone;
  }
  return (
    <Confirm
      trigger={<Button>Revoke</Button>}
      title={`Revoke ${token.name}?`}
      confirmLabel="Revoke it"
      onConfirm={revoke}
      {...{ pending, problem }}
    >
      Whatever uses it is refused from its next request on.
    </Confirm>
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
      description={`${whose}, for scripts and Prometheus. A token never does more than its owner may.`}
    >
      {tokens.length > 0 ? (
        <Table label="API tokens" columns={COLUMNS} rows={tokens} rowKey={({ id }) => id} />
      ) : (
        <CardEmpty>There are none. Make one below.</CardEmpty>
      )}
    </Card>
  );
}
