/** Each may do all that the ones before it may. */
export const ROLES = ["viewer", "operator", "admin"] as const;
export type Role = (typeof ROLES)[number];

export function hasRole(role: Role, needed: Role): boolean {
  return ROLES.indexOf(role) >= ROLES.indexOf(needed);
}

export interface Actor {
  /** As the audit log names it. */
  name: string;
  role: Role;
  /** Null for the local admin. */
  userId: number | null;
  via: "local" | "session" | "token";
}

/** Whoever runs a command, or reaches the loopback port while there are no accounts. */
export const LOCAL_ADMIN: Actor = { name: "local", role: "admin", userId: null, via: "local" };
