import { prismaAdapter } from "better-auth/adapters/prisma";
import type { Store } from "../../platform/store/store.ts";

/** How better-auth reads and writes `users`, `sessions`, `accounts` and `verifications`. */
export function authAdapter({ db }: Store): ReturnType<typeof prismaAdapter> {
  return prismaAdapter(db, { provider: "postgresql", transaction: true });
}
