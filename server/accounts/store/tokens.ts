import type { Role } from "../../platform/model/access.ts";
import type { Page, PageQuery } from "../../platform/model/paging.ts";
import { toIso } from "../../platform/store/columns.ts";
import type { Prisma } from "../../platform/store/generated/client.ts";
import type { Queries } from "../../platform/store/store.ts";
import type { ApiToken } from "../model.ts";

const WITH_OWNER = { user: { select: { email: true } } } as const;

function toToken(row: Prisma.ApiTokenGetPayload<{ include: typeof WITH_OWNER }>): ApiToken {
  const { id, name, role, prefix, userId } = row;
  return {
    ...{ id, name, role: role as Role, prefix, userId, userEmail: row.user.email },
    createdAt: row.createdAt.toISOString(),
    expiresAt: toIso(row.expiresAt),
    lastUsedAt: toIso(row.lastUsedAt),
  };
}

/** Newest first. */
export async function listTokens(
  db: Queries,
  query: PageQuery & { userId?: number },
): Promise<Page<ApiToken>> {
  const { limit, offset, ...where } = query;
  const rows = await db.apiToken.findMany({
    where,
    include: WITH_OWNER,
    orderBy: { id: "desc" },
    take: limit,
    skip: offset,
  });
  return { items: rows.map(toToken), total: await db.apiToken.count({ where }), limit, offset };
}

export async function findToken(
  db: Queries,
  where: { id: number } | { hash: string },
): Promise<ApiToken | null> {
  const row = await db.apiToken.findUnique({ where, include: WITH_OWNER });
  return row && toToken(row);
}

type NewRow = Pick<ApiToken, "userId" | "name" | "role" | "prefix"> & {
  hash: string;
  expiresAt: Date | null;
};

export async function insertToken(tx: Queries, token: NewRow): Promise<ApiToken> {
  return toToken(
    await tx.apiToken.create({ data: { ...token, createdAt: new Date() }, include: WITH_OWNER }),
  );
}

export async function noteTokenUse(db: Queries, id: number): Promise<void> {
  await db.apiToken.updateMany({ where: { id }, data: { lastUsedAt: new Date() } });
}

export async function deleteToken(tx: Queries, id: number): Promise<void> {
  await tx.apiToken.deleteMany({ where: { id } });
}
