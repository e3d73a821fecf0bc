"use client";

import { createContext, type ReactNode, useContext } from "react";
import { hasRole, type Role } from "@/server/platform/model/access.ts";

const RoleContext = createContext<Role>("viewer");

export function RoleProvider({ role, children }: { role: Role; children: ReactNode }): ReactNode {
  return <RoleContext value={role}>{children}</RoleContext>;
}

/** Only for leaving out what would be refused. It is the server that refuses. */
export function useRole(): Role {
  return useContext(RoleContext);
}

interface NeedsProps {
  role: Role;
  children: ReactNode;
  /** What those of a lesser role see in its place. */
  otherwise?: ReactNode;
}

export function Needs({ role, children, otherwise = null }: NeedsProps): ReactNode {
  return hasRole(useRole(), role) ? children : otherwise;
}
