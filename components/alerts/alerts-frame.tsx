import type { ReactNode } from "react";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { PageHeader } from "../shell/page-header.tsx";
import { Link } from "../ui/link.tsx";

const TABS = [
  { href: "/alerts", label: "Recent" },
  { href: "/alerts/channels", label: "Channels" },
  { href: "/alerts/silences", label: "Silences" },
  { href: "/alerts/deliveries", label: "Delivery log" },
] as const;

interface AlertsFrameProps {
  tab: (typeof TABS)[number]["label"];
  /** A delivery is pending, so what is shown will soon change. */
  isBusy?: boolean;
  children: ReactNode;
}

export function AlertsFrame({ tab, isBusy, children }: AlertsFrameProps): ReactNode {
  return (
    <>
      <PageHeader title="Alerts" subtitle="What changed, and who was told." />
      <nav aria-label="Alerts" className="flex gap-5 border-b">
        {TABS.map(({ href, label }) => (
          <Link
            key={href}
            href={href}
            aria-current={label === tab ? "page" : undefined}
            className="-mb-px whitespace-nowrap border-transparent border-b-2 pb-2 font-medium text-muted text-sm hover:text-ink aria-[current]:border-ink aria-[current]:text-ink"
          >
            {label}
          </Link>
        ))}
      </nav>
      {children}
      <LiveRefresh intervalMs={isBusy ? 2000 : 10_000} />
    </>
  );
}
