import { formatSpan } from "../../platform/format/times.ts";
import type { HorizonHolder } from "../model/horizon.ts";

export function describeHolder({ kind, name, detail, since, isActive }: HorizonHolder, at: string): string {
  const age = since ? ` for ${formatSpan(Date.parse(at) - Date.parse(since))}` : "";
  if (kind === "transaction")
    return `The transaction of process ${name}${detail ? ` (${detail})` : ""}, open${age}`;
  if (kind === "prepared-transaction") return `The prepared transaction "${name}", waiting${age}`;
  if (kind === "slot") return `The ${isActive ? "" : "inactive "}replication slot "${name}"`;
  return `Feedback from the standby "${name}"`;
}
