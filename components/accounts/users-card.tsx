"use client";

import type { ReactNode } from "react";
import { formatWaysIn, ROLE_LABELS } from "@/server/accounts/format.ts";
import type { User } from "@/server/accounts/model.ts";
import { Card } from "../ui/card.tsx";
import { Link } from "../ui/link.tsx";
import { Tag } from "../ui/status.tsx";
import { type Column, Table } from "../ui/table.tsx";
import { Age } from "../ui/time.tsx";

export function UsersCard({ users, ownId }: { users: User[]; ownId: number }): ReactNode {
  const columns: Column<User>[] = [
    {
      header: "User",
      fill: true,
      cell: ({ id, email, name, isDisabled }) => (
        <div className="wrap-anywhere flex flex-wrap items-center gap-x-2">
          <Link href={`/settings/users/${id}`} className="link font-medium">
            {email}
          </Link>
          {name && <span className="text-muted">{name}</span>}
          {id === ownId && <Tag>You</Tag>}
          {isDisabled && <Tag warning>Disabled</Tag>}
        </div>
      ),
    },
    { header: "Role", cell: ({ role }) => ROLE_LABELS[role] },
    { header: "Signs in with", from: "sm", cell: formatWaysIn },
    {
      header: "Last signed in",
      from: "sm",
      numeric: true,
      cell: ({ lastSignInAt }) => (lastSignInAt ? <Age at={lastSignInAt} /> : "Never"),
    },
  ];
  return (
    <Card
      title="Users"
      description="Open a user to change their role or password, or to disable or remove the account."
    >
      <Table label="Users" columns={columns} rows={users} rowKey={({ id }) => id} />
    </Card>
  );
}
