import { ChevronRight } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "../ui/link.tsx";

export interface Crumb {
  href: string;
  label: string;
}

export const FLEET_CRUMB: Crumb = { href: "/", label: "Fleet" };

export function serverTrail({ serverId, serverName }: { serverId: number; serverName: string }): Crumb[] {
  return [FLEET_CRUMB, { href: `/servers/${serverId}`, label: serverName }];
}

interface PageHeaderProps {
  title: string;
  trail?: Crumb[];
  badges?: ReactNode;
  subtitle?: ReactNode;
  actions?: ReactNode;
}

function Trail({ crumbs }: { crumbs: Crumb[] }): ReactNode {
  return (
    <nav aria-label="Breadcrumb" className="mb-1 flex items-center gap-1 text-muted text-sm">
      {crumbs.map(({ href, label }) => (
        <span key={href} className="flex min-w-0 items-center gap-1 first:shrink-0">
          <Link href={href} className="truncate py-0.5 hover:text-ink">
            {label}
          </Link>
          <ChevronRight className="size-3.5 shrink-0 text-baseline" aria-hidden />
        </span>
      ))}
    </nav>
  );
}

export function PageHeader({ title, trail, badges, subtitle, actions }: PageHeaderProps): ReactNode {
  return (
    <div className="flex flex-wrap items-end justify-between gap-x-6 gap-y-3">
      <div className="min-w-0">
        {trail && <Trail crumbs={trail} />}
        <div className="flex flex-wrap items-center gap-x-2.5 gap-y-1">
          <h1 className="wrap-anywhere font-semibold text-2xl tracking-tight">{title}</h1>
          {badges}
        </div>
        {subtitle && <p className="wrap-anywhere mt-0.5 text-muted text-sm">{subtitle}</p>}
      </div>
      {actions && <div className="flex flex-wrap items-center gap-2">{actions}</div>}
    </div>
  );
}
