import type { Role } from "../platform/model/access.ts";
import type { User } from "./model.ts";

export const ROLE_LABELS: Record<Role, string> = { viewer: "Viewer", operator: "Operator", admin: "Admin" };

export const ROLE_MEANINGS: Record<Role, string> = {
  viewer: "Reads and exports.",
  operator: "Also takes snapshots, runs rebuilds, triages findings and silences alerts.",
  admin: "Also manages servers, their logins, alert channels, users, settings and the lab.",
};

export function formatWaysIn({ hasPassword, hasOidc }: User): string {
  if (!hasPassword) return "Single sign-on";
  return hasOidc ? "Password or single sign-on" : "Password";
}
