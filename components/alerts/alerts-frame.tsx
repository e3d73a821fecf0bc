import type { ReactNode } from "react";
import { LiveRefresh } from "../live/live-refresh.tsx";
import { PageHeader } from "../shell/page-header.tsx";
import { Tabs } from "../ui/tabs.tsx";

const TABS = [
  { href: "/alerts", label: "Recent" },
  { href: "/alerts/channels", label: "Channels" },
  { href: "/alerts/silences", label: "Silences" },
  { href: "/alerts/deliveries", label: "Delivery log" },
];

interface AlertsFrameProps {
  /** A delivery is pending, so what is shown will soon change. */
  isBusy?: boolean;
  children: ReactNode;
}

export function AlertsFrame({ isBusy, children }: AlertsFrameProps): ReactNode {
  return (
    <>
      <PageHeader title="Alerts" subtitle="The alerts that Leafwatch has raised, and where it sends them." />
      <Tabs label="Alerts" tabs={TABS} />
      {children}
      <LiveRefresh intervalMs={isBusy ? 2000 : 10_000} />
    </>
  );
}
