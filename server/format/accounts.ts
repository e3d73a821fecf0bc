import type { Role } from "../model/access.ts";
import type { User } from "../model/account.ts";

export const ROLE_LABELS: Record<Role, string> = { viewer: "Viewer", operator: "Operator", admin: "Admin" };

export const ROLE_MEANINGS: Record<Role, string> = {
  viewer: "Reads and exports.",
  operator: "Also takes snapshots, triages findings, rebuilds, and runs the lab.",
  admin: "Also manages servers, their logins, alert channels, users and settings.",
};

export function formatWaysIn({ hasPassword, hasOidc }: User): string {
  if (!hasPassword) return "OIDC";
  return hasOidc ? "Password or OIDC" : "Password";
}
