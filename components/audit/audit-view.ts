import { parseAsInteger } from "nuqs/server";
import { defineView, type ViewOf } from "@/components/ui/view.ts";
import { pageParameter } from "../ui/paging.ts";

export const auditView = defineView({ server: parseAsInteger, page: pageParameter });
export type AuditView = ViewOf<typeof auditView>;

export const auditHref = (view: Partial<AuditView>): string => auditView.href("/audit", view);
